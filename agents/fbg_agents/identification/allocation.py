r"""The frequencies of play that tell the best arm b from the others soonest.

Frequencies p reveal the arms at the rates w = p G. Telling v from b then takes a time of

.. math:: F(v) = c(v) (1 / w(v) + 1 / w(b)), \quad c(v) = 2 \sigma^2 / \Delta_v^2,

and the best p minimises the greatest of these. It is checked against the code of Russo, Song and
Pacchiano (2025). :mod:`fbg_agents.ops.minimax` has the method.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.ops.choices import first_least
from fbg_agents.ops.linear_algebra import add_outer_products
from fbg_agents.ops.minimax import SPARE, F, Q, W, Workspace, minimiser, workspace
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs import ProbabilisticGraph
from fbg_gym.graphs.convert import as_graph, as_graph_or_process
from fbg_gym.kernels.jit import kernel
from fbg_gym.labels import in_order_of
from fbg_gym.losses.checks import finite_array
from fbg_gym.settings.identification.chances import with_chances


def characteristic_time(matrix: Any, means: ArrayLike, sigma: float = 1.0) -> float:
    """T*, the least time per unit of ln(1 / delta) in which the best arm can be identified.

    With Gaussian losses, a rule that errs with a chance of at most delta on every instance plays
    at least T* kl(delta, 1 - delta) rounds on average (Russo, Song and Pacchiano 2025). For losses
    in [0, 1], ``sigma=0.5`` describes the built-in agents, but gives no lower bound.

    Args:
        matrix: ``matrix[u, v]`` is the chance that playing u reveals v. It may be any fixed or
            probabilistic graph that the env ``FeedbackGraph-Identification-v0`` takes.
        means: The mean loss of each arm, in the graph's order; a Series goes by its names. A tied
            best makes T* infinite.
        sigma: The standard deviation of a loss.

    Example:
        >>> round(characteristic_time([[1, 0], [0, 1]], [0.0, 0.5]), 2)
        32.0
    """
    n_arms = len(finite_array("The means", means, ("arm",)))
    graph = as_graph_or_process(with_chances(matrix), n_arms=n_arms)
    if not isinstance(graph, ProbabilisticGraph):
        fixed = as_graph(graph)
        G, labels = ProbabilisticGraph(fixed.to_numpy()).matrix, fixed.labels
    else:
        G, labels = graph.matrix, graph.labels or range(len(graph.matrix))
    m = finite_array("The means", in_order_of(labels, means), ("arm",))
    sigma = check_real("sigma", sigma, 0, above=True)
    if len(m) != len(G):
        raise InputError(f"The graph has {len(G)} arms, but there are {len(m)} means.")
    if len(m) == 1:
        return 0.0
    c, p = np.zeros((2, len(m)))
    if (gap := set_weights(m, c)) == 0:
        return math.inf
    return float(2 * (sigma / gap) ** 2 * solve(G.copy(), c, p, 1e-6, workspace(len(m))))


@kernel
def set_weights(m: Floats, c: Floats) -> float:
    """Return the least gap. Unless that is 0, set c to (least gap / gap)^2, and c(b) to 0."""
    b = first_least(m)
    least = np.inf
    for v in range(len(m)):
        if v != b:
            least = min(least, m[v] - m[b])
    if least > 0:
        for v in range(len(m)):
            c[v] = 0.0 if v == b else max((least / (m[v] - m[b])) ** 2, 1e-300)
    return least


@kernel
def heuristic(G: Floats, c: Floats, p: Floats) -> None:
    """Make p proportional to G @ (1 / gap^2), where the least gap stands in for that of b."""
    total = 0.0
    for u in range(len(p)):
        p[u] = 0.0
        for v in range(len(p)):
            p[u] += G[u, v] * (c[v] if c[v] > 0 else 1.0)
        total += p[u]
    for u in range(len(p)):
        p[u] /= total


@kernel
def _evaluate(G: Floats, c: Floats, work: Workspace) -> None:
    """F and its Jacobian at p."""
    w = work.vectors[W]
    columns = work.columns
    k = len(c)
    b = first_least(c)
    of_best = work.vectors[SPARE]
    for u in range(k):
        of_best[u] = columns[b, u] / w[b] ** 2
    for v in range(k):
        work.vectors[F, v] = c[v] * (1 / w[v] + 1 / w[b])
        weight = -c[v]
        square = w[v] ** 2
        for u in range(k):
            work.slopes[v, u] = weight * (columns[v, u] / square + of_best[u])


@kernel
def _add_hessian(G: Floats, c: Floats, work: Workspace) -> None:
    q = work.vectors[Q]
    w = work.vectors[W]
    curvature = work.vectors[SPARE]
    b = first_least(c)
    curvature[b] = 0.0
    for v in range(len(c)):
        if v != b:
            curvature[v] = 2 * q[v] * c[v] / w[v] ** 3
            curvature[b] += 2 * q[v] * c[v] / w[b] ** 3
    add_outer_products(work.columns, curvature, work.system)


solve = minimiser(_evaluate, _add_hessian)
