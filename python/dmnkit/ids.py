"""Arrays of node and element ids."""

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]


def find_rows(sorted_ids: Ids, ids: Ids) -> tuple[Ids, NDArray[np.bool_]]:
    """Where each id is in an ascending array, and whether it is there at all."""
    if not len(sorted_ids):
        return np.zeros_like(ids), np.zeros(ids.shape, bool)
    rows = np.minimum(np.searchsorted(sorted_ids, ids), len(sorted_ids) - 1)
    return rows, sorted_ids[rows] == ids
