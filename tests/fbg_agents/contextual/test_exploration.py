"""SquareCB.G's solver and closed forms, against published values and the program's definition."""

import numpy as np
import pytest
from scipy.optimize import minimize

from fbg_agents.contextual import Ridge, closed_forms, exploration
from fbg_agents.ops import new_stream
from fbg_gym import InputError
from fbg_gym.graphs import FeedbackGraph, invariants

F = np.array([0.5, 0.2, 0.4, 0.3, 0.9])


def values(p, matrix, g):
    """F(a) for each a, in the paper's form."""
    return p @ g - g + ((p - np.eye(len(p))) ** 2 / np.maximum(p @ matrix, 1e-300)).sum(axis=1)


def closed(matrix, g, seed=0):
    rows = FeedbackGraph(matrix, self_loops="as-given").rows
    p = np.empty(len(g))
    shape = closed_forms.shape_of(rows)
    stream = new_stream(np.random.default_rng(seed))
    assert shape != closed_forms.NO_FORM
    closed_forms.closed_form(shape, rows, g, p, np.empty(len(g)), stream)
    assert p.min() >= 0 and p.sum() == pytest.approx(1)
    return p


@pytest.mark.parametrize(
    ("matrix", "f", "gamma", "published"),
    [
        ([[0, 1], [1, 0]], [0.1998, 0.0999], 10, 0.382),
        ([[0, 0], [1, 1]], [0.4925, 0.6972], 10, 0.669),
        ([[1, 0], [1, 1]], [0.1998, 0.0999], 10, 0.293),
        ([[1, 0], [1, 1]], [0.4925, 0.6972], 100, 0.953),
    ],
)
@pytest.mark.parametrize("tolerance", [0.01, 1e-6])
def test_the_probabilities_of_vowpal_wabbits_tests(matrix, f, gamma, published, tolerance):
    assert exploration(f, matrix, gamma, tolerance=tolerance)[0] == pytest.approx(
        published, abs=2e-3
    )


def test_known_optima():
    g = 20 * (F - F.min())
    cycle = np.eye(5) + np.roll(np.eye(5), 1, 1)
    hub = np.zeros((5, 5))
    hub[0] = 1
    assert exploration(F, np.ones((5, 5)), 20)[1] == pytest.approx(1, abs=1e-5)
    assert values(exploration(F, cycle, 20), cycle, g).max() == pytest.approx(1.9295, abs=1e-4)
    assert exploration(F, hub, 20) == pytest.approx([0.2887, 0.5, 0, 0.2113, 0], abs=1e-3)
    bandit = exploration([0.5640, 0.1585, 0.2629], np.eye(3), 20)
    assert bandit == pytest.approx([0.103, 0.626, 0.271], abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_a_general_optimiser_finds_nothing_better(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 8)
    gamma = 10 ** rng.uniform(0, 3)
    matrix = rng.random((k, k)) * (rng.random((k, k)) < 0.4)
    matrix[rng.integers(k, size=k), np.arange(k)] = 1
    f = rng.random(k)
    g = gamma * (f - f.min())
    uniform = np.full(k, 1 / k)
    found = minimize(
        lambda z: z[-1],
        np.append(uniform, values(uniform, matrix, g).max()),
        bounds=[(1e-9, 1)] * k + [(None, None)],
        constraints=[
            {"type": "eq", "fun": lambda z: z[:-1].sum() - 1},
            {"type": "ineq", "fun": lambda z: z[-1] - values(z[:-1], matrix, g)},
        ],
        options={"maxiter": 300},
    ).x[:-1]
    rival = values(found / found.sum(), matrix, g).max()
    for tolerance in (0.01, 1e-6):
        ours = values(exploration(f, matrix, gamma, tolerance=tolerance), matrix, g).max()
        assert ours <= rival + 1.01 * tolerance * max(1, ours)


@pytest.mark.parametrize("seed", range(30))
def test_the_closed_forms_keep_their_bounds(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, 9)
    gamma = 10 ** rng.uniform(0, 4)
    f = rng.random(k).round(1 + seed % 2)  # With ties.
    g = gamma * (f - f.min())
    lower = np.tril(np.ones((k, k)))
    random = np.maximum(rng.random((k, k)) < 0.3, np.eye(k))
    both_ways = np.maximum(random, random.T)
    bounds = [
        (np.eye(k), k - 1),
        (np.ones((k, k)), 2),
        (1 - np.eye(k), 2),
        (lower, 2 + np.log(1 + gamma)),
        (lower.T, 2 + np.log(1 + gamma)),
        (both_ways, 1 + invariants.independence_number(FeedbackGraph(both_ways)).upper),
        (random, 1 + invariants.mas_number(FeedbackGraph(random)).upper),
    ]
    for matrix, bound in bounds:
        assert values(closed(matrix, g, seed), matrix, g).max() <= bound + 1e-9


@pytest.mark.parametrize("matrix", [np.eye(2), [[1, 1], [0, 0]], [[0, 0], [1, 1]]])
@pytest.mark.parametrize("f", [[0.1, 0.4], [0.4, 0.1], [0.3, 0.35]])
def test_the_optimal_closed_forms_are_the_solvers(matrix, f):
    g = 20 * (f - np.min(f))
    assert closed(matrix, g) == pytest.approx(exploration(f, matrix, 20), abs=2e-3)


@pytest.mark.parametrize(
    ("f", "matrix", "message"),
    [
        ([0, 1], [[1, 0], [1, 0]], "No arm reveals arm 1"),
        ([0, 1], [[1, 0], [0, 2]], "matrix"),
        ([0, np.nan], np.eye(2), "finite predictions"),
        ([0, 1, 2], np.eye(2), "K x K"),
    ],
)
def test_bad_programs_are_refused(f, matrix, message):
    with pytest.raises(InputError, match=message):
        exploration(f, matrix, 10)


@pytest.mark.parametrize("scale", [1, 1e9])
def test_ridge_is_the_batch_regression(scale):
    rng = np.random.default_rng(0)
    ridge = Ridge(1, 4)
    x = rng.normal(size=(41, 4)) * [1, 1, 1, scale]
    y = rng.random(40)
    for row, outcome in zip(x, y, strict=False):
        ridge.learn(0, row, outcome)
    units = np.array([1, 1, 1, scale])
    z = x / units
    inverse = np.linalg.inv(np.diag(units**-2.0) + z[:40].T @ z[:40])
    assert ridge.predict(0, x[40]) == pytest.approx(
        0.5 + z[40] @ inverse @ z[:40].T @ (y - 0.5), 1e-5
    )
    assert ridge.width(0, x[40]) ** 2 == pytest.approx(z[40] @ inverse @ z[40], 1e-5)
