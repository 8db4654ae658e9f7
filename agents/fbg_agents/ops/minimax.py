"""Minimises, over distributions p, the greatest of K convex functions F(v) of p and w = p A.

The method is ours: a primal-dual interior-point iteration, in which q weighs the F(v), s is their
slack below the greatest, and r is the multiplier of p >= 0. Each pass gives a proved lower bound,
so the result is known to be within the tolerance when it stops early. Convergence is not proved:
failing that, it keeps the best p seen.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fbg_agents.ops.linear_algebra import add_outer_products, add_rows, solve_in_place
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel

MOST_ARMS = 1000
"""A solve takes some 30 K^3 operations."""
_PASSES = 60
P, Q, _S, _R, _DP, _DQ, _DS, _DR, W, F, Y, SPARE, _H, _E, _VECTORS = range(15)
"""The rows of ``Workspace.vectors``. Each of the first four has its step four rows on."""


class Workspace(NamedTuple):
    """The arrays that a solve works in.

    Attributes:
        vectors: A row for each vector of K numbers, named by the constants above.
        columns: The transpose of A, so that every inner loop runs along a row.
        slopes: The Jacobian J of F.
        system: Newton's equations, with their right side as the last column.
    """

    vectors: Floats
    columns: Floats
    slopes: Floats
    system: Floats


Part = Callable[[Floats, Floats, Workspace], None]
Solve = Callable[[Floats, Floats, Floats, float, Workspace], float]


def workspace(n_arms: int) -> Workspace:
    """A workspace for this many arms."""
    k = n_arms
    return Workspace(
        vectors=np.zeros((_VECTORS, k)),
        columns=np.zeros((k, k)),
        slopes=np.zeros((k, k)),
        system=np.zeros((k + 2, k + 3)),
    )


def minimiser(evaluate: Part, add_hessian: Part) -> Solve:
    """The kernel ``solve(A, g, p, tolerance, workspace)``, which fills p and returns its value.

    Args:
        evaluate: The kernel ``(A, g, workspace)``. From the rows P and W, it fills the row F and
            ``slopes``.
        add_hessian: The kernel ``(A, g, workspace)``, which adds the Hessian of q.F to the lower
            triangle of the first K rows and columns of ``system``.
    """

    @kernel
    def solve(a: Floats, g: Floats, best: Floats, tolerance: float, work: Workspace) -> float:
        k = len(g)
        vectors = work.vectors
        p = vectors[P]
        q = vectors[Q]
        s = vectors[_S]
        r = vectors[_R]
        f = vectors[F]
        y = vectors[Y]
        for v in range(k):
            p[v] = q[v] = best[v] = 1.0 / k
            for u in range(k):
                work.columns[v, u] = a[u, v]
        upper, lower = np.inf, -np.inf
        for turn in range(_PASSES):
            vectors[W, :] = 0.0
            add_rows(a, p, vectors[W])  # w = p A.
            evaluate(a, g, work)
            y[:] = 0.0
            add_rows(work.slopes, q, y)  # y = q J.

            worst, least = -np.inf, np.inf
            bound = 0.0
            for v in range(k):
                worst = max(worst, f[v])
                least = min(least, y[v])
                bound += q[v] * f[v] - y[v] * p[v]
            if not abs(bound) < np.inf:
                break
            if worst < upper:
                upper = worst
                for v in range(k):
                    best[v] = p[v]
            lower = max(lower, bound + least)  # q.F is convex, so it lies above its tangent.
            if upper - lower <= tolerance * max(1.0, upper):
                break

            if turn == 0:
                for v in range(k):
                    s[v] = worst - f[v] + upper - lower
                    r[v] = y[v] - least + upper - lower
            mu = 0.0
            for v in range(k):
                mu += (p[v] * r[v] + q[v] * s[v]) / (20 * k)
            _newton_system(mu, work)
            add_hessian(a, g, work)
            _fill_upper_triangle(work.system)
            if not solve_in_place(work.system):
                break
            _step(mu, work)
        return upper

    return solve


@kernel
def _newton_system(mu: float, work: Workspace) -> None:
    """The equations for dp, the step z in the greatest F, and the multiplier nu of sum dp = 0.

    Only the lower triangle and the right side are written.
    """
    vectors, _, slopes, system = work
    p = vectors[P]
    q = vectors[Q]
    s = vectors[_S]
    h = vectors[_H]
    e = vectors[_E]
    k = len(p)
    z = k
    nu = k + 1
    right = k + 2
    system[:] = 0.0
    system[z, right] = -1.0
    for v in range(k):
        e[v] = q[v] / s[v]
        h[v] = q[v] + e[v] * vectors[F, v] + mu / s[v]
        system[z, z] += e[v]
        system[z, right] += h[v]
    add_outer_products(slopes, e, system)  # J' diag(e) J.
    e_slopes = system[z]
    h_slopes = system[nu]  # That row is free until the loop below.
    add_rows(slopes, e, e_slopes)
    add_rows(slopes, h, h_slopes)
    for u in range(k):
        system[u, u] += vectors[_R, u] / p[u]  # The barrier of p.
        system[u, right] = mu / p[u] - h_slopes[u]
        system[z, u] = -e_slopes[u]
        system[nu, u] = 1.0


@kernel
def _fill_upper_triangle(system: Floats) -> None:
    for u in range(len(system)):
        for v in range(u):
            system[v, u] = system[u, v]


@kernel
def _step(mu: float, work: Workspace) -> None:
    """Go as far as leaves 5% of each entry of p, q, s and r, and half of each entry of w."""
    vectors, columns, slopes, system = work
    p = vectors[P]
    q = vectors[Q]
    s = vectors[_S]
    r = vectors[_R]
    e = vectors[_E]
    dp = vectors[_DP]
    k = len(p)
    length = 1.0
    for v in range(k):
        dp[v] = system[v, k + 2]
    for v in range(k):
        df = -system[k, k + 2]
        dw = 0.0
        for u in range(k):
            df += slopes[v, u] * dp[u]
            dw += dp[u] * columns[v, u]
        vectors[_DQ, v] = vectors[_H, v] + e[v] * df - q[v]
        vectors[_DS, v] = mu / q[v] - s[v] - vectors[_DQ, v] / e[v]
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
        if row <= Q:  # p and q are distributions.
            for v in range(k):
                vectors[row, v] /= total
