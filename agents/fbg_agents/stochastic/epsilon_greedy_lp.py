"""Epsilon-greedy play that explores where a linear program says."""

from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key
from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops.choices import argmin, draw
from fbg_agents.ops.covering import exploration_weights, unrevealed
from fbg_agents.stochastic.averages import Averages, no_averages, observe_revealed
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import unit
from fbg_gym.records import Problem


class State(NamedTuple):
    observed: Averages
    explore: Floats  # z / Z.
    rate: float  # c Z / d^2: round t explores with probability rate / t.


def new_state(z: Floats, c: float, d: float) -> State:
    """The state before round 1, given the solution ``z`` of the exploration program."""
    return State(no_averages(len(z)), z / z.sum(), float(c * z.sum() / d / d))


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    if unit(next_key(rng)) < state.rate / t:
        return draw(state.explore, rng)
    return argmin(state.observed.mean, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    observe_revealed(state.observed, seen)


class EpsilonGreedyLP(CompiledAgent[State]):
    r"""Greedy play, with ever rarer exploration of a fractional dominating set.

    Let z minimise :math:`Z = \sum_u z(u)`, such that the arms that reveal any one arm weigh 1 or
    more. With probability :math:`\min(1, c Z / (d^2 t))`, round t draws an arm from z / Z.
    Otherwise it plays the arm whose observed losses have the least mean.

    On i.i.d. losses and a fixed graph, directed or not, pseudo-regret is at most
    :math:`(c / d^2) \ln T \sum_u \Delta_u z(u) + O(K)`. The last term can be huge. The bound asks
    that d be below the least positive gap, and that some a > 1 have
    :math:`c > \max(4 a, 2 a d^2 (8 a - 2) / (3 (a - 1)^2))`. Rule and bound are checked against
    the paper, which speaks of rewards.

    Unobserved arms count as best, and ties are random. Arms that reveal the same set trade their
    weights at random in each run. It also plays without self-loops, if every arm is revealed.

    Args:
        c: Scales exploration. The default meets the condition for every d up to 0.2.
        d: A guess, from below, at the least positive gap. Both defaults are from the paper's
            experiments.

    References:
        Buccapatnam, Liu, Eryilmaz and Shroff, Reward maximization under uncertainty: leveraging
        side-observations on networks, JMLR 18, 2018; first in Buccapatnam, Eryilmaz and Shroff,
        SIGMETRICS 2014.
    """

    needs = Needs(graph="before", fixed_graph=True)
    assumes = STOCHASTIC
    about = About("sum of gap z c ln T / d^2, + O(K)", "K; one LP", "Buccapatnam et al. 2018")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)
    plans = True

    def __init__(self, *, c: float = 5.0, d: float = 0.2) -> None:
        self.c, self.d = check_real("c", c, 0, above=True), check_real("d", d, 0, 1, above=True)

    def suited_to(self, problem: Problem) -> Agent:
        from fbg_agents.extensions.base_arms import BaseArmEpsilonGreedyLP

        return self if problem.base_arms is None else BaseArmEpsilonGreedyLP(self.c, self.d)

    def initial_state(self, problem: Problem) -> State:
        return new_state(np.ones(problem.n_arms), self.c, self.d)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        z = exploration_weights(graph.to_scipy(), self.rng)
        self.state = new_state(z, self.c, self.d)._replace(observed=self.state.observed)

    def run_notes(self) -> list[str]:
        if self.problem.n_arms > 1 and self.state.rate >= (self.problem.horizon or np.inf):
            return ["only explored, as c Z / d^2 is past the horizon; lower c or raise d"]
        return []

    def guarantee(self, instance: Instance) -> Bound | str:
        gaps, c, d = instance.gaps, self.c, self.d
        assert instance.graph is not None
        least = gaps[gaps > 0].min(initial=np.inf)
        if d >= least:
            return f"it needs d below the least positive gap, {least:.3g}, but d is {d:g}"
        a = c / 4  # The second term of the condition falls as a grows, so this a is the best.
        if a <= 1 or c <= 2 * a * d**2 * (8 * a - 2) / (3 * (a - 1) ** 2):
            return f"it needs a larger c than {c:g} when d is {d:g}"
        slope = c / d**2 * gaps @ exploration_weights(instance.graph.to_scipy())
        return Bound("ln t, LP exploration", "rate only", lambda t: slope * np.log(t))
