"""ELP: exponential weights on gains, exploring by a linear program."""

import math

import numpy as np

from fbg_agents.adversarial._planning import checked_bound, mas_bound, once_per_graph
from fbg_agents.adversarial.weights import check_tuning, exploring_weights, uniform
from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_gym.arrays import Floats
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class ELP(Agent):
    r"""Exponential weights on gains, exploring so that every arm is often revealed.

    Before each round it minimises :math:`f = \sum_j x(j)` over :math:`x \ge 0`, such that the arms
    that reveal any arm weigh at least 1. It draws from

    .. math:: p_t = (1 - \gamma_t) w_t + \gamma_t s, \quad s = x / f, \quad
        \gamma_t = \eta f, \quad w_t(i) \propto e^{\eta G(i)}

    and a revealed arm's G(i) grows by its gain :math:`1 - \ell_t(i)` over the chance that it was
    revealed. The rule is checked against the paper. If every graph has mas at most m
    and :math:`\eta \le 1 / (2K)`, expected regret is at most :math:`\ln K / \eta + 3 \eta m T`.
    That bound and the default :math:`\eta = \min(\sqrt{\ln K / (3 m T)}, 1 / (2K))` are our own
    derivation.

    The program is solved once for each distinct graph, so graphs drawn each round are slow.

    Args:
        eta: A learning rate of your own. It is refused where gamma would pass 1.
        mas: An upper bound m of your own. By default a fixed graph gives a quick one, and changing
            graphs get K.

    References:
        Mannor and Shamir, From bandits to experts: on the value of side-observations, NIPS 2011.
    """

    needs = Needs(graph="before", self_loops=True, horizon=True)
    assumes = Needs(oblivious=True)
    about = About("2 sqrt(3 mas T ln K)", "K + E; an LP per new graph", "Mannor, Shamir 2011")
    unit_losses = True
    plans = True

    def __init__(self, *, eta: float | None = None, mas: float | None = None) -> None:
        self.eta = check_tuning(eta, False, mas=mas)
        self.mas = checked_bound("mas", mas)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.minus_G = np.zeros(K)
        self.p = uniform(K)
        self.q = np.zeros(K)
        self.s = uniform(K)
        self.eta_t = 0.0
        self.gamma_t = 0.0
        self.beta = 0.0

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        x = _domination(graph).weights
        f = _domination(graph).value
        self.eta_t = self._rate(self.problem, graph if self.problem.fixed_graph else None)
        self.beta = self._bias(graph.n_arms, self.eta_t)
        self.s[:] = x / f
        self.gamma_t = (1 + self.beta) * self.eta_t * float(f)

    def choose(self, context: Context) -> int:
        exploring_weights(self.minus_G, self.eta_t, self.gamma_t, self.s, self.p)
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        assert feedback.graph is not None
        reveal_probabilities(feedback.graph.rows, self.p, self.q)
        for j, i in enumerate(feedback.arms):
            self.minus_G[i] -= (1.0 - feedback.losses[j]) / self.q[i]
        if self.beta > 0.0:  # The bonus of ELP.P.
            for arm in range(len(self.q)):
                self.minus_G[arm] -= self.beta / self.q[arm]

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, if the graph stays as it was last shown."""
        p = np.empty_like(self.p)
        exploring_weights(self.minus_G, self.eta_t, self.gamma_t, self.s, p)
        return p

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        if self.eta is None:
            return None
        gamma = (1 + self._bias(graph.n_arms, self.eta)) * self.eta * _domination(graph).value
        if gamma <= 1:
            return None
        return f"eta={self.eta:g} would make it explore with probability {gamma:.3g}; lower eta"

    def unmet_assumption(self, game: Game) -> str | None:
        if self.eta is not None and self.eta > 1 / (2 * game.n_arms):
            return f"that eta is at most 1 / (2K), which is {1 / (2 * game.n_arms):.3g}"
        return None

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
        k = instance.n_arms
        eta = self._rate(instance.facts, instance.graph)
        start = math.log(k) / eta if k > 1 else 0.0
        slope = 3 * eta * instance.mas
        return Bound("ln K/η + 3 η mas t", "finite-time", lambda t: start + slope * t)

    def _rate(self, problem: Problem, graph: FeedbackGraph | None) -> float:
        """The learning rate for the fixed ``graph``, or for changing ones if it is None."""
        if self.eta is not None:
            return self.eta
        assert problem.horizon is not None
        mas = self.mas or (problem.n_arms if graph is None else mas_bound(graph))
        return self._tuned_rate(problem.n_arms, mas * problem.horizon)

    def _tuned_rate(self, n_arms: int, total_mas: float) -> float:
        return min(math.sqrt(math.log(n_arms) / (3 * total_mas)), 1 / (2 * n_arms))

    def _bias(self, n_arms: int, eta: float) -> float:
        return 0.0


@once_per_graph
def _domination(graph: FeedbackGraph) -> invariants.FractionalDomination:
    return invariants.fractional_domination(graph)
