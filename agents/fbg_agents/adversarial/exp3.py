"""Exp3: exponential weights with bandit feedback."""

import math

import numpy as np

from fbg_agents.adversarial.weights import check_tuning, fixed_rate_bound
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import ExponentialWeights, new_stream
from fbg_gym.arrays import Floats
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class Exp3(Agent):
    r"""Exponential weights that ignore side observations: the adversarial bandit baseline.

    Draws arm i with probability p(i) proportional to :math:`e^{-\eta L(i)}`, and adds
    :math:`\ell(i) / p(i)` to L(i) for the arm played. With the default
    :math:`\eta = \sqrt{2 \ln K / (K T)}`, expected regret is at most :math:`\sqrt{2 K T \ln K}`;
    the anytime rate :math:`\eta_t = \sqrt{\ln K / (K t)}` gives :math:`2 \sqrt{K T \ln K}`. Both
    are recalled, not checked against a source.

    This is the usual form for losses. The paper's own estimates gains, and mixes in uniform
    exploration.

    Args:
        eta: A learning rate of your own.
        anytime: Use the rate that needs no horizon.

    References:
        Auer, Cesa-Bianchi, Freund and Schapire, The nonstochastic multiarmed bandit problem,
        SIAM J. Comput., 2002.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(oblivious=True)
    unit_losses = True
    about = About("sqrt(2 K T ln K)", "K", "Auer et al. 2002", shown="always")

    def __init__(self, *, eta: float | None = None, anytime: bool = False) -> None:
        self.eta = check_tuning(eta, anytime)
        self.anytime = anytime

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        k = problem.n_arms
        eta = self._fixed_rate(problem)
        self.adapts = eta is None
        self.first_rate = math.sqrt(math.log(k) / k)
        self.weights = ExponentialWeights(k, self.first_rate if eta is None else eta)

    def choose(self, context: Context) -> int:
        return self.weights.draw(self.stream)

    def update(self, feedback: Feedback) -> None:
        i, loss = feedback.arm, feedback.own_loss
        if loss > 0:
            self.weights.add_loss(i, loss / self.weights.probability(i))
        if self.adapts:
            self.weights.set_rate(self.first_rate / math.sqrt(feedback.t + 1))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.weights.probabilities

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        eta = self._fixed_rate(instance.facts)
        if eta is None:
            formula = "2 sqrt(K t ln K)"
            return Bound(formula, "finite-time", lambda t: 2 * np.sqrt(k * t * math.log(k)))
        return fixed_rate_bound(k, eta, k, "K")

    def _fixed_rate(self, problem: Problem) -> float | None:
        if self.eta or self.anytime or not problem.horizon:
            return self.eta
        return math.sqrt(2 * math.log(problem.n_arms) / (problem.n_arms * problem.horizon))
