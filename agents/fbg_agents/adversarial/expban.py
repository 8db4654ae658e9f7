"""ExpBan: a bandit algorithm over cliques, with an experts algorithm inside each."""

import math

import numpy as np

from fbg_agents.adversarial._planning import once_per_graph
from fbg_agents.adversarial.weights import uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Floats, Ints
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class ExpBan(Agent):
    r"""Exp3 picks a clique, and that clique's own Hedge picks the arm.

    The fixed graph is split into c cliques, in which every two arms reveal each other. Exp3 learns
    from the loss of the arm played, and the clique's Hedge from the losses of its members. Other
    side observations go unused. With one clique this is Hedge, and with single arms Exp3.

    The rule is checked against the paper, whose rate is :math:`\sqrt{c T \ln K}`.
    The partition is a greedy one, and the learning rates are our choice: the anytime ones of
    :class:`Exp3` and :class:`Hedge`, each Hedge counting its own rounds. A clique that is rarely
    picked learns slowly, so we claim no bound.

    References:
        Mannor and Shamir, From bandits to experts: on the value of side-observations, NIPS 2011.
    """

    needs = Needs(graph="before", fixed_graph=True, self_loops=True)
    about = About("none claimed; the paper has sqrt(c T ln K)", "K", "Mannor, Shamir 2011")
    unit_losses = True
    plans = True

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self._split(np.arange(problem.n_arms))

    def plan(self, graph: FeedbackGraph) -> None:
        self._split(_partition(graph))

    def _split(self, clique: Ints) -> None:
        """Start with these cliques. Hedge's arrays seat the members of each side by side."""
        sizes = np.bincount(clique)
        order = clique.argsort(kind="stable")
        K = len(clique)
        c = len(sizes)
        self.clique = clique
        self.seat = order.argsort()
        self.starts = np.append(0, sizes.cumsum())
        self.exp3_L = np.zeros(c)
        self.exp3_p = uniform(c)
        self.rounds = np.zeros(c, np.int64)
        self.hedge_L = np.zeros(K)
        self.hedge_p = 1 / sizes[clique[order]]
        self.p = 1 / (c * sizes[clique])

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        played = self.clique[feedback.arm]
        c = len(self.exp3_p)
        self.exp3_L[played] += feedback.own_loss / self.exp3_p[played]
        eta = math.sqrt(math.log(c) / (c * (feedback.t + 1)))
        exponential_weights(self.exp3_L, eta, self.exp3_p)

        for j, i in enumerate(feedback.arms):
            if self.clique[i] == played:
                self.hedge_L[self.seat[i]] += feedback.losses[j]
        self.rounds[played] += 1
        first = self.starts[played]
        end = self.starts[played + 1]
        eta = 2 * math.sqrt(math.log(end - first) / (self.rounds[played] + 1))
        exponential_weights(self.hedge_L[first:end], eta, self.hedge_p[first:end])

        for arm in range(len(self.p)):
            self.p[arm] = self.exp3_p[self.clique[arm]] * self.hedge_p[self.seat[arm]]

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, once the graph has been shown."""
        return self.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        return "no regret bound is claimed for it, as a rarely picked clique learns slowly"


@once_per_graph
def _partition(graph: FeedbackGraph) -> Ints:
    clique = np.empty(graph.n_arms, np.int64)
    for c, members in enumerate(invariants.clique_cover_number(graph, time_limit=0).witness):
        clique[list(members)] = c
    return clique
