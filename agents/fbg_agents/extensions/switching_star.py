"""The algorithm for switching costs on a star."""

import math

import numpy as np

from fbg_agents.adversarial.weights import check_rate, exploring_weights, uniform
from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_gym.arrays import Ints
from fbg_gym.errors import check_real
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class SwitchingStar(Agent):
    r"""Exponential weights in batches, which switch only to or from an arm that reveals all.

    Call that arm r. Each batch draws an arm from

    .. math:: p = (1 - 1/\tau) \, \mathrm{softmax}(-\eta L) + (1/\tau) \, 1_r

    and plays it for :math:`\max(1, \lfloor \tau p(r) \rfloor)` rounds; but if neither that arm nor
    the last batch's is r, it stays with the last one. A batch on r adds each arm's losses, divided
    by p(r), to L. Against oblivious losses, regret is at most
    :math:`\ln K / \eta + \eta T \tau + T / \tau`, with about :math:`2 T / \tau` switches. So with
    their cost it has order :math:`T^{2/3}`, and depends on K only through :math:`\ln K`.

    The rule is recalled, not checked against the paper. The tuning is our own:
    :math:`\tau = ((1 + 2c) / 3)^{2/3} T^{1/3}`, at least 1, for the switching cost c, and
    :math:`\eta = \sqrt{\ln K / (T \tau)}`. If several arms reveal all, r is a random one.

    Args:
        tau: A longest batch of your own.
        eta: A learning rate of your own.

    References:
        Arora, Marinov and Mohri, Bandits with feedback graphs and switching costs, NeurIPS 2019.
    """

    needs = Needs(graph="before", fixed_graph=True, horizon=True)
    assumes = Needs(oblivious=True)
    settings = ("standard", "switching")
    about = About("O(sqrt(ln K) T^(2/3)) with switches", "K", "Arora et al. 2019")
    unit_losses = True
    plans = True

    def __init__(self, *, tau: float | None = None, eta: float | None = None) -> None:
        self.tau = None if tau is None else check_real("tau", tau, 1, 2**53)
        self.eta = check_rate(eta)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.only_r = np.zeros(K)
        self.tau_t, self.eta_t = self._tuning(problem)
        self.r = 0
        self.held = 0
        self.rounds_left = 0

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        self.r = self.held = int(self.rng.choice(_centres(graph)))  # Any arm can come first.
        self.only_r[:] = np.arange(graph.n_arms) == self.r

    def choose(self, context: Context) -> int:
        if self.rounds_left == 0:
            exploring_weights(self.L, self.eta_t, 1 / self.tau_t, self.only_r, self.p)
            arm = draw(self.p, self.stream)
            if arm == self.r or self.held == self.r:
                self.held = arm
            self.rounds_left = max(1, int(self.tau_t * self.p[self.r]))
        return self.held

    def update(self, feedback: Feedback) -> None:
        self.rounds_left = max(0, self.rounds_left - 1)
        if feedback.arm == self.r:
            for j, i in enumerate(feedback.arms):
                self.L[i] += feedback.losses[j] / self.p[self.r]

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        return None if len(_centres(graph)) else "it needs an arm that reveals every arm"

    def guarantee(self, instance: Instance) -> Bound | str:
        (tau, eta) = self._tuning(instance.facts)
        cost = instance.facts.switching_cost
        start = math.log(instance.n_arms) / eta
        slope = eta * tau + (1 + 2 * cost) / tau
        return Bound("ln K/η + η τ t + (1 + 2c) t/τ", "rate only", lambda t: start + slope * t)

    def _tuning(self, problem: Problem) -> tuple[float, float]:
        """Tau and eta."""
        k, horizon = problem.n_arms, problem.horizon or 1
        tuned = ((1 + 2 * problem.switching_cost) / 3) ** (2 / 3) * horizon ** (1 / 3)
        tau = self.tau or float(np.clip(tuned, 1, horizon))
        return tau, self.eta or math.sqrt(math.log(max(k, 2)) / (horizon * tau))


def _centres(graph: FeedbackGraph) -> Ints:
    return np.flatnonzero(np.diff(graph.rows.indptr) == graph.n_arms)
