"""Exp3-DOM: exponential weights that explore a dominating set of each round's graph."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial._dominating import Cover, dominate, new_cover
from fbg_agents.adversarial.weights import uniform
from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import draw
from fbg_agents.ops.exponential_weights import exponential_weights, exposure
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs import invariants
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import reveal_probabilities
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    z: Floats  # Minus the log-weights: one row per copy b. The next three have one entry per copy.
    gamma: Floats
    spent: Floats
    budget: Floats  # 2^r, or infinity for a fixed gamma.
    p: Floats
    q: Floats
    cover: Cover
    fixed_graph: bool


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    p, cover = state.p, state.cover
    if not state.fixed_graph or cover.size[0] == 0:
        dominate(graph, cover, False)
    b = _copy(cover.size[0])
    exponential_weights(state.z[b], 1.0, p)
    for i in range(len(p)):
        p[i] = (1 - state.gamma[b]) * p[i] + state.gamma[b] * cover.taken[i] / cover.size[0]
    return draw(p, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    p, q, b = state.p, state.q, _copy(state.cover.size[0])
    reveal_probabilities(seen.graph, p, q)
    for j, i in enumerate(seen.arms):
        state.z[b, i] += state.gamma[b] * seen.losses[j] / q[i] / (1 << b)
    state.spent[b] += 1 + exposure(p, q) / (2 << b)
    if state.spent[b] > state.budget[b]:
        state.budget[b] *= 2
        state.gamma[b] = math.sqrt((1 << b) * math.log(len(p)) / state.budget[b])
        state.spent[b] = 0.0
        for arm in range(len(p)):
            state.z[b, arm] = 0.0


@kernel
def _copy(size: int) -> int:
    """floor(log2 size)."""
    b = 0
    while 2 << b <= size:
        b += 1
    return b


class Exp3DOM(CompiledAgent[State]):
    r"""Exponential weights that explore a dominating set, for directed graphs shown beforehand.

    It keeps a copy of the weights for each :math:`b = 0 .. \lfloor \log_2 K \rfloor`. Each round
    it takes a greedy dominating set D and uses only copy :math:`b = \lfloor \log_2 |D| \rfloor`:

    .. math:: p_t = (1 - \gamma_b) w_b + \gamma_b \mathrm{Unif}(D), \quad
        w_b(i) \propto e^{-z_b(i)}

    A revealed arm's :math:`z_b(i)` grows by :math:`\gamma_b / 2^b` times its loss over the chance
    :math:`q_t(i)` that it was revealed. The rate is :math:`\gamma_b = \sqrt{2^b \ln K / 2^r}`. Once
    a copy's sum of :math:`1 + Q_t / 2^{b+1}` passes :math:`2^r`, where
    :math:`Q_t = \sum_i p_t(i) / q_t(i)`, its r goes up by one and it starts afresh. So it needs
    neither T nor alpha, and regret is of order
    :math:`\ln K \sqrt{\ln(KT) \sum_t \alpha_t} + \ln K \ln KT`.

    The estimate and the mixing are checked against Kocák et al. (2014); the rest is recalled.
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
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, gamma: float | None = None) -> None:
        self.gamma = None if gamma is None else check_real("gamma", gamma, 0, 1, above=True)

    def initial_state(self, problem: Problem) -> State:
        k, copies = problem.n_arms, problem.n_arms.bit_length()
        scale = 2.0 ** np.arange(copies) * math.log(k)
        budget = 2.0 ** np.ceil(np.log2(np.maximum(4 * scale, 1)))
        gamma = np.sqrt(scale / budget)
        if self.gamma is not None:
            gamma[:], budget[:] = self.gamma, np.inf
        cover = new_cover(self.rng.permutation(k))
        z, fixed = np.zeros((copies, k)), bool(problem.fixed_graph)
        return State(z, gamma, np.zeros(copies), budget, uniform(k), np.zeros(k), cover, fixed)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm, if the graph stays as it was last shown."""
        state, w = self.state, uniform(self.problem.n_arms)
        if size := int(state.cover.size[0]):
            b = size.bit_length() - 1
            exponential_weights(state.z[b], 1.0, w)
            w += state.gamma[b] * (state.cover.taken / size - w)
        return w

    def guarantee(self, instance: Instance) -> Bound | str:
        k, log_k = instance.n_arms, math.log(instance.n_arms)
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
