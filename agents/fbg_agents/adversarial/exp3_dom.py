"""Exp3-DOM: exponential weights that explore a dominating set of each round's graph."""

import math

import numpy as np

from fbg_agents.adversarial.dominating import DominatingSet
from fbg_agents.adversarial.weights import exploring_weights, uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw, new_stream
from fbg_agents.ops.revealing import exposure
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs import invariants
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class Exp3DOM(Agent):
    r"""Exponential weights that explore a dominating set, for directed graphs shown beforehand.

    It keeps a copy of the weights for each :math:`b = 0 .. \lfloor \log_2 K \rfloor`. Each round
    it takes a greedy dominating set D and uses only copy :math:`b = \lfloor \log_2 |D| \rfloor`:

    .. math:: p_t = (1 - \gamma_b) w_b + \gamma_b \mathrm{Unif}(D), \quad
        w_b(i) \propto e^{-z_b(i)}

    A revealed arm's :math:`z_b(i)` grows by :math:`\gamma_b / 2^b` times its loss over the chance
    :math:`q_t(i)` that it was revealed. The rate is :math:`\gamma_b = \sqrt{2^b \ln K / 2^r}`. Once
    the sum of :math:`1 + Q_t / 2^{b+1}` over all of a copy's rounds so far passes :math:`2^r`,
    where :math:`Q_t = \sum_i p_t(i) / q_t(i)`, its r goes up by one and its weights start afresh.
    So it needs neither T nor alpha, and regret is of order
    :math:`\ln K \sqrt{\ln(KT) \sum_t \alpha_t} + \ln K \ln KT`.

    Rule and bounds are checked against the paper.
    Starting at the least r with :math:`\gamma_b \le 1/2` is our choice. So is breaking ties
    for D by a random order, drawn once per run, so that the numbering of the arms does not matter.

    Args:
        gamma: One fixed rate for all copies, in place of the doubling.

    References:
        Alon, Cesa-Bianchi, Gentile and Mansour, From bandits to experts: a tale of domination and
        independence, NIPS 2013.
    """

    needs = Needs(graph="before", self_loops=True)
    assumes = Needs(oblivious=True)
    about = About("ln K sqrt(alpha T ln KT)", "K + E; a greedy cover", "Alon et al. 2013")
    unit_losses = True

    def __init__(self, *, gamma: float | None = None) -> None:
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0, 1, above=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        copies = K.bit_length()
        scale = 2.0 ** np.arange(copies) * math.log(K)
        self.z = np.zeros((copies, K))
        self.spent = np.zeros(copies)
        self.budget = 2.0 ** np.ceil(np.log2(np.maximum(4 * scale, 1)))  # 2^r.
        self.gammas = np.sqrt(scale / self.budget)
        if self.gamma is not None:
            self.gammas[:] = self.gamma
            self.budget[:] = np.inf
        self.D = DominatingSet(rng.permutation(K))
        self.b = 0
        self.u = uniform(K)
        self.p = uniform(K)
        self.q = np.zeros(K)
        self.fixed = bool(problem.fixed_graph)

    def choose(self, context: Context) -> int:
        assert context.graph is not None
        if not self.fixed or self.D.size == 0:
            self.D.find(context.graph, False)
            self.b = int(math.log2(max(self.D.size, 1)))
            for i in range(len(self.u)):
                self.u[i] = self.D.taken[i] / self.D.size
        exploring_weights(self.z[self.b], 1.0, self.gammas[self.b], self.u, self.p)
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        assert feedback.graph is not None
        p = self.p
        q = self.q
        b = self.b
        K = len(self.p)
        reveal_probabilities(feedback.graph.rows, p, q)
        for j, i in enumerate(feedback.arms):
            self.z[b, i] += self.gammas[b] * feedback.losses[j] / q[i] / (1 << b)

        self.spent[b] += 1 + exposure(p, q) / (2 << b)
        if self.spent[b] > self.budget[b]:
            self.budget[b] *= 2
            self.gammas[b] = math.sqrt((1 << b) * math.log(K) / self.budget[b])
            self.z[b, :] = 0.0

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, if the graph stays as it was last shown."""
        p = np.empty_like(self.p)
        exploring_weights(self.z[self.b], 1.0, self.gammas[self.b], self.u, p)
        return p

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        log_k = math.log(instance.n_arms)
        if self.gamma is None:
            alpha = instance.alpha
            return Bound(
                "ln K (sqrt(alpha t ln Kt) + ln Kt)",
                "rate only",
                lambda t: log_k * (np.sqrt(alpha * t * np.log(k * t)) + np.log(k * t)),
            )
        numbers = [invariants.domination_number(g, time_limit=0) for g in set(instance.graphs)]
        fewest = min((number.lower for number in numbers), default=1)
        most = max((int(number.upper * (1 + log_k)) for number in numbers), default=k)
        used = {1 << size.bit_length() - 1 for size in range(fewest, min(most, k) + 1)}
        start = sum(used) * log_k / self.gamma
        slope = self.gamma * (1 + instance.mas / (2 * min(used)))
        formula = "Σ 2^b ln K/γ + γ t (1 + mas/2^(b+1))"
        return Bound(formula, "finite-time", lambda t: start + slope * t)
