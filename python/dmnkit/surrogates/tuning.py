"""Bayesian optimization of the settings with a Gaussian process, as in the paper."""

import math
import warnings

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from dmnkit.errors import ConvergenceError, InputError
from dmnkit.files import PathLike
from dmnkit.surrogates.sequences import DataSet
from dmnkit.surrogates.settings import Settings, read_settings
from dmnkit.surrogates.training import train

SMALLEST_WIDTH = 16


def suggest(trial: optuna.trial.BaseTrial, base: Settings, max_width: int) -> Settings:
    """`base` with the searched settings replaced."""
    width = trial.suggest_int("width", SMALLEST_WIDTH, max_width - max_width % 8, step=8)
    values: dict[str, float] = {
        "width": width,
        "layers": trial.suggest_int("layers", 1, 3),
        "batch_size": trial.suggest_int("batch_size", 5, 50),
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 2e-2, log=True),
        "clip": trial.suggest_float("clip", 0.5, 2.0, log=True),
    }
    if base.network == "transformer":
        values["heads"] = 2 ** trial.suggest_int("log2_heads", 0, 3)
        values["feed_forward"] = width * trial.suggest_int("feed_forward_ratio", 1, 4)
    if base.form == "solver":
        values["decoder_width"] = trial.suggest_int("decoder_width", 32, 160, step=8)
    if base.decay is not None:
        values["decay"] = trial.suggest_float("decay", 0.9, 0.99)
        values["decay_epochs"] = trial.suggest_int("decay_epochs", 10, 100)
    return read_settings(None, base.model_dump(), **values)


def tune(
    data: DataSet, base: Settings, journal: PathLike, trials: int, max_width: int, device: str
) -> tuple[Settings, optuna.Study]:
    """The settings of the lowest validation RMSE, after `trials` trials in all.

    Each trial is kept in `journal`, from which a later call continues.
    """
    if trials < 1 or not SMALLEST_WIDTH <= max_width <= 512:
        raise InputError(f"give at least 1 trial, and a width from {SMALLEST_WIDTH} to 512")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend(str(journal))),
        study_name="surrogate",
        load_if_exists=True,
    )
    search = {"settings": base.model_dump(), "max_width": max_width, "data": data.digest()}
    if study.user_attrs.get("search", search) != search:
        raise InputError(
            f"{journal}: these trials belong to other data or settings; delete the file, or choose "
            "another output name"
        )
    study.set_user_attr("search", search)

    # The logarithm keeps a few very poor trials from flattening the model near the good ones.
    def objective(trial: optuna.Trial) -> float:
        settings = suggest(trial, base, max_width)
        return math.log10(train(data, settings, device=device)[1].validation_rmse)

    while (done := len(study.get_trials(states=(TrialState.COMPLETE,)))) < trials:
        if len(study.get_trials(states=(TrialState.FAIL,))) > trials + done:
            raise ConvergenceError(f"{journal}: most trials diverge; check the data")
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            # A seed for each trial, so that a resumed search does not repeat its first ones.
            study.sampler = optuna.samplers.GPSampler(
                seed=base.seed + len(study.trials), n_startup_trials=min(10, max(2, trials // 2))
            )
        study.optimize(objective, n_trials=1, catch=ConvergenceError)
    return suggest(study.best_trial, base, max_width), study
