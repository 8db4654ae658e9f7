"""Best of both worlds: exponential weights whose rate follows their own entropy."""

import math
from typing import Literal

import numpy as np

from fbg_agents.adversarial._observable import GraphCheck, ObservableAgent
from fbg_agents.adversarial._planning import checked_bound, tuning_alpha, understated
from fbg_agents.adversarial.weights import LARGEST, uniform
from fbg_agents.core.agent import About, check_playable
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


@jit(checked=False)
class BestOfBothWorlds(ObservableAgent):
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

    def __init__(self, *, c: float | Literal["theory"] = 1.0, alpha: float | None = None) -> None:
        self.c: float | None = None
        if isinstance(c, str):
            check_choice("tuning of c", c, ["theory"])
            self.needs = Needs(graph="after", horizon=True)
        elif alpha is not None:
            raise InputError(f"alpha={alpha!r} is used only with c='theory'.")
        else:
            self.c = check_real("c", c, 1, LARGEST)
        self.alpha = checked_bound("alpha", alpha)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.w = uniform(K)
        self.p = uniform(K)
        self.q = np.zeros(K)
        self.B_1 = self._scale(problem, None)
        self.growth = 1.0
        self.sum_H = 0.0
        self.plans = bool(problem.fixed_graph)
        self.graph_check = GraphCheck(problem, self.plans)

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        self.B_1 = self._scale(self.problem, graph)

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        assert feedback.graph is not None
        w = self.w
        p = self.p
        q = self.q
        K = len(self.p)
        self.graph_check.inspect(feedback.graph)
        reveal_probabilities(feedback.graph.rows, p, q)
        for j, i in enumerate(feedback.arms):
            self.L[i] += feedback.losses[j] / q[i]

        for arm in range(K):
            if 0.0 < w[arm] < 1.0:
                self.sum_H -= w[arm] * math.log(w[arm]) / math.log(K)
        self.growth += 1 / math.sqrt(1 + self.sum_H)
        B = self.B_1 * self.growth
        gamma = 1 / (2 * B)
        exponential_weights(self.L, 1 / B, w)
        for arm in range(K):
            p[arm] = (1 - gamma) * w[arm] + gamma / K

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def unmet_assumption(self, game: Game) -> str | None:
        if self.c is not None:
            return f"c='theory', but c is {self.c:g}"
        return understated("alpha", self.alpha, game)

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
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
