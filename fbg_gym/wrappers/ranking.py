r"""Lists arms in slots, and describes the slots in one box whose size does not depend on K or T.

An arm that was seen n times has the posterior mean m and deviation d of ``observation="stats"``.
The *leader* is the arm of least m, and an arm's *gap* is its m less the leader's. An arm's *bonus*
is d sqrt(L), with L = ln(1 + rounds left / (n + 1)): the usual allowance for uncertainty, which
shrinks as the game runs out. The *worth* of seeing an arm is max(0, bonus - gap).

Where a graph is shown, an arm's *news* is the total worth of the other arms that it reveals and
the leader does not. (The leader's own news covers all the other arms that it reveals.) An arm is
*blind* if playing it teaches nothing more about itself: it has no self-loop, or the leader reveals
it too. With no graph, all news is 0 and no arm is blind.

Slot 0 holds the leader, so always playing it is greedy play. The other arms follow in increasing
order of m - bonus - news, where a blind arm has no bonus. If there are more arms than slots, the
arm with most news takes the last slot, unless it has one already. If there are fewer, the last arm
is repeated. Ties go by an order of the arms that is drawn for each episode.

An arm's *promise* is bonus / (bonus + gap), which is 1 for the leader. Four of a slot's numbers are
multiplied by min(1, (2 promise)²), so that they fade to 0 as its arm is ruled out. The observation
of a settled game is then nearly all zeros, and what a network learns from a close race changes its
play there less. Without that, PPO with its defaults often unlearns late in training.

================= ==========================================================================
Entries           Hold
================= ==========================================================================
6 for each slot   Faded: the promise; bonus / (bonus + the leader's); 3 d; L / 5. The first two
                  are 0 in slot 0. Not faded: news / (news + gap + d); 1 if it is blind
the last 3        the leader's m; ln(rounds left) / 5; 1 if the graph is the coming round's
================= ==========================================================================
"""

import math
import operator
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from fbg_gym.arrays import Arms, Bits, Flags, Floats, Ints
from fbg_gym.envs.running_stats import RunningStats
from fbg_gym.envs.stats import Stats
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.random import KEY_LIMIT, below, fold
from fbg_gym.record_checks import check_arm

SLOTS = 10
MAX_SLOTS = 1000
PER_SLOT = 6
LOG_LIMIT = 4.0
"""The logarithms are clipped to this size, which only half a billion rounds reach."""

_TIE_KEY = 0x7A4B5EED
_N_ROWS = 7
_LOGS, _BONUSES, _WORTH, _NEWS, _BLIND, _SEEN_BY_LEADER, _SCORES = range(_N_ROWS)
"""The rows of the working array, each of which has a number for every arm."""
_NO_GRAPH = (np.zeros(0, np.int64), np.zeros(0, np.int32))


def ranked_space(slots: int) -> Box:
    """The observation space for that many slots."""
    high = np.array([1, 1, 1, LOG_LIMIT, 1, 1] * slots + [1, LOG_LIMIT, 1], np.float32)
    return Box(np.zeros_like(high), high)


def suits_dense_graphs(n_arms: int) -> bool:
    """Whether a batch with K x K graphs is faster than single envs with sparse ones."""
    return n_arms <= 128


def check_rankable(game: object) -> Game:
    """Return ``game`` if its arms can be ranked."""
    if not isinstance(game, Game):
        raise InputError("RankedArms needs a feedback-graph env of the standard setting.")
    if game.setting.name != "standard":
        raise InputError(
            f"RankedArms plays the standard setting, not the {game.setting.name} one, whose "
            "further rules its slots would not show."
        )
    if not game.problem.unit_losses:
        raise InputError("RankedArms needs losses in [0, 1], and these are unbounded.")
    return game


class Ranking:
    """The slots of one or more copies of a problem. It is told only what a learner is shown.

    Attributes:
        space: The observation space of one copy.
        reads_graph: Whether it has a use for the disclosed graph.
        stats: What each copy has seen. Whoever plays the rounds adds them.
        listed: Copies x slots: the arm in each slot, as last described.
    """

    def __init__(self, game: object, n_copies: int, slots: int, reads_graph: bool) -> None:
        problem = check_rankable(game).problem
        n_arms = problem.n_arms
        assert problem.horizon is not None
        self.slots = check_int("slots", slots, 2, MAX_SLOTS)
        self.space = ranked_space(self.slots)
        self.reads_graph = check_flag("reads_graph", reads_graph) and problem.reveal != "hidden"
        self.stats = RunningStats(n_copies, n_arms, problem.horizon)
        self.listed = np.zeros((n_copies, self.slots), np.int64)
        self._horizon = problem.horizon
        self._informed = problem.reveal == "informed"
        self._graph_holds = self._informed or bool(problem.fixed_graph)
        self._keys = np.array([secrets.randbelow(KEY_LIMIT) for _ in range(n_copies)])
        self._orders = np.zeros((n_copies, n_arms), np.int64)
        self._work = np.zeros((_N_ROWS, n_arms))

    def start(self, copies: Iterable[int], seeds: Sequence[int | None] | None = None) -> None:
        """Begin an episode in these copies. With no seed, a copy's tie-breaking goes on."""
        started = np.fromiter(copies, np.int64)
        if seeds is not None:
            for e in started.tolist():
                if (seed := seeds[e]) is not None:
                    self._keys[e] = operator.index(seed) % KEY_LIMIT
        self.stats.clear(started)
        _shuffle(started, self._keys, self._orders)

    def arms(self, actions: Any, active: Flags) -> Ints:
        """The arm in each copy's chosen slot. The action of a copy that is idle is ignored."""
        given = np.asarray(actions)
        if given.shape != active.shape:
            raise InputError(
                f"The actions have shape {given.shape}; give one per env, {active.shape}."
            )
        arms = np.zeros(len(active), np.int64)
        whole = given.dtype.kind in "iu"
        if not whole or not _look_up(self.listed, given.astype(np.int64), active, arms):
            for e in np.flatnonzero(active):
                slot = check_arm(given.item(e), self.slots, f"The action of env {e}")
                arms[e] = self.listed[e, slot]
        return arms

    def describe(self, graph: FeedbackGraph | None) -> Stats:
        """Rank the arms of the only copy, given its disclosed graph, and return the observation."""
        out = np.empty(self.space.shape, np.float32)
        indptr, indices = _NO_GRAPH if graph is None else graph.rows
        stats = self.stats
        left = self._horizon - stats.rounds.item(0)
        known = stats.table[0], self._orders[0], left, self._graph_holds
        _rank(*known, indptr, indices, self._work, self.listed[0], out)
        return out

    def describe_all(self, graphs: Bits | None) -> Stats:
        """Rank the arms of all copies, given their disclosed graphs as in the round observation."""
        n_copies, n_arms = self._orders.shape
        out = np.empty((n_copies, *self.space.shape), np.float32)
        left = self._horizon - self.stats.rounds
        if self.reads_graph:
            graphs = np.ascontiguousarray(graphs, np.int8)
            shown = left > 0 if self._informed else left < self._horizon
        else:
            graphs = np.zeros((n_copies, 0), np.int8)
            shown = np.zeros(n_copies, np.bool_)
        csr = np.zeros(n_arms + 1, np.int64), np.empty(graphs.shape[1], np.int32)
        known = self.stats.table, self._orders, left, self._graph_holds
        _rank_all(*known, graphs, shown, *csr, self._work, self.listed, out)
        return out


@kernel
def _shuffle(copies: Ints, keys: Ints, orders: Ints) -> None:
    """Advance these copies' keys, and draw their orders of the arms (Fisher and Yates)."""
    for e in copies:
        keys[e] = fold(keys[e], _TIE_KEY)
        for arm in range(orders.shape[1]):
            place = below(fold(keys[e], arm), arm + 1)
            orders[e, arm] = orders[e, place]
            orders[e, place] = arm


@kernel
def _look_up(listed: Ints, slots: Ints, active: Flags, arms: Ints) -> bool:
    """Write the arms in the chosen slots, and return whether all those slots exist."""
    for e in range(len(slots)):
        if active[e]:
            if not 0 <= slots[e] < listed.shape[1]:
                return False
            arms[e] = listed[e, slots[e]]
    return True


@kernel
def _rank_all(
    stats: Stats,
    orders: Ints,
    left: Ints,
    graph_holds: bool,
    graphs: Bits,
    shown: Flags,
    indptr: Ints,
    indices: Arms,
    work: Floats,
    listed: Ints,
    out: Stats,
) -> None:
    """Rank each copy. Its dense graph, if one is shown, is first put in CSR form."""
    n_arms = orders.shape[1]
    for e in range(len(orders)):
        rows = indptr[:0]
        if shown[e]:
            count = 0
            for u in range(n_arms):
                for v in range(n_arms):
                    indices[np.uint64(count)] = v
                    count += int(graphs[e, np.uint64(u * n_arms + v)] != 0)
                indptr[u + 1] = count
            rows = indptr[:]
        _rank(stats[e], orders[e], left[e], graph_holds, rows, indices, work, listed[e], out[e])


@kernel
def _rank(
    stats: Stats,
    order: Ints,
    left: int,
    graph_holds: bool,
    indptr: Ints,
    indices: Arms,
    work: Floats,
    listed: Ints,
    out: Stats,
) -> None:
    """Fill one copy's slots and its observation. An empty ``indptr`` stands for no graph."""
    n_arms = len(order)
    means = stats[:n_arms]
    deviations = stats[n_arms : 2 * n_arms]
    widths = stats[2 * n_arms : 3 * n_arms]
    logs = work[_LOGS]
    bonuses = work[_BONUSES]
    news = work[_NEWS]
    blind = work[_BLIND]
    left = max(left, 1)  # After the last round too.

    leader = order[0]
    for arm in order:
        if means[arm] < means[leader]:
            leader = arm
    for arm in range(n_arms):
        width = float(widths[arm])  # It is 1 / sqrt(n + 1).
        logs[arm] = math.log(1.0 + left * width * width)
        bonuses[arm] = float(deviations[arm]) * math.sqrt(logs[arm])
        news[arm] = 0.0
        blind[arm] = 0.0
    revealer = leader
    if len(indptr):
        revealer = _read_graph(means, order, leader, indptr, indices, work)
    _fill_slots(means, order, leader, revealer, work, listed)

    for slot in range(len(listed)):
        arm = listed[slot]
        gap = float(means[arm]) - float(means[leader])
        deviation = float(deviations[arm])
        first = PER_SLOT * slot
        promise = bonuses[arm] / (bonuses[arm] + gap)
        fade = min(1.0, (2.0 * promise) ** 2)
        out[first] = fade * promise
        out[first + 1] = fade * bonuses[arm] / (bonuses[arm] + bonuses[leader])
        out[first + 2] = fade * 3.0 * deviation
        out[first + 3] = fade * min(logs[arm] / 5.0, LOG_LIMIT)
        out[first + 4] = news[arm] / (news[arm] + gap + deviation)
        out[first + 5] = blind[arm]
    out[0] = out[1] = 0.0  # For the leader these would be constants.
    out[-3] = means[leader]
    out[-2] = min(math.log(left) / 5.0, LOG_LIMIT)
    out[-1] = graph_holds and len(indptr) > 0


@inlined
def _read_graph(
    means: Stats,
    order: Ints,
    leader: int,
    indptr: Ints,
    indices: Arms,
    work: Floats,
) -> int:
    """Write each arm's news and blindness, and return the best revealer besides the leader.

    Among arms with equal news, that is the one that reveals most others. If no arm reveals
    another, it is the leader.
    """
    worth = work[_WORTH]
    seen_by_leader = work[_SEEN_BY_LEADER]
    for v in range(len(order)):
        gap = float(means[v]) - float(means[leader])
        worth[v] = max(0.0, work[_BONUSES, v] - gap)
        seen_by_leader[v] = 0.0
    for edge in range(indptr[leader], indptr[leader + 1]):
        seen_by_leader[indices[edge]] = 1.0

    revealer = leader
    most = (0.0, 0)
    for u in order:
        news = 0.0
        others = 0
        has_loop = False
        for edge in range(indptr[u], indptr[u + 1]):
            v = indices[edge]
            if v == u:
                has_loop = True
                continue
            others += 1
            if u == leader or not seen_by_leader[v]:
                news += worth[v]
        work[_NEWS, u] = news
        work[_BLIND, u] = not has_loop or (u != leader and seen_by_leader[u] > 0)
        if u != leader and (news, others) > most:
            revealer = u
            most = (news, others)
    return revealer


@inlined
def _fill_slots(
    means: Stats,
    order: Ints,
    leader: int,
    revealer: int,
    work: Floats,
    listed: Ints,
) -> None:
    """List the leader, and then the arms of least score, by an insertion sort."""
    scores = work[_SCORES]  # By slot.
    listed[0] = leader
    filled = 1
    for arm in order:
        if arm == leader:
            continue
        bonus = 0.0 if work[_BLIND, arm] else work[_BONUSES, arm]
        score = float(means[arm]) - bonus - work[_NEWS, arm]
        if filled < len(listed):
            filled += 1
        elif score >= scores[filled - 1]:
            continue
        slot = filled - 1
        while slot > 1 and score < scores[slot - 1]:
            scores[slot] = scores[slot - 1]
            listed[slot] = listed[slot - 1]
            slot -= 1
        scores[slot] = score
        listed[slot] = arm

    has_slot = False
    for slot in range(filled):
        has_slot |= listed[slot] == revealer
    if not has_slot:
        listed[filled - 1] = revealer
    for slot in range(filled, len(listed)):
        listed[slot] = listed[filled - 1]
