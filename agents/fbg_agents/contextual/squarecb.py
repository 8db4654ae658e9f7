"""SquareCB and SquareCB.G: predictions of the losses, turned into a distribution over the arms."""

import numpy as np

from fbg_agents.contextual.closed_forms import NO_FORM, closed_form, inverse_gaps, shape_of
from fbg_agents.contextual.ridge import RidgeAgent
from fbg_agents.contextual.solver import TOLERANCE, Solver
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.inheritance import plays_as
from fbg_agents.core.needs import Needs
from fbg_agents.ops import draw
from fbg_agents.ops.choices import least
from fbg_agents.ops.minimax import MOST_ARMS
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_choice, check_flag, check_real
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem


class GapAgent(RidgeAgent):
    """An agent that draws its arm by the predicted gaps, scaled by gamma t^power.

    Attributes:
        g: The latest round's scaled gaps.
        p: The distribution that its arm was drawn from.
    """

    assumes = Needs(independent_graphs=True)

    def __init__(self, gamma: float, power: float) -> None:
        self.gamma = check_real("gamma", gamma, 0, 1e12)
        self.power = check_real("power", power, 0, 1)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.g = np.zeros(problem.n_arms)
        self.buffer = np.zeros(problem.n_arms)
        self.p = np.full(problem.n_arms, 1 / problem.n_arms)

    def choose(self, context: Context) -> int:
        self.look(context)
        scale = self.gamma * float(context.t) ** self.power
        best = least(self.f)
        for v in range(len(self.f)):
            self.g[v] = scale * (self.f[v] - best)
        self.weigh(context)
        return draw(self.p, self.stream)

    def weigh(self, context: Context) -> None:
        """Fill ``p`` from the gaps ``g``."""
        raise NotImplementedError

    @property
    def probabilities(self) -> Floats:
        """The distribution of the latest round; the next depends on features not yet seen."""
        return self.p.copy()


def too_large_to_solve(problem: Problem) -> str | None:
    """Why the solver cannot take ``problem``, or None if it can."""
    if problem.n_arms <= MOST_ARMS:
        return None
    return f"its solver takes at most {MOST_ARMS:,} arms, and there are {problem.n_arms:,}"


@jit(checked=False)
class SquareCB(GapAgent):
    r"""Inverse-gap weighting, which ignores the graph: the contextual bandit baseline.

    Ridge regression predicts each arm's loss f(v). With :math:`g = \gamma_t (f - \min f)`, every
    arm but the best is played with probability 1 / (K + g(v)). If the mean losses are linear in
    the features, a well-chosen constant :math:`\gamma` gives regret of order :math:`\sqrt{KTE}`,
    where E is the regression's total squared error. Rule and bound are recalled, not checked
    against the paper. Ours are the ridge models, a :math:`\gamma_t` that grows, and that
    arms which tie for best share the rest.

    Args:
        gamma: :math:`\gamma_t` is ``gamma * t**power``; more is greedier. The default did best of
            1, 10, 30 and 100 on scikit-learn's digits as a bandit.
        power: 0 gives the paper's constant.
        normalise: Put in place of K the number that makes 1 / (that + g) sum to 1 over all arms,
            as SquareCB.G does on a bandit.
        side_observations: Learn from every revealed loss, and not only from the arm played.

    References:
        Foster and Rakhlin, Beyond UCB: optimal and efficient contextual bandits with regression
        oracles, ICML 2020.
    """

    needs = Needs(features=True, self_loops=True)
    assumes = Needs()
    about = About("sqrt(K T E), E the squared error", "K n + n^2", "Foster, Rakhlin 2020")

    def __init__(
        self,
        *,
        gamma: float = 10.0,
        power: float = 0.5,
        normalise: bool = False,
        side_observations: bool = False,
    ) -> None:
        super().__init__(gamma, power)
        self.normalise = check_flag("normalise", normalise)
        self.side_observations = check_flag("side_observations", side_observations)
        if side_observations:
            self.assumes = GapAgent.assumes

    def weigh(self, context: Context) -> None:
        p = self.p
        if self.normalise:
            inverse_gaps(self.g, p)
            return
        rest, ties = 1.0, 0
        for v in range(len(p)):
            p[v] = 1.0 / (len(p) + self.g[v])
            rest -= p[v]
            ties += self.g[v] == 0.0
        for v in range(len(p)):
            if self.g[v] == 0.0:
                p[v] += max(rest, 0.0) / ties

    def update(self, feedback: Feedback) -> None:
        if self.side_observations:
            super().update(feedback)
        else:
            self.oracle.learn(feedback.arm, self.x, feedback.own_loss)


@jit(checked=False)
class SquareCBG(GapAgent):
    r"""SquareCB.G: explores only as much as the round's graph makes necessary.

    Ridge regression learns from every revealed loss, and predicts f(v). With
    :math:`g = \gamma_t (f - \min f)`, and w(v) the chance that v is revealed, it draws from the p
    that minimises

    .. math:: D = \max_a \; p \cdot g - g(a) + \sum_v (p(v) - [v = a])^2 / w(v).

    If the mean losses are linear in the features and :math:`\gamma` is constant, expected regret is
    at most :math:`\sum_t D_t / \gamma + \gamma E / 4`, where E is the regression's total squared
    error. Well tuned, that is of order :math:`\sqrt{\alpha T E}` on strongly observable graphs, up
    to logarithms, and grows as :math:`T^{2/3}` on weakly observable ones. The program is checked
    against Vowpal Wabbit's; bounds and closed forms are recalled from the paper.

    Ours are the ridge models, the solver, a :math:`\gamma_t` that grows, and the use of the
    closed form for undirected graphs on directed ones too, where it has mas in place of alpha. If
    a random graph leaves an arm that nothing reveals, that round is solved as if it had a loop.

    On a probabilistic graph whose draws are not shown before the round, it solves the program on
    the edges' chances, if those are known.

    Args:
        gamma: :math:`\gamma_t` is ``gamma * t**power``; more is greedier. The default did best of
            1, 10, 30 and 100 on scikit-learn's digits as a bandit. Vowpal Wabbit's is 1.
        power: 0 gives the paper's constant.
        method: ``"auto"`` takes a closed form on graphs with all self-loops, on the loopless clique
            and in apple tasting, and solves elsewhere. ``"solver"`` always solves.
        tolerance: How far the solver's D may exceed the least, as a share of it or of 1.

    References:
        Zhang, Zhang, Vrousgou, Luo and Mineiro, Practical contextual bandits with feedback graphs,
        NeurIPS 2023.
    """

    needs = Needs(graph="before", features=True)
    about = About(
        "sqrt(alpha T E), E the squared error", "K n + d n^2; K^3 to solve", "Zhang et al. 2023"
    )

    def __init__(
        self,
        *,
        gamma: float = 10.0,
        power: float = 0.5,
        method: str = "auto",
        tolerance: float = TOLERANCE,
    ) -> None:
        super().__init__(gamma, power)
        self.method = check_choice("method", method, ("auto", "solver"))
        self.tolerance = check_real("tolerance", tolerance, 0, 1, above=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.always_solves = self.method == "solver"
        self.fixed = bool(problem.fixed_graph)
        self.solver = Solver(problem.n_arms if self._may_solve(problem) else 0, self.tolerance)
        self.shape = -1

    def weigh(self, context: Context) -> None:
        assert context.graph is not None
        graph = context.graph.rows
        if self.shape < 0 or not self.fixed:
            self.shape = NO_FORM if self.always_solves else shape_of(graph)
            if self.shape == NO_FORM:
                _write_matrix(graph, self.solver.matrix)
        if self.shape == NO_FORM:
            self.solver.solve(self.g, self.p)
        else:
            closed_form(self.shape, graph, self.g, self.p, self.buffer, self.stream)

    def suited_to(self, problem: Problem) -> Agent:
        by_chances = problem.edge_probabilities is not None and problem.reveal != "informed"
        if not (by_chances and plays_as(self, SquareCBG)):
            return self
        options = {"gamma": self.gamma, "power": self.power, "tolerance": self.tolerance}
        return ProbabilisticSquareCBG(method="solver", **options)

    def _may_solve(self, problem: Problem) -> bool:
        return self.method == "solver" or not problem.self_loops

    def size_refusal(self, problem: Problem) -> str | None:
        solver = too_large_to_solve(problem) if self._may_solve(problem) else None
        return solver or super().size_refusal(problem)

    def graph_refusal(self, graph: FeedbackGraph) -> str | None:
        revealers = np.bincount(graph.rows.indices, minlength=graph.n_arms)
        if revealers.all():
            return None
        return f"no arm reveals arm {graph.labels[int(revealers.argmin())]!r}"


@jit(checked=False)
class ProbabilisticSquareCBG(SquareCBG):
    """SquareCB.G on the known chances of the edges."""

    needs = Needs(features=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.solver.matrix[:] = problem.edge_probabilities

    def weigh(self, context: Context) -> None:
        self.solver.solve(self.g, self.p)


@kernel
def _write_matrix(graph: Rows, matrix: Floats) -> None:
    """Write the adjacency matrix, with a self-loop for any arm that nothing reveals."""
    k = len(graph.indptr) - 1
    if len(matrix) != k:
        raise ValueError("This graph lacks a self-loop that the problem promised.")
    matrix[:] = 0.0
    for u in range(k):
        for edge in range(graph.indptr[u], graph.indptr[u + 1]):
            matrix[u, graph.indices[edge]] = 1.0
    for v in range(k):
        revealers = 0.0
        for u in range(k):
            revealers += matrix[u, v]
        if revealers == 0.0:
            matrix[v, v] = 1.0
