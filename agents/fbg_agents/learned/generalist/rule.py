"""The generalist's rule, as kernels that the agent and its trainer's simulator share.

It plays the arm u with the least index

    m(u) - s(u) b(u) - V / (1 + V / V_max),  where V is the sum of w(v) over the others it reveals,
    w(v) = g(v) max(0, b_side(v) - gap(v)),

and s(u) is the chance that u reveals its own loss. ``beliefs`` lists the symbols.
"""

import math

import numpy as np

from fbg_agents.learned.generalist.beliefs import Beliefs
from fbg_agents.learned.generalist.changes import extend_range, restart, settle_bets
from fbg_agents.learned.generalist.network import Network, kept_count, update_arm, update_shared
from fbg_agents.ops.choices import argmin
from fbg_agents.ops.streams import Stream
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined, kernel


@inlined
def decide(network: Network, beliefs: Beliefs, graph: Rows, fixed: bool, stream: Stream) -> int:
    """The arm to play. A graph without rows stands for one that is not known.

    The decision stands until the network has updated an arm, or a new graph is shown.
    """
    shared = beliefs.shared[0]
    known = len(graph.indptr) > 1
    if shared["t"] >= shared["next_t"] or shared["seen"] >= shared["next_seen"]:
        update_shared(network, beliefs, known)
    if shared["choice"] < 0 or (known and not fixed):
        _set_indices(beliefs, graph)
        shared["choice"] = argmin(beliefs.indices, stream)
    return int(shared["choice"])


@inlined
def observe(network: Network, beliefs: Beliefs, played: int, v: int, loss: float) -> None:
    """Add the loss of arm v, which a play of the arm ``played`` revealed."""
    arm = beliefs.arms[v]
    shared = beliefs.shared[0]
    if arm["n"] >= shared["n_side"] and v != played and not arm["blind"]:
        return
    if settle_bets(beliefs, v, loss):
        restart(beliefs, v, kept_count(beliefs))
        shared["next_t"] = 0.0
    arm["n"] += 1.0
    arm["n2"] += 1.0
    arm["S"] += loss
    arm["Q"] += loss * loss
    extend_range(beliefs, v, loss)
    shared["round_worth"] += beliefs.w[v]
    if arm["n"] >= arm["next_n"]:
        update_arm(network, beliefs, v)


@inlined
def end_round(
    network: Network, beliefs: Beliefs, played: int, n_revealed: int, revealed_itself: bool
) -> None:
    """Count a play, after its losses have been added."""
    arm = beliefs.arms[played]
    shared = beliefs.shared[0]
    arm["plays"] += 1.0
    arm["self_reveals"] += revealed_itself
    arm["other_reveals"] += n_revealed - revealed_itself
    arm["last_worth"] = max(0.0, shared["round_worth"] - revealed_itself * beliefs.w[played])
    shared["round_worth"] = 0.0
    shared["t"] += 1.0
    shared["seen"] += n_revealed
    if not revealed_itself and arm["plays"] <= shared["tries"]:
        arm["blind"] = 1.0 - arm["self_reveals"] / arm["plays"]
        update_arm(network, beliefs, played)


@kernel
def _set_indices(beliefs: Beliefs, graph: Rows) -> None:
    """Each arm's mean, less its own bonus and the worth of the others that it would reveal."""
    shared = beliefs.shared[0]
    total_worth = _set_worth(beliefs)
    usual_reach = max(0.0, shared["seen"] / max(shared["t"], 1.0) - 1.0)
    for u in range(len(beliefs.arms)):
        if len(graph.indptr) > 1:
            s, V = _read_row(beliefs, graph, u)
        else:
            s, V = _guess_row(beliefs, u, total_worth, usual_reach)
        arm = beliefs.arms[u]
        arm["blind"] = 1.0 - s
        beliefs.indices[u] = arm["m"] - s * arm["b"] - V / (1.0 + V / shared["V_max"])


@inlined
def _set_worth(beliefs: Beliefs) -> float:
    """Set each arm's worth w, and return their sum."""
    arms = beliefs.arms
    best = math.inf
    second = math.inf
    for arm in arms:
        second = min(second, max(best, arm["m"]))
        best = min(best, arm["m"])
    leaders_gap = beliefs.shared[0]["lead"] * min(second - best, 1.0)
    total = 0.0
    for v in range(len(arms)):
        arm = arms[v]
        gap = leaders_gap if arm["m"] == best else arm["m"] - best
        beliefs.w[v] = arm["g"] * max(0.0, arm["b_side"] - gap)
        total += beliefs.w[v]
    return total


@inlined
def _read_row(beliefs: Beliefs, graph: Rows, u: int) -> tuple[float, float]:
    """Arm u's s and V in a known graph."""
    s = 0.0
    V = 0.0
    for j in range(graph.indptr[u], graph.indptr[u + 1]):
        v = np.uint32(graph.indices[np.uint64(j)])  # Unsigned indices compile to faster code.
        s += v == u
        V += beliefs.w[v]
    beliefs.arms[u]["reach"] = graph.indptr[u + 1] - graph.indptr[u] - s
    return s, max(0.0, V - s * beliefs.w[u])


@inlined
def _guess_row(
    beliefs: Beliefs, u: int, total_worth: float, usual_reach: float
) -> tuple[float, float]:
    """Arm u's s and V in an unknown graph.

    It is expected to reveal as many arms as so far, of average worth. If its last play was worth
    less than that, V lies between the two.
    """
    arm = beliefs.arms[u]
    arm["reach"] = (arm["other_reveals"] + 0.5 * usual_reach) / (arm["plays"] + 0.5)
    s = 1.0
    V = arm["reach"] * (total_worth - beliefs.w[u]) / max(len(beliefs.arms) - 1, 1)
    if arm["plays"]:
        s = arm["self_reveals"] / arm["plays"]
        capped = min(V, arm["last_worth"])
        V = capped + beliefs.shared[0]["doubt"] * (V - capped)
    return s, max(0.0, V) * beliefs.shared[0]["trust"]
