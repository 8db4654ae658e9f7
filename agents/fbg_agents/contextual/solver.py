r"""SquareCB.G's convex program, for any matrix A of the chances that one arm reveals another.

With the scaled gaps g and w = p A, it minimises over distributions p the greatest of

.. math:: F(a) = p \cdot g - g(a) + \sum_v p(v)^2 / w(v) + (1 - 2 p(a)) / w(a).

The program is checked against Vowpal Wabbit's. :mod:`fbg_agents.ops.minimax` has the method.
"""

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.ops.linear_algebra import add_outer_products, add_rows
from fbg_agents.ops.minimax import SPARE, F, P, Q, W, Workspace, minimiser, workspace
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.checks import unit_array

TOLERANCE = 0.01


class Solver:
    """Solves the program on K arms, again and again, without creating arrays.

    Attributes:
        matrix: A, for the caller to fill. Each column needs a positive entry.
    """

    def __init__(self, n_arms: int, tolerance: float) -> None:
        self.matrix = np.zeros((n_arms, n_arms))
        self.tolerance = tolerance
        self.workspace = workspace(n_arms)

    def solve(self, g: Floats, p: Floats) -> float:
        """Write the best distribution into p, and return its value."""
        return _solve(self.matrix, g, p, self.tolerance, self.workspace)


def exploration(
    predictions: ArrayLike, matrix: ArrayLike, gamma: float, *, tolerance: float = 1e-6
) -> Floats:
    """The distribution from which SquareCB.G draws its arm, for use with any model of the losses.

    Args:
        predictions: Each arm's predicted loss.
        matrix: ``matrix[u, v]`` is the chance that playing u reveals v. Vowpal Wabbit's graph is
            the transpose of this.
        gamma: How much a predicted gap counts against what an arm reveals.
        tolerance: How far the program's value may exceed the least, as a share of it or of 1.

    Example:
        Each of two arms reveals only the other.

        >>> exploration([0.1998, 0.0999], [[0, 1], [1, 0]], gamma=10).round(3)
        array([0.382, 0.618])
    """
    chances = unit_array("The matrix", matrix, ("arm", "arm"))
    k = len(chances)
    try:
        f = np.array(predictions, np.float64)
    except (TypeError, ValueError):
        f = np.zeros(0)
    if chances.shape != (k, k) or f.shape != (k,) or not np.isfinite(f).all():
        raise InputError(
            f"exploration takes K finite predictions and a K x K matrix, got {predictions!r} and "
            f"the shape {chances.shape}."
        )
    revealed = chances.any(axis=0)
    if not revealed.all():
        v = revealed.argmin()
        raise InputError(f"No arm reveals arm {v}; its column needs a chance above 0.")
    solver = Solver(k, check_real("tolerance", tolerance, 0, 1, above=True))
    p = np.empty(k)
    solver.matrix[:] = chances
    solver.solve(check_real("gamma", gamma, 0, 1e12) * (f - f.min()), p)
    return p


@kernel
def _evaluate(a: Floats, g: Floats, work: Workspace) -> None:
    """F and its Jacobian at p."""
    p = work.vectors[P]
    w = work.vectors[W]
    f = work.vectors[F]
    k = len(g)
    common = 0.0  # The terms that every F(v) has,
    slope = work.vectors[SPARE]  # and their gradient.
    for v in range(k):
        common += p[v] * g[v] + p[v] ** 2 / w[v]
        slope[v] = g[v] + 2 * p[v] / w[v]
        f[v] = -((p[v] / w[v]) ** 2)
    add_rows(work.columns, f, slope)
    for v in range(k):
        f[v] = common - g[v] + (1 - 2 * p[v]) / w[v]
        own = (1 - 2 * p[v]) / w[v] ** 2
        for u in range(k):
            work.slopes[v, u] = slope[u] - work.columns[v, u] * own
        work.slopes[v, v] -= 2 / w[v]


@kernel
def _add_hessian(a: Floats, g: Floats, work: Workspace) -> None:
    p = work.vectors[P]
    q = work.vectors[Q]
    w = work.vectors[W]
    c = work.vectors[SPARE]
    k = len(g)
    for v in range(k):
        c[v] = 2 * (p[v] ** 2 - 2 * p[v] * q[v] + q[v]) / w[v] ** 3
    add_outer_products(work.columns, c, work.system)
    for v in range(k):
        c[v] = 2 * (p[v] - q[v]) / w[v] ** 2
    for u in range(k):
        work.system[u, u] += 2 / w[u]
        for v in range(u + 1):
            work.system[u, v] -= a[u, v] * c[v] + work.columns[u, v] * c[u]


_solve = minimiser(_evaluate, _add_hessian)
