"""The dense kernels, against NumPy."""

import numpy as np
import pytest

from fbg_agents.ops.linear_algebra import add_outer_products, add_rows, solve_in_place


@pytest.mark.parametrize("k", [1, 3, 8, 21])
def test_they_agree_with_numpy(k):
    rng = np.random.default_rng(k)
    rows = rng.normal(size=(k, k)) * (rng.random((k, k)) < 0.5)
    weights = rng.normal(size=k) * (rng.random(k) < 0.7)

    vector = np.ones(k)
    add_rows(rows, weights, vector)
    assert vector == pytest.approx(1 + weights @ rows)

    matrix = np.ones((k, k))
    add_outer_products(rows, weights, matrix)
    assert matrix == pytest.approx(1 + np.tril(rows.T @ np.diag(weights) @ rows))

    system = rng.normal(size=(k, k + 1))
    expected = np.linalg.solve(system[:, :k], system[:, k])
    assert solve_in_place(system)
    assert system[:, k] == pytest.approx(expected)


def test_a_singular_system_is_reported():
    assert not solve_in_place(np.array([[1.0, 2, 1], [2, 4, 1]]))
