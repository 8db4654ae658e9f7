"""Hedge: exponential weights with full information."""

import math

import numpy as np

from fbg_agents.adversarial.weights import check_tuning, fixed_rate_bound, uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class Hedge(Agent):
    r"""Exponential weights on the true losses: the full-information baseline.

    Draws arm i with probability proportional to :math:`e^{-\eta L(i)}`, where L(i) is its total
    loss so far. With the default :math:`\eta = \sqrt{8 \ln K / T}`, regret is at most
    :math:`\sqrt{T \ln K / 2}` (recalled, not checked against the paper). The anytime rate
    :math:`\eta_t = 2 \sqrt{\ln K / t}` gives :math:`\sqrt{T \ln K}` (our own derivation).

    Args:
        eta: A learning rate of your own.
        anytime: Use the rate that needs no horizon.

    References:
        Freund and Schapire, A decision-theoretic generalization of on-line learning and an
        application to boosting, JCSS, 1997.
    """

    needs = Needs(full_information=True)
    about = About("sqrt(T ln K / 2)", "K", "Freund, Schapire 1997")
    unit_losses = True

    def __init__(self, *, eta: float | None = None, anytime: bool = False) -> None:
        self.eta = check_tuning(eta, anytime)
        self.anytime = anytime

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.rate, self.decays = self._tuning(problem)

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.L[i] += feedback.losses[j]
        eta = self.rate / math.sqrt(feedback.t + 1) if self.decays else self.rate
        exponential_weights(self.L, eta, self.p)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        (eta, decays) = self._tuning(instance.facts)
        if decays:
            return Bound("sqrt(t ln K)", "finite-time", lambda t: np.sqrt(t * math.log(k)))
        return fixed_rate_bound(k, eta, 1 / 4, "(1/4)")

    def _tuning(self, problem: Problem) -> tuple[float, bool]:
        """Round 1's learning rate, and whether it decays."""
        log_k = math.log(problem.n_arms)
        horizon = None if self.anytime else problem.horizon
        tuned = math.sqrt(8 * log_k / horizon) if horizon else 2 * math.sqrt(log_k)
        return self.eta or tuned, not (self.eta or horizon)
