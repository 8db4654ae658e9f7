"""Dense linear algebra for compiled rules.

Unlike BLAS, it adds in a fixed order, so that a run is the same on every machine. Each inner loop
runs along rows from index 0, which is what lets the compiler use SIMD instructions.
"""

from fbg_gym.arrays import Floats
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import inlined, kernel


@kernel
def add_rows(rows: Floats, weights: Floats, out: Floats) -> None:
    """Add ``weights @ rows`` to the start of ``out``. A row of weight 0 costs nothing."""
    for v in range(len(weights)):
        if weights[v] != 0.0:
            _add_multiple(weights[v], rows[v], out)


@kernel
def add_outer_products(rows: Floats, weights: Floats, out: Floats) -> None:
    """Add ``rows.T @ diag(weights) @ rows`` to the lower triangle of ``out``."""
    k = len(weights)
    in_fours = k - k % 4
    for u in range(k):
        target = part(out[u], 0, u + 1)
        for v in range(0, in_fours, 4):  # Four rows at a time, for fewer loads and stores.
            a = weights[v] * rows[v, u]
            b = weights[v + 1] * rows[v + 1, u]
            c = weights[v + 2] * rows[v + 2, u]
            d = weights[v + 3] * rows[v + 3, u]
            if a != 0.0 or b != 0.0 or c != 0.0 or d != 0.0:
                four = rows[v : v + 4]
                for j in range(len(target)):
                    so_far = target[j] + a * four[0, j] + b * four[1, j]
                    target[j] = so_far + c * four[2, j] + d * four[3, j]
        for v in range(in_fours, k):
            _add_multiple(weights[v] * rows[v, u], part(rows[v], 0, u + 1), target)


@kernel
def solve_in_place(system: Floats) -> bool:
    """Solve n equations by Gaussian elimination with partial pivoting.

    The last column holds the right side, and then the solution. Returns False if it is singular.
    """
    n = len(system)
    for i in range(n):
        pivot = i
        for row in range(i + 1, n):
            if abs(system[row, i]) > abs(system[pivot, i]):
                pivot = row
        if not abs(system[pivot, i]) > 0.0:
            return False
        if pivot != i:
            for j in range(i, n + 1):
                system[i, j], system[pivot, j] = system[pivot, j], system[i, j]
        pivot_row = part(system[i], i + 1, n + 1)
        for row in range(i + 1, n):
            factor = system[row, i] / system[i, i]
            _add_multiple(-factor, pivot_row, part(system[row], i + 1, n + 1))
    for i in range(n - 1, -1, -1):
        value = system[i, n]
        for j in range(i + 1, n):
            value -= system[i, j] * system[j, n]
        system[i, n] = value / system[i, i]
    return True


@inlined
def _add_multiple(factor: float, row: Floats, out: Floats) -> None:
    for j in range(len(row)):
        out[j] += factor * row[j]
