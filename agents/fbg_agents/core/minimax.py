"""Minimises, over distributions p, the greatest of K convex functions F(v) of p and w = p A.

The method is ours: a primal-dual interior-point iteration, in which q weighs the F(v), s is their
slack below the greatest, and r is the multiplier of p >= 0. Each pass gives a proved lower bound,
so the result is known to be within the tolerance when it stops early. Convergence is not proved:
failing that, it keeps the best p seen.
"""

from collections.abc import Callable

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel

MOST_ARMS = 1000
"""A solve takes some 30 K^3 operations."""
_PASSES = 60
P, Q, _S, _R, _DP, _DQ, _DS, _DR, W, F, Y, SPARE, _H, _VECTORS = range(14)
"""The rows of the solver's vectors. Each of the first four has its step four rows on."""

Part = Callable[[Floats, Floats, Floats, Floats], None]
Solve = Callable[[Floats, Floats, Floats, float, Floats, Floats, Floats], float]


def room(n_arms: int) -> tuple[Floats, Floats, Floats]:
    """The ``vectors``, ``slopes`` and ``system`` that a solve works in."""
    k = n_arms
    return np.zeros((_VECTORS, k)), np.zeros((k, k)), np.zeros((k + 2, k + 3))


def minimiser(evaluate: Part, add_hessian: Part) -> Solve:
    """The kernel ``solve(A, g, p, tolerance, *room)``, which fills p and returns its value.

    Args:
        evaluate: The kernel ``(A, g, vectors, slopes)``. From the rows P and Q, it fills the rows
            W and F, the Jacobian J of F in ``slopes``, and the row Y with q J.
        add_hessian: The kernel ``(A, g, vectors, system)``, which adds the Hessian of q.F to the
            first K rows and columns of ``system``.
    """

    @kernel
    def solve(
        a: Floats,
        g: Floats,
        best: Floats,
        tol: float,
        vectors: Floats,
        slopes: Floats,
        system: Floats,
    ) -> float:
        k, upper, lower = len(g), np.inf, -np.inf
        p, q, s, r, f, y = vectors[P], vectors[Q], vectors[_S], vectors[_R], vectors[F], vectors[Y]
        for v in range(k):
            p[v] = q[v] = best[v] = 1.0 / k
        for turn in range(_PASSES):
            evaluate(a, g, vectors, slopes)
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
            _newton_system(mu, vectors, slopes, system)
            add_hessian(a, g, vectors, system)
            if not _eliminate(system):
                break
            _step(a, mu, vectors, slopes, system)
        return upper

    return solve


@kernel
def _newton_system(mu: float, vectors: Floats, slopes: Floats, system: Floats) -> None:
    """The equations for dp, the step z in the greatest F, and the multiplier of sum dp = 0."""
    p, q, s, r, h = vectors[P], vectors[Q], vectors[_S], vectors[_R], vectors[_H]
    k = len(p)
    z, nu, right = k, k + 1, k + 2
    system[:] = 0.0
    system[z, right] = -1.0
    for v in range(k):
        e = q[v] / s[v]
        h[v] = q[v] + e * vectors[F, v] + mu / s[v]
        system[z, z] += e
        system[z, right] += h[v]
        for u in range(k):  # J' diag(e) J, and the border.
            weighted = e * slopes[v, u]
            for other in range(u + 1):
                system[u, other] += weighted * slopes[v, other]
            system[z, u] -= weighted
            system[u, right] -= h[v] * slopes[v, u]
    for u in range(k):  # The barrier of p, and the upper triangle.
        system[u, u] += r[u] / p[u]
        for other in range(u):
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
    p, q, s, r, dp = vectors[P], vectors[Q], vectors[_S], vectors[_R], vectors[_DP]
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
            length = min(length, -0.5 * vectors[W, v] / dw)
        for row in range(4):
            if vectors[row + 4, v] < 0.0:
                length = min(length, -0.95 * vectors[row, v] / vectors[row + 4, v])
    for row in range(4):
        total = 0.0
        for v in range(k):
            vectors[row, v] += length * vectors[row + 4, v]
            total += vectors[row, v]
        for v in range(k if row <= Q else 0):
            vectors[row, v] /= total
