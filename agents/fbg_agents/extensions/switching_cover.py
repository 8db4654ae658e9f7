"""An algorithm for switching costs on any observable graph."""

import functools
import math

import numpy as np

from fbg_agents.adversarial.dominating import DominatingSet
from fbg_agents.adversarial.weights import LARGEST, uniform
from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import coin, draw, draw_below, new_stream
from fbg_agents.ops.covering import unrevealed
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Ints
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class SwitchingCover(Agent):
    r"""Holds one arm, and switches only to explore through a dominating set.

    Let D be a greedy set of m arms that between them reveal every arm, and give each arm one owner
    in D. With probability b, a round plays a uniform member of D, and adds m / b times the loss of
    each arm that it owns to L. Any other round plays the arm held, drawn from
    :math:`\mathrm{softmax}(-\eta L)` after the last exploration. With the switching cost c,

    .. math:: b = \min(1, (m \ln K / (2 (1 + 2c)^2 T))^{1/3}), \quad
        \eta = \sqrt{2 b \ln K / (m T)}.

    L moves only in exploring, so the arm held has the law of exponential weights, and each
    exploration causes at most two switches. Against oblivious losses, regret with the switches is
    then at most :math:`\ln K / \eta + \eta T m / (2b) + (1 + 2c) b T + c`, which for b < 1 is
    :math:`3 ((1 + 2c) m \ln K / 2)^{1/3} T^{2/3} + c`. Self-loops are not needed.

    Rule and bound are our own. They have the rate that the paper below proves for general graphs,
    but this is not its algorithm. Each run breaks the ties in building D at random.

    References:
        Arora, Marinov and Mohri, Bandits with feedback graphs and switching costs, NeurIPS 2019.
    """

    needs = Needs(graph="before", fixed_graph=True, horizon=True)
    assumes = Needs(oblivious=True)
    settings = ("standard", "switching")
    about = About("3 ((1 + 2c) gamma ln K / 2)^(1/3) T^(2/3)", "1, or K on exploring", "our own")
    unit_losses = True
    plans = True

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.D = np.arange(K)
        self.owner = np.arange(K)
        self.b = 1.0
        self.eta = 1.0
        self.exploring = True
        self.held = 0

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        usual = _usual_cover(graph)
        order = self.rng.permutation(graph.n_arms).argsort()
        self.D = min(_cover(graph, order), usual, key=len)
        for member in self.D.tolist():
            self.owner[graph.reveals(member)] = member
        self.b, self.eta = _tuning(self.problem, len(usual))

    def choose(self, context: Context) -> int:
        explored = self.exploring
        self.exploring = coin(self.b, self.stream)
        if self.exploring:
            return int(self.D[draw_below(len(self.D), self.stream)])
        if explored:
            exponential_weights(self.L, self.eta, self.p)
            self.held = draw(self.p, self.stream)
        return self.held

    def update(self, feedback: Feedback) -> None:
        if self.exploring:
            for j, i in enumerate(feedback.arms):
                if self.owner[i] == feedback.arm:
                    self.L[i] += feedback.losses[j] * len(self.D) / self.b

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return unrevealed(graph)

    def guarantee(self, instance: Instance) -> Bound | str:
        assert instance.graph is not None
        m = len(_usual_cover(instance.graph))
        cost = instance.facts.switching_cost
        b, eta = _tuning(instance.facts, m)
        start = math.log(instance.n_arms) / eta + cost
        slope = eta * m / (2 * b) + (1 + 2 * cost) * b
        formula = "ln K/η + η m t/(2b) + (1 + 2c) b t + c"
        return Bound(formula, "finite-time", lambda t: start + slope * t)


def _tuning(problem: Problem, m: int) -> tuple[float, float]:
    log = math.log(max(problem.n_arms, 2))
    horizon = problem.horizon or 1
    cost = min(problem.switching_cost, LARGEST)
    b = min(1.0, (m * log / (2 * horizon)) ** (1 / 3) / (1 + 2 * cost) ** (2 / 3))
    return b, math.sqrt(2 * b * log / (m * horizon))


def _cover(graph: FeedbackGraph, order: Ints) -> Ints:
    """The greedy set of arms that reveal all, with ties going to the earliest in ``order``."""
    cover = DominatingSet(order)
    cover.find(graph, False)
    return order[cover.taken[order]]


@functools.lru_cache(maxsize=4)
def _usual_cover(graph: FeedbackGraph) -> Ints:
    return _cover(graph, np.arange(graph.n_arms))
