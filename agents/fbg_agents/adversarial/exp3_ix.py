"""Exp3-IX: exponential weights that explore implicitly, through biased estimates."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from fbg_agents.adversarial._planning import checked_bound, tuning_alpha
from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_choice, check_real
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem

Tuning = Literal["adaptive", "high-probability", "bandit", "bandit-anytime"]


class State(NamedTuple):
    estimates: Floats
    p: Floats
    q: Floats
    exposure: Floats  # One number: K plus the sum of Q so far, which is K a round for a bandit.
    eta: float  # Both rates are divided by the root of the exposure, if they decay.
    gamma: float
    decays: bool
    bandit: bool


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw(state.p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    p, q, gamma = state.p, state.q, state.gamma * _decay(state)
    if state.bandit:
        state.estimates[seen.arm] += own_loss(seen) / (p[seen.arm] + gamma)
        state.exposure[0] += len(p)
    else:
        reveal_probabilities(seen.graph, p, q)
        for j, i in enumerate(seen.arms):
            state.estimates[i] += seen.losses[j] / (q[i] + gamma)
        if state.decays:
            for arm in range(len(p)):
                state.exposure[0] += p[arm] / (q[arm] + gamma)
    exponential_weights(state.estimates, state.eta * _decay(state), p)


@kernel
def _decay(state: State) -> float:
    return 1 / math.sqrt(state.exposure[0]) if state.decays else 1.0


class Exp3IX(CompiledAgent[State]):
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
      regret :math:`\sqrt{\alpha T}` up to logarithms with high probability. Recalled from Neu.
    - ``"bandit"``, which ignores side observations and needs no graph:
      :math:`\eta = 2 \gamma = \sqrt{2 k / (K T)}` with :math:`k = \ln(K + 1)`. With probability
      :math:`1 - \delta`, regret is at most
      :math:`\sqrt{8 K T k} + \sqrt{K T / (2k)} \ln(1 / \delta) + \ln((K + 1) / \delta)`. Checked
      against a formalisation of Theorem 12.1 of Lattimore and Szepesvári.
    - ``"bandit-anytime"``, the same with :math:`\eta_t = \sqrt{\ln K / (K t)}`. Recalled from Neu.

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
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(
        self,
        *,
        tuning: Tuning | None = None,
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
        chosen = check_choice("tuning", "adaptive" if tuning is None else tuning, get_args(Tuning))
        self.tuning, self.alpha = chosen if eta is None else None, checked_bound("alpha", alpha)
        self.eta = None if eta is None else check_real("eta", eta, 0, above=True)
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0)
        self.needs = Needs(
            graph="never" if chosen.startswith("bandit") else "after",
            self_loops=True,
            horizon=chosen in ("high-probability", "bandit"),
        )

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        self.plans = self.tuning == "high-probability" and bool(problem.fixed_graph)
        decays, bandit = self.tuning in ("adaptive", "bandit-anytime"), self.needs.graph == "never"
        rates = self._rates(problem, None)
        exposure = np.full(1, float(k))
        return State(np.zeros(k), uniform(k), np.zeros(k), exposure, *rates, decays, bandit)

    def plan(self, graph: FeedbackGraph) -> None:
        eta, gamma = self._rates(self.problem, graph)
        self.state = self.state._replace(eta=eta, gamma=gamma)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.state.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k, log_k = instance.n_arms, math.log(instance.n_arms)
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
        k, horizon, log_k = problem.n_arms, problem.horizon or 1, math.log(problem.n_arms)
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
