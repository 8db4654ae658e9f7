"""q-FTRL: the Tsallis entropy whose exponent suits the graph."""

import math

import numpy as np

from fbg_agents.adversarial._observable import GraphCheck, ObservableAgent
from fbg_agents.adversarial._planning import checked_bound, tuning_alpha, understated
from fbg_agents.adversarial._tsallis import tsallis_weights
from fbg_agents.adversarial.weights import check_rate, uniform
from fbg_agents.core.agent import About, check_playable
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_gym.arrays import Floats
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class QFTRL(ObservableAgent):
    r"""Follow the leader with the q-Tsallis entropy: the minimax rate on undirected graphs.

    Draws from the p that minimises :math:`\eta \langle p, L \rangle - \sum_i p(i)^q / (1 - q)`. A
    revealed arm's L(i) grows by its loss over the chance P(i) that it was revealed. With
    :math:`y = \ln(K / \alpha)`,

    .. math:: q = \frac12 \left(1 + \frac{y}{\sqrt{y^2 + 4} + 2}\right), \quad
        \eta = \sqrt{\frac{2 q K^{1-q}}{T (1 - q) \alpha^q}}

    and expected regret is at most :math:`2 \sqrt{e \alpha T (2 + y)}` on undirected graphs. At
    alpha = K, q is 1/2: this is Tsallis-INF with a fixed rate.

    On a strongly observable graph that may lack a self-loop, eta is a third as large and the bound
    three times. There, an arm without a self-loop whose p(i) is above 1/2 gets the estimate 1, plus
    :math:`(\ell(i) - 1) / P(i)` if it was revealed.

    The rate is checked against the paper's abstract; the rule and constants are recalled.

    Args:
        alpha: An upper bound of your own on the independence number. By default a fixed graph
            gives a quick one, and changing graphs get K.
        eta: A learning rate of your own.

    References:
        Eldowa, Esposito, Cesari and Cesa-Bianchi, On the minimax regret for online learning with
        feedback graphs, NeurIPS 2023.
    """

    needs = Needs(graph="after", horizon=True)
    assumes = Needs(undirected=True, oblivious=True)
    about = About("2 sqrt(e alpha T (2 + ln(K / alpha)))", "K + E", "Eldowa et al. 2023")

    def __init__(self, *, alpha: float | None = None, eta: float | None = None) -> None:
        self.alpha = checked_bound("alpha", alpha)
        self.eta = check_rate(eta)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.P = np.zeros(K)
        self.eta_t, self.q = self._tuning(problem, None)
        self.plans = bool(problem.fixed_graph)
        self.graph_check = GraphCheck(problem, self.plans)

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        self.eta_t, self.q = self._tuning(self.problem, graph)

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        assert feedback.graph is not None
        self.graph_check.inspect(feedback.graph)
        reveal_probabilities(feedback.graph.rows, self.p, self.P)
        favourite = _loopless_favourite(feedback.graph.rows, self.p)
        if favourite >= 0:
            self.L[favourite] += 1.0
        for j, i in enumerate(feedback.arms):
            baseline = 1.0 if i == favourite else 0.0
            self.L[i] += (feedback.losses[j] - baseline) / self.P[i]
        tsallis_weights(self.L, self.eta_t, self.q, self.p)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def unmet_assumption(self, game: Game) -> str | None:
        return "its own learning rate" if self.eta else understated("alpha", self.alpha, game)

    def guarantee(self, instance: Instance) -> Bound | str:
        k, horizon = instance.n_arms, instance.horizon
        alpha = tuning_alpha(self.alpha, k, instance.graph)
        if reason := self._not_strong(instance):
            return reason
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
        if alpha < instance.alpha:
            return f"its bound assumes alpha <= {alpha:g}, but it may be {instance.alpha}"
        factor = 2 if instance.facts.self_loops else 6
        total = factor * math.sqrt(math.e * alpha * horizon * (2 + math.log(k / alpha)))
        formula = f"{factor} sqrt(e alpha T (2 + ln(K/alpha)))"
        return level_bound(formula, "finite-time", total)

    def _tuning(self, problem: Problem, graph: FeedbackGraph | None) -> tuple[float, float]:
        """Eta and q for the fixed ``graph``, or for changing ones if it is None."""
        assert problem.horizon is not None
        k = problem.n_arms
        alpha = tuning_alpha(self.alpha, problem.n_arms, graph)
        y = math.log(k / alpha)
        q = (1 + y / (math.sqrt(y**2 + 4) + 2)) / 2
        eta = math.sqrt(2 * q * k ** (1 - q) / (problem.horizon * (1 - q) * alpha**q))
        loops = problem.self_loops if graph is None else graph.has_self_loop.all()
        return self.eta or (eta if loops else eta / 3), q


@kernel
def _loopless_favourite(graph: Rows, p: Floats) -> int:
    """The arm of probability above 1/2, if it lacks a self-loop; else -1."""
    for i in range(len(p)):
        if p[i] > 0.5:
            for edge in range(graph.indptr[i], graph.indptr[i + 1]):
                if graph.indices[edge] == i:
                    return -1
            return i
    return -1
