"""AUER-N and UCB-SLG: optimism among the arms that are awake."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.extensions.setting_agent import REPLAN, SettingAgent
from fbg_agents.ops.choices import argmin
from fbg_agents.stochastic.ucb import UCBN
from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold
from fbg_gym.limits import check_table_size
from fbg_gym.records import Problem


class State(NamedTuple):
    counts: Floats  # Tables x arms.
    total: Floats
    table: Ints  # One number: the table of this round.
    used: Ints  # One number: the tables in use.
    prints: Ints  # For each table, a 63-bit fingerprint of its awake set.
    slots: Ints  # A hash table of table numbers, by fingerprint; -1 where free.
    everyone: Arms
    lower: Floats
    b: float


@kernel
def choose_pooled(state: State, t: int, graph: Rows, rng: Stream) -> int:
    awake = graph.indices if len(graph.indices) else state.everyone
    table, width = state.table[0], math.sqrt(state.b * math.log(t))
    for j, v in enumerate(awake):
        n = state.counts[table, v]
        state.lower[j] = state.total[table, v] / n - width * (1.0 / math.sqrt(n)) if n else -np.inf
    return int(awake[argmin(state.lower[: len(awake)], rng)])


@kernel
def choose_by_set(state: State, t: int, graph: Rows, rng: Stream) -> int:
    fingerprint = 0
    for v in graph.indices:
        fingerprint = fold(fingerprint, np.int64(v))  # type: ignore[arg-type]
    slot = _slot(state, fingerprint)
    if state.slots[slot] < 0:
        if state.used[0] == len(state.prints):
            return REPLAN
        state.slots[slot], state.prints[state.used[0]] = state.used[0], fingerprint
        state.used[0] += 1
    state.table[0] = state.slots[slot]
    return choose_pooled(state, t, graph, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    for j, v in enumerate(seen.arms):
        state.counts[state.table[0], v] += 1.0
        state.total[state.table[0], v] += seen.losses[j]


@kernel
def _slot(state: State, fingerprint: int) -> int:
    """The slot that holds this fingerprint's table, or the free one that should."""
    slot = fingerprint % len(state.slots)
    while state.slots[slot] >= 0 and state.prints[state.slots[slot]] != fingerprint:
        slot = (slot + 1) % len(state.slots)
    return slot


@kernel
def _refill_slots(state: State) -> None:
    for table in range(state.used[0]):
        state.slots[_slot(state, state.prints[table])] = table


class _AwakeOptimist(SettingAgent[State]):
    settings = ("standard", "sleeping")
    update_rule = staticmethod(update)
    _undrawn: str
    """Why no curve is given where arms sleep."""

    def __init__(self, *, b: float = 5.0) -> None:
        self.b = check_real("b", b, 0, above=True)

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        (counts, total), (table, used, prints) = np.zeros((2, 1, k)), np.zeros((3, 1), np.int64)
        slots, everyone = np.full(2, -1), np.arange(k, dtype=np.int32)
        return State(counts, total, table, used, prints, slots, everyone, np.zeros(k), self.b)

    def guarantee(self, instance: Instance) -> Bound | str:
        if instance.facts.setting == "sleeping":
            return self._undrawn
        if self.b < 2 or not instance.facts.independent_graphs:
            return "with every arm awake, its bound needs b >= 2 and graphs independent of losses"
        plain = UCBN().guarantee(instance)  # Its width is that of b = 2.
        assert isinstance(plain, Bound)
        return Bound(plain.formula, plain.kind, lambda t: self.b / 2 * plain.curve(t))


class AUERN(_AwakeOptimist):
    r"""UCB-N among the arms that are awake, for awake sets that do not depend on the losses.

    Plays the awake arm with the least :math:`m(i) - \sqrt{b \ln t / n(i)}`, where n(i) and m(i) are
    the number and the mean of its observations. It never reads the graph. On i.i.d. losses, its
    sleeping regret is :math:`O(\ln T)`, with a factor set by the gaps and by clique covers.

    Unobserved arms come first, and ties are random. With every arm awake and b = 2 it is UCB-N.
    The name, the rule and the default b are recalled, not checked against the paper.

    Args:
        b: Scales the squared width.

    References:
        Cortes, DeSalvo, Gentile, Mohri and Yang, Online learning with sleeping experts and feedback
        graphs, ICML 2019.
    """

    assumes = STOCHASTIC
    about = About("O(ln T) sleeping regret", "K", "Cortes et al. 2019")
    choose_rule = staticmethod(choose_pooled)
    _undrawn = "its sleeping regret is O(ln T), but we do not have the paper's factor for a curve"


class UCBSLG(_AwakeOptimist):
    r"""AUER-N with separate statistics for each awake set, which may then depend on the losses.

    A round reads and updates only the table of its own awake set. For b >= 2 and a fixed graph on
    each set, generalised sleeping regret is at most the sum over the sets of UCB-N's bound, with
    that set's gaps and 4b in place of 8; this is our own derivation. The name, the rule and the
    default b are recalled, not checked against the paper.

    Tables are made on demand, at 16 K bytes each. Where awake sets rarely repeat, it learns little
    and its memory grows with T: use :class:`AUERN` there.

    Args:
        b: Scales the squared width.

    References:
        Cortes, DeSalvo, Gentile, Mohri and Yang, Online learning with sleeping experts and feedback
        graphs, ICML 2019.
    """

    assumes = Needs(iid=True, self_loops=True)
    about = About("O(ln T) for each awake set", "K", "Cortes et al. 2019")
    choose_rule = staticmethod(choose_by_set)
    _undrawn = "its O(ln T) bound is a sum over up to 2^K awake sets, which we do not compute"

    def replan(self) -> None:
        """Make room for twice as many tables."""
        old = self.state
        check_table_size("UCB-SLG's statistics, one table per awake set,", 4 * old.counts.size)
        self.state = old._replace(
            counts=np.concatenate([old.counts, np.zeros_like(old.counts)]),
            total=np.concatenate([old.total, np.zeros_like(old.total)]),
            prints=np.tile(old.prints, 2),
            slots=np.full(2 * len(old.slots), -1),
        )
        _refill_slots(self.state)
