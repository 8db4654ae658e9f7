"""Elimination in which a linear program plans each phase's plays."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.lower_bounds import d_star
from fbg_agents.ops.covering import cheapest_cover, unrevealed
from fbg_agents.stochastic.averages import Averages
from fbg_agents.stochastic.elimination import PlayQueue, Survivors
from fbg_agents.stochastic.options import at_least, check_delta, check_factor, tied_best
from fbg_gym.arrays import Ints
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class PhasedLPElimination(Agent):
    r"""Elimination that buys each phase's observations where they seem cheapest.

    Phase s = 1, 2, ... has :math:`e = 2^{-s}`. A play of a surviving arm is priced at e, and one of
    an eliminated arm at its estimated gap when it left. A linear program finds the cheapest plays
    that bring every survivor to :math:`\lceil 4 c L / e^2 \rceil` observations, where
    :math:`L = \ln(2 K T / \delta)`. They are rounded up and made round-robin, in random order. Arms
    whose mean is then more than 2e above the least survivor's leave. The last is played to the end.

    On i.i.d. losses and a fixed graph, directed or not, with probability :math:`1 - \delta` the
    best arm survives, and no gap above 3e outlasts a phase. With a unique best arm, pseudo-regret
    is :math:`O((d^* L + K) \log(2 / \Delta_{\min}))`; see :func:`fbg_agents.lower_bounds.d_star`.
    It also plays without self-loops, if every arm is revealed.

    Rule and bound are our own, and unpublished. They follow the idea of Marinov, Mohri and Zimmert,
    but this is not their algorithm, and we do not claim its limit of order c* ln T.

    Args:
        c: An estimate's radius is :math:`\sqrt{c L / n}`. The proof needs 1/2; a smaller value
            shortens every phase, and has no guarantee.
        delta: The probability that some estimate is too far off; 1 / T by default.

    Attributes:
        phase: The last phase begun, s.

    References:
        Marinov, Mohri and Zimmert, Stochastic online learning with feedback graphs: finite-time
        and asymptotic optimality, NeurIPS 2022.
    """

    needs = Needs(graph="before", fixed_graph=True, horizon=True)
    assumes = STOCHASTIC
    about = About("O((d* ln T + K) log(1/gap))", "d; one LP a phase", "ours, after Marinov et al.")

    def __init__(self, *, c: float = 0.5, delta: float | None = None) -> None:
        self.c = check_factor("c", c)
        self.delta = check_delta(delta)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        assert problem.horizon is not None
        k = problem.n_arms
        self.observed = Averages(k)
        self.A = Survivors(k)
        self.queue = PlayQueue(k)
        self.phase = 0
        self.price = np.zeros(k)
        self.L = self._log(k, problem.horizon)
        self.leader = 0  # The best-looking survivor at the last phase's end.

    def needs_replan(self, context: Context) -> bool:
        return self.queue.size == 0 and self.A.size > 1

    def replan(self, context: Context) -> None:
        assert context.graph is not None
        check_playable(self, context.graph)
        while self.needs_replan(context):
            self.begin_phase(context.graph)
            if self.queue.size == 0:  # Earlier observations already meet this phase's needs.
                self.end_phase()

    def begin_phase(self, graph: FeedbackGraph) -> None:
        """Solve for the phase's plays."""
        self.phase += 1
        e = 0.5**self.phase
        alive = self.A.alive
        self.price[alive] = e
        wanted = max(1, math.ceil(4 * self.c * self.L / e**2 - 1e-9))
        need = np.where(alive, wanted - self.observed.counts, 0.0)
        plays = cheapest_cover(graph.to_scipy(), self.price, need, self.rng)
        self.queue.quota[:] = np.ceil(plays - 1e-9)
        self.queue.begin_in_order(self.rng.permutation(np.flatnonzero(self.queue.quota)))

    def choose(self, context: Context) -> int:
        return self.queue.whose_turn() if self.queue.size else self.leader

    def update(self, feedback: Feedback) -> None:
        if self.queue.size:
            self.observed.observe_round(feedback)
            if self.queue.end_turn():
                self.end_phase()

    def end_phase(self) -> None:
        """Drop the arms whose mean is more than 2e above the least, and price them at that gap."""
        e = 0.5**self.phase
        m = self.observed.means
        alive = self.A.alive
        for v in range(len(m)):
            if alive[v] and m[v] < m[self.leader]:
                self.leader = v
        for v in range(len(m)):
            if alive[v] and m[v] - m[self.leader] > 2 * e:
                self.price[v] = m[v] - m[self.leader]
                self.A.remove(v)

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.flatnonzero(self.A.alive)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("c", self.c, 0.5) or tied_best(Instance(game))

    def run_notes(self) -> list[str]:
        return self.A.notes(first_phase=self.phase == 1 and self.queue.size > 0)

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := tied_best(instance):
            return f"it needs {unmet}"
        assert instance.means is not None
        gaps, k = instance.gaps, instance.n_arms
        log = 2 * self.c * self._log(k, instance.horizon)
        per_phase = d_star(instance.graph, instance.means) * log + k
        level = per_phase * math.log2(2 / gaps[gaps > 0].min(initial=1.0))
        return level_bound("(d* L + K) log2(2/gap)", "rate only", level)

    def _log(self, n_arms: int, horizon: int) -> float:
        return math.log(2 * n_arms * horizon) - math.log(self.delta or 1 / horizon)
