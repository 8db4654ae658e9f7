"""UCB-LP: elimination in phases, exploring through a fractional dominating set while it pays."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops.choices import argmin
from fbg_agents.ops.covering import exploration_weights
from fbg_agents.stochastic.averages import Averages, no_averages, observe_revealed
from fbg_agents.stochastic.elimination import (
    Rota,
    begin,
    eliminate,
    end_turn,
    idle_notes,
    new_rota,
    whose_turn,
)
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    observed: Averages
    z: Floats
    z_total: float
    logs: Floats  # L of each phase.
    quotas: Ints  # q of each phase.
    phase: Ints  # One number: k.
    alive: Flags  # B.
    left: Ints  # One number: |B|.
    rota: Rota
    score: Floats  # Room for the values whose least is played.


def new_state(z: Floats, horizon: int) -> State:
    """The state before round 1, given the solution ``z`` of the exploration program."""
    k, last = len(z), math.floor(math.log2(horizon / math.e) / 2)
    squares = 0.25 ** np.arange(last + 1)
    logs = np.log(horizon * squares)
    quotas = np.diff(np.ceil(2 * logs / squares - 1e-9).astype(np.int64), prepend=0)
    progress = np.array([0]), np.ones(k, np.bool_), np.array([k]), new_rota(k)
    return State(no_averages(k), z, float(z.sum()), logs, quotas, *progress, np.zeros(k))


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    if state.left[0] == 1 or state.phase[0] == len(state.quotas):
        for v in range(len(state.score)):
            state.score[v] = state.observed.mean[v] if state.alive[v] else np.inf
        return argmin(state.score, rng)
    if state.rota.size[0] == 0:
        _set_quotas(state, graph)
        begin(state.rota, rng)
    return whose_turn(state.rota)


@kernel
def _set_quotas(state: State, graph: Rows) -> None:
    q, gap = state.quotas[state.phase[0]], 0.5 ** state.phase[0]
    by_program = state.z_total <= 2.0 * state.left[0] * gap + 1e-9
    for u in range(len(state.z)):
        if by_program:
            for at in range(graph.indptr[u], graph.indptr[u + 1]):
                if state.alive[graph.indices[at]]:
                    state.rota.quota[u] = math.ceil(state.z[u] * q - 1e-9)
        elif state.alive[u]:
            state.rota.quota[u] = q


@kernel
def end_round(state: State) -> None:
    """Count a play whose observations are in ``state.observed``; a phase's last one drops arms."""
    if end_turn(state.rota):
        counts, mean = state.observed.counts, state.observed.mean
        state.left[0] = eliminate(state.alive, counts, mean, state.logs[state.phase[0]])
        state.phase[0] += 1


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    observe_revealed(state.observed, seen)
    end_round(state)


class UCBLP(CompiledAgent[State]):
    r"""Elimination in phases, which observes the survivors through a fractional dominating set.

    Let z and Z be as in :class:`EpsilonGreedyLP`, and B the surviving arms. Phase
    :math:`k = 0, \dots, \lfloor \log_2(T / e) / 2 \rfloor` has :math:`D = 2^{-k}` and
    :math:`L = \ln(T D^2)`, and aims at :math:`\lceil 2 L / D^2 \rceil` observations of each
    survivor, q more than the phase before. If :math:`Z \le 2 |B| D`, it plays z(u) q times each
    arm u that reveals a survivor, even if u is eliminated. Otherwise it plays each survivor q
    times. It then drops the arms whose interval :math:`m \pm \sqrt{L / (2 n)}` lies wholly above
    another survivor's, where n and m are the number and the mean of an arm's observations.

    On i.i.d. losses and a fixed graph, directed or not, pseudo-regret is
    :math:`O(Z \ln T) + O(K^2)` for constant gaps; :meth:`guarantee` gives the first term in full.
    Rule and bound are checked against the paper, which speaks of rewards.

    These details are ours. z(u) q is rounded up, and a phase is played round-robin in random
    order. After the last phase, or if T < 3, it plays the survivor with the least mean. Arms that
    reveal the same set trade their weights at random in each run.

    References:
        Buccapatnam, Liu, Eryilmaz and Shroff, Reward maximization under uncertainty: leveraging
        side-observations on networks, JMLR 18, 2018; first in Buccapatnam, Eryilmaz and Shroff,
        SIGMETRICS 2014.
    """

    needs = Needs(graph="before", fixed_graph=True, self_loops=True, horizon=True)
    assumes = STOCHASTIC
    about = About("O(fractional gamma ln T) + O(K^2)", "K; one LP", "Buccapatnam et al. 2018")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)
    plans = True

    def suited_to(self, problem: Problem) -> Agent:
        from fbg_agents.extensions.base_arms import BaseArmUCBLP

        return self if problem.base_arms is None else BaseArmUCBLP()

    def initial_state(self, problem: Problem) -> State:
        assert problem.horizon is not None
        return new_state(np.ones(problem.n_arms), problem.horizon)

    def plan(self, graph: FeedbackGraph) -> None:
        z = exploration_weights(graph.to_scipy(), self.rng)
        self.state = self.state._replace(z=z, z_total=float(z.sum()))

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.flatnonzero(self.state.alive)

    def run_notes(self) -> list[str]:
        if self.state.phase[0] == len(self.state.quotas):  # It went on to play greedily.
            return []
        return idle_notes(len(self.survivors), self.problem.n_arms)

    def guarantee(self, instance: Instance) -> Bound | str:
        assert instance.graph is not None
        level = _leading_term(instance.graph, instance.gaps, instance.horizon)
        return level_bound("ln T, LP elimination", "rate only", level)


def _leading_term(graph: FeedbackGraph, gaps: Floats, horizon: int) -> float:
    """The paper's bound less its O(K^2). Logarithms count as at least 1, as in the phases."""
    z, worse = exploration_weights(graph.to_scipy()), gaps > 0
    least_seen = np.minimum.reduceat(gaps[graph.rows.indices], graph.rows.indptr[:-1])
    gap = gaps[worse]
    exits = np.floor(np.log2(2 / gap)) + 1  # The first phase k with 2^-k < gap / 2.
    switch = 0  # The first phase in which the program no longer pays.
    while z.sum() <= 2.0 ** (1 - switch) * np.sum(exits > switch):
        switch += 1
    early = exits <= switch
    scale = np.where(early, np.maximum(2.0 ** (2 - switch), least_seen[worse]), gap)
    plays = 32 * np.log(np.maximum(horizon * scale**2, math.e)) / scale**2
    return float(np.sum(gap * np.where(early, z[worse], 1.0) * plays))
