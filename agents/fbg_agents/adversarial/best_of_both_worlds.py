"""Best of both worlds: exponential weights whose rate follows their own entropy."""

import math
from typing import Literal, NamedTuple

import numpy as np

from fbg_agents.adversarial._observable import ObservableAgent, Watch, inspect, new_watch
from fbg_agents.adversarial._planning import checked_bound, tuning_alpha
from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import Seen, Stream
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


class State(NamedTuple):
    estimates: Floats
    w: Floats
    p: Floats
    q: Floats
    entropy: Floats  # One number: the sum so far of H(w) / ln K.
    steps: Floats  # One number: B / c.
    c: float
    watch: Watch


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return draw(state.p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    w, p, q, k = state.w, state.p, state.q, len(state.p)
    inspect(state.watch, seen.graph)
    reveal_probabilities(seen.graph, p, q)
    for j, i in enumerate(seen.arms):
        state.estimates[i] += seen.losses[j] / q[i]
    for arm in range(k):
        if 0.0 < w[arm] < 1.0:
            state.entropy[0] -= w[arm] * math.log(w[arm]) / math.log(k)
    state.steps[0] += 1 / math.sqrt(1 + state.entropy[0])
    eta = 1 / (state.c * state.steps[0])
    exponential_weights(state.estimates, eta, w)
    for arm in range(k):
        p[arm] = (1 - eta / 2) * w[arm] + eta / 2 / k


class BestOfBothWorlds(ObservableAgent[State]):
    r"""One rule for adversarial and for i.i.d. losses, on a strongly observable graph.

    With :math:`w_t(i) \propto e^{-L(i) / B_t}` and :math:`\gamma_t = 1 / (2 B_t)`, it draws from
    :math:`p_t = (1 - \gamma_t) w_t + \gamma_t / K`. A revealed arm's L(i) grows by its loss over
    the chance that it was revealed. With H the Shannon entropy,

    .. math:: B_1 = c, \quad B_{t+1} = B_t + c \Big/ \sqrt{1 + \sum_{s \le t} H(w_s) / \ln K}

    so that exploration dies away faster once the weights have settled.

    For c of order :math:`\sqrt{\alpha \ln T \ln(KT) / \ln K}`, regret is :math:`\sqrt{\alpha T}`
    up to logarithms, and of order :math:`\alpha (\ln T)^3 / \Delta` on i.i.d. losses whose smallest
    gap is :math:`\Delta`. The rates are checked against the paper's abstract; the rule is recalled.
    That c barely learns at practical horizons, so our default is 1, for which we claim no bound.

    Args:
        c: A number of at least 1, or ``"theory"`` for the value above.
        alpha: With ``"theory"``, an upper bound of your own on the independence number. By default
            a fixed graph gives a quick one, and changing graphs get K.

    References:
        Ito, Tsuchiya and Honda, Nearly optimal best-of-both-worlds algorithms for online learning
        with feedback graphs, NeurIPS 2022.
    """

    needs = Needs(graph="after")
    assumes = Needs(fixed_graph=True, oblivious=True)
    about = About(
        "with c=theory, sqrt(alpha T) up to logs; i.i.d.: alpha (ln T)^3 / gap",
        "K + E",
        "Ito et al. 2022",
    )
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, c: float | Literal["theory"] = 1.0, alpha: float | None = None) -> None:
        self.c: float | None = None
        if isinstance(c, str):
            check_choice("tuning of c", c, ["theory"])
            self.needs = Needs(graph="after", horizon=True)
        elif alpha is not None:
            raise InputError(f"alpha={alpha!r} is used only with c='theory'.")
        else:
            self.c = check_real("c", c, 1)
        self.alpha = checked_bound("alpha", alpha)

    def initial_state(self, problem: Problem) -> State:
        k, self.plans = problem.n_arms, bool(problem.fixed_graph)
        c, watch = self._scale(problem, None), new_watch(problem, self.plans)
        sums = np.zeros(1), np.ones(1)
        return State(np.zeros(k), uniform(k), uniform(k), np.zeros(k), *sums, c, watch)

    def plan(self, graph: FeedbackGraph) -> None:
        super().plan(graph)
        self.state = self.state._replace(c=self._scale(self.problem, graph))

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.state.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        if self.c is not None:
            return "its bound assumes c='theory'"
        alpha = instance.alpha
        rate = Bound("sqrt(alpha t)", "rate only", lambda t: np.sqrt(alpha * t))
        return self._not_strong(instance) or rate

    def _scale(self, problem: Problem, graph: FeedbackGraph | None) -> float:
        """The value of c for the fixed ``graph``, or for changing ones if it is None."""
        k, horizon = problem.n_arms, problem.horizon or 1
        if self.c is not None or k == 1:
            return self.c or 1.0
        logs = math.log(horizon) * math.log(k * horizon) / math.log(k)
        return max(math.sqrt(tuning_alpha(self.alpha, k, graph) * logs), 1.0)
