"""What a model is, and what is known about its accuracy."""

from typing import Any

from dmnkit.files import PathLike
from dmnkit.model_file import ModelFile, read_model


def info(model: ModelFile | PathLike) -> dict[str, Any]:
    """Everything in a model but the network's numbers, and its hash, as JSON values."""
    model = model if isinstance(model, ModelFile) else read_model(model)
    return {
        **model.model_dump(mode="json", exclude={"network"}),
        "network": {"depth": model.depth, "any_orientation": model.any_orientation},
        "hash": f"{model.kernel().hash:016x}",
    }
