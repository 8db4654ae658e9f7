"""Dense masks become the rows that NumPy finds in them."""

import numpy as np
import pytest

from fbg_gym.graphs import masks
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel


@kernel
def nonzero(mask, start, size, out):
    return masks.nonzero(mask, start, size, out)


@pytest.mark.parametrize("k", [1, 3, 8, 13, 64, 65])
@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_masks_and_graphs_are_read_as_numpy_reads_them(k, density):
    rng = np.random.default_rng(k)
    cells = rng.choice(np.int8([1, 2, 127, -128, -1]), (2, k, k)) * (
        rng.random((2, k, k)) < density
    )
    rows = Rows(np.empty(k + 1, np.int64), np.empty(k * k + masks.SPARE, np.int32))
    for e in range(2):  # The second ends where the array does.
        count = nonzero(cells.ravel(), (e * k + k - 1) * k, k, rows.indices)
        assert rows.indices[:count].tolist() == np.flatnonzero(cells[e, -1]).tolist()
        count = masks.read_rows(cells.ravel(), e * k * k, k, rows)
        assert rows.indices[:count].tolist() == np.nonzero(cells[e])[1].tolist()
        assert rows.indptr.tolist() == [0, *np.count_nonzero(cells[e], axis=1).cumsum()]


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (300, 10), (3, 1000)])
@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_a_batchs_marked_values_come_with_their_rows(shape, density):
    rng = np.random.default_rng(0)
    mask = rng.random(shape) < density
    dense = rng.random(shape, np.float32)
    rows = Rows(np.empty(shape[0] + 1, np.int64), np.empty(mask.size + masks.SPARE, np.int32))
    values = np.empty(mask.size)
    count = masks.read_marked(mask.view(np.int8).ravel(), dense.ravel(), shape[1], rows, values)
    assert rows.indices[:count].tolist() == np.nonzero(mask)[1].tolist()
    assert rows.indptr.tolist() == [0, *mask.sum(axis=1).cumsum()]
    assert values[:count].tolist() == dense[mask].tolist()
