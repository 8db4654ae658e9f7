r"""SquareCB.G's convex program, for any matrix A of the chances that one arm reveals another.

With the scaled gaps g and w = p A, it minimises over distributions p the greatest of

.. math:: F(a) = p \cdot g - g(a) + \sum_v p(v)^2 / w(v) + (1 - 2 p(a)) / w(a).

The program is checked against Vowpal Wabbit's. The method is ours: a primal-dual interior-point
iteration, in which q weighs the F(a), s is their slack below the greatest, and r is the multiplier
of p >= 0. Each pass gives a proved lower bound, so the result is known to be within the tolerance
when it stops early. Convergence is not proved: failing that, it keeps the best p seen.
"""

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.checks import unit_array

MOST_ARMS = 1000
"""A solve takes some 30 K^3 operations."""
TOLERANCE = 0.01
_PASSES = 60
_P, _Q, _S, _R, _DP, _DQ, _DS, _DR, _W, _F, _Y, _C, _H, _VECTORS = range(14)
"""The rows of the solver's vectors. Each of the first four has its step four rows on."""


class Solver:
    """Room to solve the program on K arms.

    Attributes:
        matrix: A, for the caller to fill. Each column needs a positive entry.
    """

    def __init__(self, n_arms: int, tolerance: float) -> None:
        self.matrix, self.tolerance = np.zeros((n_arms, n_arms)), tolerance
        self.vectors, self.slopes = np.zeros((_VECTORS, n_arms)), np.zeros((n_arms, n_arms))
        self.system = np.zeros((n_arms + 2, n_arms + 3))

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
def _solve(
    a: Floats, g: Floats, best: Floats, tol: float, vectors: Floats, slopes: Floats, system: Floats
) -> float:
    k, upper, lower = len(g), np.inf, -np.inf
    p, q, s, r, f, y = vectors[_P], vectors[_Q], vectors[_S], vectors[_R], vectors[_F], vectors[_Y]
    for v in range(k):
        p[v] = q[v] = best[v] = 1.0 / k
    for turn in range(_PASSES):
        _evaluate(a, g, vectors, slopes)
        worst, least, bound = -np.inf, np.inf, 0.0
        for v in range(k):
            worst, least = max(worst, f[v]), min(least, y[v])
            bound += q[v] * f[v] - y[v] * p[v]
        if not abs(bound) < np.inf:
            break
        if worst < upper:
            upper = worst
            for v in range(k):
                best[v] = p[v]
        lower = max(lower, bound + least)  # q.F is convex, so it lies above its tangent.
        if upper - lower <= tol * max(1.0, upper):
            break
        if turn == 0:
            for v in range(k):
                s[v], r[v] = worst - f[v] + upper - lower, y[v] - least + upper - lower
        mu = 0.0
        for v in range(k):
            mu += (p[v] * r[v] + q[v] * s[v]) / (20 * k)
        _newton_system(a, mu, vectors, slopes, system)
        if not _eliminate(system):
            break
        _step(a, mu, vectors, slopes, system)
    return upper


@kernel
def _evaluate(a: Floats, g: Floats, vectors: Floats, slopes: Floats) -> None:
    """At p: w, F, its Jacobian J in ``slopes``, and y = q J."""
    p, q, w, f, y = vectors[_P], vectors[_Q], vectors[_W], vectors[_F], vectors[_Y]
    k, common, squares = len(g), 0.0, vectors[_C]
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
def _newton_system(a: Floats, mu: float, vectors: Floats, slopes: Floats, system: Floats) -> None:
    """The equations for dp, the step z in the greatest F, and the multiplier of sum dp = 0."""
    p, q, s, r, w = vectors[_P], vectors[_Q], vectors[_S], vectors[_R], vectors[_W]
    k, c, h = len(p), vectors[_C], vectors[_H]
    z, nu, right = k, k + 1, k + 2
    system[:] = 0.0
    system[z, right] = -1.0
    for v in range(k):
        e = q[v] / s[v]
        c[v] = 2 * (p[v] ** 2 - 2 * p[v] * q[v] + q[v]) / w[v] ** 3
        h[v] = q[v] + e * vectors[_F, v] + mu / s[v]
        system[z, z] += e
        system[z, right] += h[v]
        for u in range(k):  # J' diag(e) J, and the border.
            weighted = e * slopes[v, u]
            for other in range(u + 1):
                system[u, other] += weighted * slopes[v, other]
            system[z, u] -= weighted
            system[u, right] -= h[v] * slopes[v, u]
    for u in range(k):  # The Hessian of q.F, and the barrier of p.
        system[u, u] += 2 / w[u] + r[u] / p[u]
        for other in range(u + 1):
            entry = -2 * a[u, other] * (p[other] - q[other]) / w[other] ** 2
            entry -= 2 * a[other, u] * (p[u] - q[u]) / w[u] ** 2
            for v in range(k):
                entry += a[u, v] * c[v] * a[other, v]
            system[u, other] += entry
            system[other, u] = system[u, other]
        system[u, z], system[u, nu], system[nu, u] = system[z, u], 1.0, 1.0
        system[u, right] += mu / p[u]


@kernel
def _eliminate(system: Floats) -> bool:
    """Solve n equations in place, leaving the solution in the last column. False if singular."""
    n = len(system)
    for i in range(n):
        pivot = i
        for row in range(i + 1, n):
            if abs(system[row, i]) > abs(system[pivot, i]):
                pivot = row
        if not abs(system[pivot, i]) > 0.0:
            return False
        for j in range(i, n + 1):
            system[i, j], system[pivot, j] = system[pivot, j], system[i, j]
        for row in range(i + 1, n):
            factor = system[row, i] / system[i, i]
            for j in range(i + 1, n + 1):
                system[row, j] -= factor * system[i, j]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            system[i, n] -= system[i, j] * system[j, n]
        system[i, n] /= system[i, i]
    return True


@kernel
def _step(a: Floats, mu: float, vectors: Floats, slopes: Floats, system: Floats) -> None:
    """Go as far as leaves 5% of each entry of p, q, s and r, and half of each entry of w."""
    p, q, s, r, dp = vectors[_P], vectors[_Q], vectors[_S], vectors[_R], vectors[_DP]
    k, length = len(p), 1.0
    for v in range(k):
        dp[v] = system[v, k + 2]
    for v in range(k):
        e, df, dw = q[v] / s[v], -system[k, k + 2], 0.0
        for u in range(k):
            df, dw = df + slopes[v, u] * dp[u], dw + dp[u] * a[u, v]
        vectors[_DQ, v] = vectors[_H, v] + e * df - q[v]
        vectors[_DS, v] = mu / q[v] - s[v] - vectors[_DQ, v] / e
        vectors[_DR, v] = mu / p[v] - r[v] - r[v] * dp[v] / p[v]
        if dw < 0.0:
            length = min(length, -0.5 * vectors[_W, v] / dw)
        for row in range(4):
            if vectors[row + 4, v] < 0.0:
                length = min(length, -0.95 * vectors[row, v] / vectors[row + 4, v])
    for row in range(4):
        total = 0.0
        for v in range(k):
            vectors[row, v] += length * vectors[row + 4, v]
            total += vectors[row, v]
        for v in range(k if row <= _Q else 0):
            vectors[row, v] /= total
