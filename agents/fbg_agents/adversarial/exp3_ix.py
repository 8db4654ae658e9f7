"""Exp3-IX: exponential weights that explore implicitly, through biased estimates."""

import math
from typing import Literal, get_args

import numpy as np

from fbg_agents.adversarial._planning import checked_bound, tuning_alpha, understated
from fbg_agents.adversarial.weights import LARGEST, check_rate, uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_choice, check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.records import Context, Feedback, Problem

Schedule = Literal["adaptive", "high-probability", "bandit", "bandit-anytime"]


@jit(checked=False)
class Exp3IX(Agent):
    r"""Exponential weights whose estimates are biased low, in place of forced exploration.

    Draws an arm from :math:`p_t(i) \propto e^{-\eta_t L(i)}`. A revealed arm's L(i) grows by
    :math:`\ell_t(i) / (q_t(i) + \gamma_t)`, where :math:`q_t(i)` is the chance that it was
    revealed. The tunings are:

    - ``"adaptive"``, which needs neither T nor alpha:
      :math:`\eta_t = \gamma_t = \sqrt{\ln K / (K + \sum_{s<t} Q_s)}` with
      :math:`Q_t = \sum_i p_t(i) / (q_t(i) + \gamma_t)`. Expected regret is at most
      :math:`4 E \sqrt{(K + \sum_t Q_t) \ln K}`, and :math:`Q_t` is at most alpha times a logarithm,
      on directed graphs too. Checked against Kocák et al.
    - ``"high-probability"``: :math:`\eta = 2 \gamma = \sqrt{\ln K / (2 \alpha T \ln KT)}`, for
      regret :math:`\sqrt{\alpha T}` up to logarithms with high probability, if
      :math:`T \ge K^2 / (8 \alpha)`. The results say so where T is less. Checked against Neu.
    - ``"bandit"``, which ignores side observations and needs no graph:
      :math:`\eta = 2 \gamma = \sqrt{2 k / (K T)}` with :math:`k = \ln(K + 1)`. With probability
      :math:`1 - \delta`, regret is at most
      :math:`\sqrt{8 K T k} + \sqrt{K T / (2k)} \ln(1 / \delta) + \ln((K + 1) / \delta)`. Checked
      against a formalisation of Theorem 12.1 of Lattimore and Szepesvári.
    - ``"bandit-anytime"``: as that, but :math:`\eta_t = \sqrt{\ln K / (K t)}`. Checked against Neu.

    For fixed rates on a graph, the bound :math:`\ln K / \eta + (\eta / 2 + \gamma) m T` on expected
    regret, with mas at most m, is our own derivation.

    Args:
        tuning: One of the above; ``"adaptive"`` unless ``eta`` is given.
        alpha: For ``"high-probability"``, an upper bound of your own on the independence number.
            By default a fixed graph gives a quick one, and changing graphs get K.
        eta: A fixed learning rate of your own.
        gamma: With ``eta``, the bias; eta / 2 by default. With 0 the rule is Exp3-SET.

    References:
        Kocák, Neu, Valko and Munos, Efficient learning by implicit exploration in bandit problems
        with side observations, NIPS 2014. Neu, Explore no more: improved high-probability regret
        bounds for non-stochastic bandits, NIPS 2015. Lattimore and Szepesvári, Bandit Algorithms,
        2020.
    """

    needs = Needs(graph="after", self_loops=True)
    assumes = Needs(oblivious=True)
    about = About("sqrt(alpha T) up to logs", "K + E", "Kocák et al. 2014")
    unit_losses = True

    def __init__(
        self,
        *,
        tuning: Schedule | None = None,
        alpha: float | None = None,
        eta: float | None = None,
        gamma: float | None = None,
    ) -> None:
        if tuning is not None and eta is not None:
            raise InputError("tuning and eta each set the learning rate; give only one.")
        if gamma is not None and eta is None:
            raise InputError(f"gamma={gamma!r} goes with a fixed learning rate; give eta too.")
        if alpha is not None and tuning != "high-probability":
            raise InputError(f"alpha={alpha!r} is used only with tuning='high-probability'.")
        chosen = check_choice(
            "tuning", "adaptive" if tuning is None else tuning, get_args(Schedule)
        )
        self.tuning = chosen if eta is None else None
        self.alpha = checked_bound("alpha", alpha)
        self.eta = check_rate(eta)
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0, LARGEST)
        self.needs = Needs(
            graph="never" if chosen.startswith("bandit") else "after",
            self_loops=True,
            horizon=chosen in ("high-probability", "bandit"),
        )

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.q = np.zeros(K)
        self.sum_Q = 0.0
        self.eta_0, self.gamma_0 = self._rates(problem, None)
        self.decays = self.tuning in ("adaptive", "bandit-anytime")
        self.ignores_graph = self.needs.graph == "never"
        self.alpha_t = tuning_alpha(self.alpha, K, None)
        self.plans = self.tuning == "high-probability" and bool(problem.fixed_graph)

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        gamma = self.gamma_0 * self._decay()
        if self.ignores_graph:
            self._estimate_as_bandit(feedback, gamma)
        else:
            self._estimate(feedback, gamma)
        eta = self.eta_0 * self._decay()
        exponential_weights(self.L, eta, self.p)

    def _estimate(self, feedback: Feedback, gamma: float) -> None:
        """The estimates of Kocák et al., and the sum of Q that sets their rates."""
        assert feedback.graph is not None
        p, q = self.p, self.q
        reveal_probabilities(feedback.graph.rows, p, q)
        for j, i in enumerate(feedback.arms):
            self.L[i] += feedback.losses[j] / (q[i] + gamma)
        if self.decays:
            for arm in range(len(p)):
                self.sum_Q += p[arm] / (q[arm] + gamma)

    def _decay(self) -> float:
        """1 / sqrt(K + the sum of Q), by which the rates fall; 1 where they are fixed."""
        return 1 / math.sqrt(len(self.p) + self.sum_Q) if self.decays else 1.0

    # The paper's rule ends here. What follows is the bandit variant, the tunings and the bound.

    def _estimate_as_bandit(self, feedback: Feedback, gamma: float) -> None:
        """The estimate from the arm played alone. With K for Q, the rate falls as 1 / sqrt(K t)."""
        i = feedback.arm
        self.L[i] += feedback.own_loss / (self.p[i] + gamma)
        self.sum_Q += len(self.p)

    def plan(self, graph: FeedbackGraph) -> None:
        self.eta_0, self.gamma_0 = self._rates(self.problem, graph)
        self.alpha_t = tuning_alpha(self.alpha, graph.n_arms, graph)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def run_notes(self) -> list[str]:
        least = math.ceil(self.problem.n_arms**2 / (8 * self.alpha_t))
        if self.tuning != "high-probability" or (self.problem.horizon or 0) >= least:
            return []
        return [f"its high-probability bound is void here: it needs T >= K^2/(8 alpha) = {least:,}"]

    def unmet_assumption(self, game: Game) -> str | None:
        return understated("alpha", self.alpha, game)

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        log_k = math.log(instance.n_arms)
        if k == 1:
            return Bound("0", "finite-time", np.zeros_like)
        if self.tuning == "adaptive":
            return _adaptive_bound(k, instance.alpha, instance.mas)
        if self.tuning == "bandit-anytime":
            return Bound("sqrt(K t ln K)", "rate only", lambda t: np.sqrt(k * t * log_k))
        eta, gamma = self._rates(instance.facts, instance.graph)
        name, m = ("K", k) if self.tuning == "bandit" else ("mas", instance.mas)
        slope = (eta / 2 + gamma) * m
        formula = f"ln K/η + (η/2 + γ) {name} t"
        return Bound(formula, "finite-time", lambda t: log_k / eta + slope * t)

    def _rates(self, problem: Problem, graph: FeedbackGraph | None) -> tuple[float, float]:
        """Eta and gamma for the fixed ``graph``, or for changing ones if it is None."""
        k = problem.n_arms
        horizon = problem.horizon or 1
        log_k = math.log(problem.n_arms)
        eta = self.eta or math.sqrt(log_k)
        if self.tuning == "bandit":
            eta = math.sqrt(2 * math.log(k + 1) / (k * horizon))
        elif self.tuning == "high-probability" and k > 1:
            alpha = tuning_alpha(self.alpha, k, graph)
            eta = math.sqrt(log_k / (2 * alpha * horizon * math.log(k * horizon)))
        gamma = eta if self.tuning == "adaptive" else eta / 2
        return eta, gamma if self.gamma is None else self.gamma


def _adaptive_bound(k: int, alpha: int, mas: int) -> Bound:
    def curve(t: Floats) -> Floats:
        gamma = np.sqrt(math.log(k) / (k + mas * t))  # No round up to t has a smaller one.
        by_alpha = 2 * alpha * np.log(1 + (np.ceil(k**2 / gamma) + k) / alpha) + 2
        bound: Floats = 4 * np.sqrt((k + np.minimum(by_alpha, mas) * t) * math.log(k))
        return bound

    return Bound("4 sqrt((K + Q t) ln K)", "finite-time", curve)
