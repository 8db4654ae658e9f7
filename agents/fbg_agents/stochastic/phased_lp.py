"""Elimination in which a linear program plans each phase's plays."""

import math
from collections import deque

import numpy as np

from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.lower_bounds import d_star
from fbg_agents.ops.covering import cheapest_cover, unrevealed
from fbg_agents.stochastic.elimination import idle_notes
from fbg_gym.arrays import Ints
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem


class PhasedLPElimination(Agent):
    r"""Elimination that buys each phase's observations where they seem cheapest.

    Phase s = 1, 2, ... has :math:`e = 2^{-s}`. A play of a surviving arm is priced at e, and one of
    an eliminated arm at its estimated gap when it left. A linear program finds the cheapest plays
    that bring every survivor to :math:`\lceil 2 L / e^2 \rceil` observations, where
    :math:`L = \ln(2 K T / \delta)`. They are rounded up and made round-robin, in random order. Arms
    whose mean is then more than 2e above the least survivor's leave. The last is played to the end.

    On i.i.d. losses and a fixed graph, directed or not, with probability :math:`1 - \delta` the
    best arm survives, and no gap above 3e outlasts a phase. With a unique best arm, pseudo-regret
    is :math:`O((d^* L + K) \log(2 / \Delta_{\min}))`; see :func:`fbg_agents.lower_bounds.d_star`.
    It also plays without self-loops, if every arm is revealed.

    Rule and bound are our own, and unpublished. They follow the idea of Marinov, Mohri and Zimmert,
    but this is not their algorithm, and we do not claim its limit of order c* ln T.

    Args:
        delta: The probability that some estimate is too far off; 1 / T by default.

    Attributes:
        survivors: The arms that have not been eliminated.
        phase: The last phase begun, s.

    References:
        Marinov, Mohri and Zimmert, Stochastic online learning with feedback graphs: finite-time
        and asymptotic optimality, NeurIPS 2022.
    """

    needs = Needs(graph="before", fixed_graph=True, horizon=True)
    assumes = STOCHASTIC
    about = About("O((d* ln T + K) log(1/gap))", "d; one LP a phase", "ours, after Marinov et al.")

    def __init__(self, *, delta: float | None = None) -> None:
        self.delta = None if delta is None else check_real("delta", delta, 0, 1, above=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        for unmet in self.needs.unmet(problem)[:1]:
            raise InputError(f"{type(self).__name__} needs {unmet}.")
        super().reset(problem, rng)
        self.survivors: Ints = np.arange(problem.n_arms)
        self.phase = 0
        self._counts, self._total, self._cost = np.zeros((3, problem.n_arms))
        self._turns: deque[tuple[int, int]] = deque()  # An arm, and the plays that it is owed.

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def choose(self, context: Context) -> int:
        while not self._turns:
            if len(self.survivors) == 1:
                return int(self.survivors[0])
            self._begin_phase(context.graph)
            if not self._turns:  # Earlier observations already meet this phase's needs.
                self._end_phase()
        return self._turns[0][0]

    def update(self, feedback: Feedback) -> None:
        if not self._turns:
            return
        self._counts[feedback.arms] += 1
        self._total[feedback.arms] += feedback.losses
        arm, owed = self._turns.popleft()
        if owed > 1:
            self._turns.append((arm, owed - 1))
        elif not self._turns:
            self._end_phase()

    def _begin_phase(self, graph: FeedbackGraph | None) -> None:
        k, horizon = self.problem.n_arms, self.problem.horizon
        assert horizon is not None
        if graph is None or graph.n_arms != k:
            raise InputError(f"{type(self).__name__} needs the graph on {k} arms, got {graph!r}.")
        check_playable(self, graph)
        self.phase += 1
        e, need = 0.5**self.phase, np.zeros(k)
        self._cost[self.survivors] = e
        wanted = math.ceil(2 * self._log(k, horizon) / e**2 - 1e-9)
        need[self.survivors] = wanted - self._counts[self.survivors]
        plays = np.ceil(cheapest_cover(graph.to_scipy(), self._cost, need, self.rng) - 1e-9)
        arms = self.rng.permutation(np.flatnonzero(plays > 0)).tolist()
        self._turns.extend((arm, int(plays[arm])) for arm in arms)

    def _end_phase(self) -> None:
        mean = self._total[self.survivors] / self._counts[self.survivors]
        excess = mean - mean.min()
        leaves = excess > 2 * 0.5**self.phase
        self._cost[self.survivors[leaves]] = excess[leaves]
        self.survivors = self.survivors[~leaves]

    def _log(self, n_arms: int, horizon: int) -> float:
        return math.log(2 * n_arms * horizon) - math.log(self.delta or 1 / horizon)

    def run_notes(self) -> list[str]:
        return idle_notes(len(self.survivors), self.problem.n_arms)

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps, k = instance.gaps, instance.n_arms
        if np.count_nonzero(gaps) < k - 1:
            return "it needs a unique best arm"
        assert instance.means is not None
        per_phase = d_star(instance.graph, instance.means) * self._log(k, instance.horizon) + k
        level = per_phase * math.log2(2 / gaps[gaps > 0].min(initial=1.0))
        return level_bound("(d* L + K) log2(2/gap)", "rate only", level)
