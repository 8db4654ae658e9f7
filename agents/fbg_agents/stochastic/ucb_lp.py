"""UCB-LP: elimination in phases, exploring through a fractional dominating set while it pays."""

import math

import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops.covering import exploration_weights
from fbg_agents.stochastic.elimination import PlayQueue, Survivors
from fbg_agents.stochastic.lp_policy import LPPolicy
from fbg_agents.stochastic.options import at_least, check_factor
from fbg_gym.arrays import Floats, Ints
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class UCBLP(LPPolicy):
    r"""Elimination in phases, which observes the survivors through a fractional dominating set.

    Let z and Z be as in :class:`EpsilonGreedyLP`, and B the surviving arms. Phase
    :math:`k = 0, \dots, \lfloor \log_2(T / e) / 2 \rfloor` has :math:`D = 2^{-k}` and
    :math:`L = \ln(T D^2)`, and aims at :math:`\lceil 4 c L / D^2 \rceil` observations of each
    survivor, q more than the phase before. If :math:`Z \le 2 |B| D`, it plays z(u) q times each
    arm u that reveals a survivor, even if u is eliminated. Otherwise it plays each survivor q
    times. It then drops the arms whose interval :math:`m \pm \sqrt{c L / n}` lies wholly above
    another survivor's, where n and m are the number and the mean of an arm's observations.

    On i.i.d. losses and a fixed graph, directed or not, pseudo-regret is
    :math:`O(Z \ln T) + O(K^2)` for constant gaps; :meth:`guarantee` gives the first term in full.
    Rule and bound are checked against the paper, which speaks of rewards.

    These details are ours. z(u) q is rounded up, and a phase is played round-robin in random
    order. After the last phase, or if T < 3, it plays the survivor with the least mean. Arms that
    reveal the same set trade their weights at random in each run.

    Args:
        c: Scales the squared radius, and with it each phase. The paper's rule has 1/2. A smaller
            value often does better, and has no guarantee; a larger one scales the bound (derived).

    References:
        Buccapatnam, Liu, Eryilmaz and Shroff, Reward maximization under uncertainty: leveraging
        side-observations on networks, JMLR 18, 2018; first in Buccapatnam, Eryilmaz and Shroff,
        SIGMETRICS 2014.
    """

    needs = Needs(graph="before", fixed_graph=True, self_loops=True, horizon=True)
    about = About("O(fractional gamma ln T) + O(K^2)", "K; one LP", "Buccapatnam et al. 2018")

    def __init__(self, *, c: float = 0.5) -> None:
        self.c = check_factor("c", c)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        assert problem.horizon is not None
        T = problem.horizon
        self.D = 0.5 ** np.arange(math.floor(math.log2(T / math.e) / 2) + 1)  # Of each phase.
        self.L = np.log(T * self.D**2)
        aims = np.ceil(4 * self.c * self.L / self.D**2 - 1e-9)
        self.q = np.diff(aims, prepend=0).clip(1, 1e18).astype(np.int64)
        self.k = 0
        self.B = Survivors(problem.n_arms)
        self.queue = PlayQueue(problem.n_arms)

    def choose(self, context: Context) -> int:
        if self.B.size == 1 or self.k == len(self.q):
            return self.B.argmin(self.observed.means, self.stream)
        if self.queue.size == 0:
            self.begin_phase()
        return self.queue.whose_turn()

    def begin_phase(self) -> None:
        """Decide how often this phase plays each arm."""
        q = self.q[self.k]
        alive = self.B.alive
        (starts, informed) = self.informs
        by_program = 2 * self.B.size * self.D[self.k] + 1e-9 >= self.Z
        for u in range(len(self.z)):
            if by_program:
                for v in informed[starts[u] : starts[u + 1]]:
                    if alive[v]:
                        self.queue.quota[u] = math.ceil(self.z[u] * q - 1e-9)
            elif alive[u]:
                self.queue.quota[u] = q
        self.queue.begin(self.stream)

    def update(self, feedback: Feedback) -> None:
        self.observed.observe_round(feedback)
        if self.queue.end_turn():
            self.B.eliminate(self.observed.counts, self.observed.means, self.c * self.L[self.k])
            self.k += 1

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.flatnonzero(self.B.alive)

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("c", self.c, 0.5)

    def run_notes(self) -> list[str]:
        if self.k == len(self.q):  # It went on to play greedily.
            return []
        return self.B.notes(first_phase=self.k == 0)

    def guarantee(self, instance: Instance) -> Bound | str:
        assert instance.graph is not None
        level = 2 * self.c * _leading_term(instance.graph, instance.gaps, instance.horizon)
        return level_bound("ln T, LP elimination", "rate only", level)


def _leading_term(graph: FeedbackGraph, gaps: Floats, horizon: int) -> float:
    """The paper's bound less its O(K^2). Logarithms count as at least 1, as in the phases."""
    z = exploration_weights(graph.to_scipy())
    worse = gaps > 0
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
