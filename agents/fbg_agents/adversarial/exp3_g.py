"""Exp3.G: exponential weights with explicit exploration, for any observable graph."""

import math
from typing import Literal, NamedTuple

import numpy as np

from fbg_agents.adversarial._observable import GraphCheck, ObservableAgent
from fbg_agents.adversarial._planning import (
    arms_by_class,
    checked_bound,
    once_per_graph,
    tuning_alpha,
)
from fbg_agents.adversarial.dominating import DominatingSet
from fbg_agents.adversarial.weights import check_rate, exploring_weights, uniform
from fbg_agents.core.agent import About, check_playable
from fbg_agents.core.bounds import Bound, Instance, level_bound
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.core.planning import disclose
from fbg_agents.ops import draw, new_stream
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.records import Context, Feedback, Problem


class Parameters(NamedTuple):
    """The parameters for one class of graph."""

    kind: Literal["strong", "loopless clique", "weak"]
    eta: float
    gamma: float
    weights: Floats  # Exploration is in proportion to these.


@jit(checked=False)
class Exp3G(ObservableAgent):
    r"""Exponential weights with explicit exploration, for graphs with or without self-loops.

    Draws an arm from :math:`p_t = (1 - \gamma) w_t + \gamma u`, where
    :math:`w_t(i) \propto e^{-\eta L(i)}` and u is uniform on a set U. A revealed arm's L(i) grows
    by its loss over the chance under :math:`p_t` that it was revealed. The graph's class sets the
    parameters, with gamma at most 1/2 (rule and rates checked against the paper):

    - Strongly observable: U holds all arms, :math:`\gamma = 1 / \sqrt{\alpha T}` and
      :math:`\eta = 2 \gamma`. Regret is of order :math:`\sqrt{\alpha T} \ln KT`.
    - The loopless clique: U holds all arms, :math:`\eta = \sqrt{\ln K / (2 T)}` and
      :math:`\gamma = 2 \eta`. Regret is at most :math:`5 \sqrt{T \ln K}`.
    - Weakly observable: U is a dominating set of size d, :math:`\gamma = (d \ln K / T)^{1/3}` and
      :math:`\eta = \gamma^2 / d`. Regret is at most :math:`5 (d \ln K)^{1/3} T^{2/3}` once
      :math:`T \ge K^3 \ln K / d^2`.

    Two departures close gaps that we find in the published proof. On a strongly observable graph
    that may lack a self-loop, it goes through only for :math:`\eta \le \gamma / 2`, so there we
    keep the paper's eta and set :math:`\gamma = 2 \eta`. And our U, a greedy set, reveals every arm
    without a self-loop, not just the weakly observable ones: a lone member cannot reveal itself.

    A fixed graph that is shown only afterwards is not known in round 1, which is then uniform.
    Changing graphs get the strongly observable tuning (checked against the paper),
    with K for alpha; if one of them is not strongly observable, the results say so. For such
    graphs give ``d``.

    Args:
        alpha: An upper bound of your own on the independence number. A fixed graph gives a quick
            one by default.
        d: Use the weakly observable tuning, for dominating sets of this size. Each round explores
            its own graph's set, so the graph must be shown beforehand. If a graph that is drawn
            in its round has an arm that nothing reveals, the results say so.
        eta: A learning rate of your own.
        gamma: An exploration rate of your own. With 0 the rule is Exp3-SET.

    References:
        Alon, Cesa-Bianchi, Dekel and Koren, Online learning with feedback graphs: beyond bandits,
        COLT 2015.
    """

    needs = Needs(graph="after", horizon=True)
    assumes = Needs(oblivious=True)
    about = About(
        "sqrt(alpha T) ln KT; weak graphs: (d ln K)^(1/3) T^(2/3)",
        "K + E",
        "Alon et al. 2015",
        shown="without self_loops",
    )
    plays_weak_graphs = True

    def __init__(
        self,
        *,
        alpha: float | None = None,
        d: float | None = None,
        eta: float | None = None,
        gamma: float | None = None,
    ) -> None:
        if alpha is not None and d is not None:
            raise InputError("alpha tunes for strong graphs and d for weak ones; give only one.")
        self.alpha = checked_bound("alpha", alpha)
        self.d = checked_bound("d", d)
        if d is not None:
            self.needs = Needs(graph="before", horizon=True)
        self.eta = check_rate(eta)
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0, 1)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.q = np.zeros(K)
        self.u = uniform(K)
        _, self.eta_t, self.gamma_t, _ = self._tuning(problem, None)
        self.plans = self.untuned = bool(problem.fixed_graph)
        self.U = DominatingSet(np.arange(K))
        self.U_changes = bool(self.d and not self.plans)
        self.graph_check = GraphCheck(problem, self.plans or self.U_changes)

    def choose(self, context: Context) -> int:
        self._follow_changing_graph(context)
        exploring_weights(self.L, self.eta_t, self.gamma_t, self.u, self.p)  # (1 - γ) w + γ u.
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        assert feedback.graph is not None
        reveal_probabilities(feedback.graph.rows, self.p, self.q)
        for j, i in enumerate(feedback.arms):
            self.L[i] += feedback.losses[j] / self.q[i]
        self.graph_check.inspect(feedback.graph)

    # The paper's rule ends here. What follows is changing graphs, the tuning and the bound.

    def _follow_changing_graph(self, context: Context) -> None:
        """With ``d`` on changing graphs, make u uniform on a dominating set of this round's."""
        if not self.U_changes:
            return
        assert context.graph is not None
        self.U.find(context.graph, True)
        for i in range(len(self.u)):
            self.u[i] = self.U.taken[i] / self.U.size if self.U.size else 1 / len(self.u)
            if not self.U.covered[i]:
                self.graph_check.failed = True

    def needs_replan(self, context: Context) -> bool:
        return self.untuned and context.graph is not None  # It need not wait for the first update.

    def replan(self, context: Context) -> None:
        disclose(self, context.graph)

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        _, self.eta_t, self.gamma_t, weights = self._tuning(self.problem, graph)
        self.u[:] = weights / weights.sum()
        self.untuned = False

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, if the graph stays as it was last shown."""
        p = np.empty_like(self.p)
        exploring_weights(self.L, self.eta_t, self.gamma_t, self.u, p)
        return p

    def run_notes(self) -> list[str]:
        if self.d is not None and self.graph_check.failed:
            return ["its guarantee is void here: some changing graphs were not observable"]
        return super().run_notes()

    def unmet_assumption(self, game: Game) -> str | None:
        if self.eta is None and self.gamma is None:
            return None
        kind, eta, gamma, _ = self._tuning(game.facts, Instance(game).graph)
        if not 0 < gamma <= 1 / 2:
            return "that gamma is above 0 and at most 1/2"
        if kind != "weak" and not game.facts.self_loops and eta > gamma / 2:
            return "that eta is at most gamma / 2, as some arms may lack a self-loop"
        return None

    def guarantee(self, instance: Instance) -> Bound | str:
        k, graph = instance.n_arms, instance.graph
        if graph is None and self.d is None and (reason := self._not_strong(instance)):
            return reason
        if self.d is not None and not instance.graphs:
            return "its bound needs the sizes of the dominating sets, which are not known here"
        for each in set(instance.graphs):
            if reason := self.graph_refusal(each):
                return reason
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
        if k == 1:
            return Bound("0", "finite-time", np.zeros_like)
        kind, eta, gamma, _ = self._tuning(instance.facts, graph)
        if kind == "loopless clique" and self.eta is None and self.gamma is None:
            total = 5 * math.sqrt(instance.horizon * math.log(k))
            return level_bound("5 sqrt(T ln K)", "finite-time", total)
        if kind == "weak":
            d = max(float(self._cover(each).sum()) for each in set(instance.graphs))
            name, variance = self._weak_variance(d, gamma, k)
        else:
            name, alpha = "2 (1 + 4 alpha ln(4K²/(alpha γ)))", instance.alpha
            variance = 2 * (1 + 4 * alpha * math.log(4 * k**2 / (alpha * gamma)))
        start = math.log(k) / eta
        slope = gamma + eta * variance
        return Bound(f"ln K/η + γ t + η t {name}", "finite-time", lambda t: start + slope * t)

    def _tuning(self, problem: Problem, graph: FeedbackGraph | None) -> Parameters:
        """The parameters for the fixed ``graph``, or for changing ones if it is None."""
        assert problem.horizon is not None
        k = problem.n_arms
        horizon = problem.horizon
        weights = np.ones(problem.n_arms)
        if self.d is not None or (graph is not None and self._is_weak(graph)):
            if graph is not None and not graph.has_self_loop.all():
                weights = self._cover(graph)
            d = self.d or float(weights.sum())
            gamma = min((d * math.log(k) / horizon) ** (1 / 3), 1 / 2)
            tuning = Parameters("weak", gamma**2 / d, gamma, weights)
        elif graph is not None and not graph.has_self_loop.any():
            eta = min(math.sqrt(math.log(k) / (2 * horizon)), 1 / 4)
            tuning = Parameters("loopless clique", eta, 2 * eta, weights)
        else:
            gamma = min(1 / math.sqrt(tuning_alpha(self.alpha, k, graph) * horizon), 1 / 2)
            tuning = Parameters("strong", 2 * gamma, gamma, weights)
            if not (problem.self_loops if graph is None else graph.has_self_loop.all()):
                eta = min(tuning.eta, 1 / 4)
                tuning = Parameters("strong", eta, 2 * eta, weights)
        gamma = tuning.gamma if self.gamma is None else self.gamma
        return tuning._replace(eta=self.eta or tuning.eta, gamma=gamma)

    def _is_weak(self, graph: FeedbackGraph) -> bool:
        return bool(arms_by_class(graph)["weak"])

    def _cover(self, graph: FeedbackGraph) -> Floats:
        """Weights under which the arms that reveal any loopless arm weigh at least 1."""
        return _greedy_cover(graph)

    def _weak_variance(self, d: float, gamma: float, n_arms: int) -> tuple[str, float]:
        return "(d/γ + 2K)", d / gamma + 2 * n_arms


@once_per_graph
def _greedy_cover(graph: FeedbackGraph) -> Floats:
    weights = np.zeros(graph.n_arms)
    weights[list(invariants.greedy_dominating_set(graph, loopless_only=True))] = 1
    return weights
