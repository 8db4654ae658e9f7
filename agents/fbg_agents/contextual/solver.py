r"""SquareCB.G's convex program, for any matrix A of the chances that one arm reveals another.

With the scaled gaps g and w = p A, it minimises over distributions p the greatest of

.. math:: F(a) = p \cdot g - g(a) + \sum_v p(v)^2 / w(v) + (1 - 2 p(a)) / w(a).

The program is checked against Vowpal Wabbit's. :mod:`fbg_agents.core.minimax` has the method.
"""

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.core.minimax import SPARE, F, P, Q, W, Y, minimiser, room
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.checks import unit_array

TOLERANCE = 0.01


class Solver:
    """Room to solve the program on K arms.

    Attributes:
        matrix: A, for the caller to fill. Each column needs a positive entry.
    """

    def __init__(self, n_arms: int, tolerance: float) -> None:
        self.matrix, self.tolerance = np.zeros((n_arms, n_arms)), tolerance
        self.vectors, self.slopes, self.system = room(n_arms)

    def solve(self, g: Floats, p: Floats) -> float:
        """Write the best distribution into p, and return its value."""
        return _solve(self.matrix, g, p, self.tolerance, self.vectors, self.slopes, self.system)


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
    for v in np.flatnonzero(~chances.any(axis=0))[:1]:
        raise InputError(f"No arm reveals arm {v}; its column needs a chance above 0.")
    solver, p = Solver(k, check_real("tolerance", tolerance, 0, 1, above=True)), np.empty(k)
    solver.matrix[:] = chances
    solver.solve(check_real("gamma", gamma, 0, 1e12) * (f - f.min()), p)
    return p


@kernel
def _evaluate(a: Floats, g: Floats, vectors: Floats, slopes: Floats) -> None:
    """At p: w, F, its Jacobian J in ``slopes``, and y = q J."""
    p, q, w, f, y = vectors[P], vectors[Q], vectors[W], vectors[F], vectors[Y]
    k, common, squares = len(g), 0.0, vectors[SPARE]
    for v in range(k):
        w[v] = 0.0
        for u in range(k):
            w[v] += p[u] * a[u, v]
        common, squares[v] = common + p[v] * g[v] + p[v] ** 2 / w[v], (p[v] / w[v]) ** 2
    for u in range(k):
        f[u] = common - g[u] + (1 - 2 * p[u]) / w[u]
        slope = g[u] + 2 * p[u] / w[u]
        for v in range(k):
            slope -= a[u, v] * squares[v]
        y[u] = 0.0
        for v in range(k):
            slopes[v, u] = slope - a[u, v] * (1 - 2 * p[v]) / w[v] ** 2 - 2 * (u == v) / w[v]
            y[u] += q[v] * slopes[v, u]


@kernel
def _add_hessian(a: Floats, g: Floats, vectors: Floats, system: Floats) -> None:
    p, q, w, c, k = vectors[P], vectors[Q], vectors[W], vectors[SPARE], len(g)
    for v in range(k):
        c[v] = 2 * (p[v] ** 2 - 2 * p[v] * q[v] + q[v]) / w[v] ** 3
    for u in range(k):
        system[u, u] += 2 / w[u]
        for other in range(u + 1):
            entry = -2 * a[u, other] * (p[other] - q[other]) / w[other] ** 2
            entry -= 2 * a[other, u] * (p[u] - q[u]) / w[u] ** 2
            for v in range(k):
                entry += a[u, v] * c[v] * a[other, v]
            system[u, other] += entry
            system[other, u] = system[u, other]


_solve = minimiser(_evaluate, _add_hessian)
