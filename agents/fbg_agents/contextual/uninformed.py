"""SquareCB.UG: SquareCB.G on a prediction of a graph that is not shown before the round."""

import math

import numpy as np

from fbg_agents.contextual.closed_forms import cover
from fbg_agents.contextual.ridge import Ridge
from fbg_agents.contextual.solver import TOLERANCE, Solver
from fbg_agents.contextual.squarecb import GapAgent, too_large_to_solve
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.inheritance import plays_as
from fbg_agents.core.needs import Needs
from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import check_choice, check_real
from fbg_gym.game import Game
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import MAX_TABLE_CELLS
from fbg_gym.records import Context, Feedback, Problem

_LEAST_CHANCE = 1e-6
_RATE = 1.0


class EdgeModels:
    """A logistic regression for each edge, on the features and a constant, trained on log loss.

    The steps are AdaGrad's, each divided by the greatest size that its feature has had, so that
    the features' units do not matter.
    """

    def __init__(self, n_arms: int, n_features: int) -> None:
        self.weights = np.zeros((n_arms, n_arms, n_features + 1))
        self.squares = np.zeros((n_arms, n_arms, n_features + 1))
        self.x = np.ones(n_features + 1)
        self.sizes = np.full(n_features, 1e-12)

    def predict(self, x: Floats, chances: Floats) -> None:
        """Write the chance of each edge at the features x."""
        for j in range(len(x)):
            self.sizes[j] = max(self.sizes[j], abs(x[j]))
            self.x[j] = x[j] / self.sizes[j] / math.sqrt(len(x))
        _predict(self.weights, self.x, chances)

    def learn(self, u: int, revealed: Arms, chances: Floats) -> None:
        """Take in the arms that u revealed, where ``chances`` were the latest predictions."""
        _descend(self.weights[u], self.squares[u], self.x, chances[u], revealed)


@jit(checked=False)
class SquareCBUG(GapAgent):
    r"""SquareCB.UG: SquareCB.G where the graph is not shown before the round.

    A second model predicts each edge's chance from the features, and the program of
    :class:`SquareCBG` is solved on those chances. That model is trained by log loss, on the whole
    graph if it is shown, and else on the row of the arm played. If both models are well specified,
    and the graphs are strongly observable and independent of the losses given the features, regret
    is of order :math:`\sqrt{\alpha T E}` up to logarithms, with E the greater of the two models'
    total errors. The outline is checked against the paper's abstract; the bound is recalled. Ours
    are the models, a logistic regression for each edge, and a :math:`\gamma_t` that grows.

    In a first-price auction the graph depends on the losses, so it predicts the rival's price and
    the item's value instead, by ridge regression, and derives both losses and graph from these.
    It takes the price to be normal about its prediction.

    Args:
        gamma: As for :class:`SquareCBG`.
        power: As for :class:`SquareCBG`.
        method: ``"solver"``, or ``"cover"`` for the cheap closed form on the likeliest graph, which
            needs all self-loops and has no guarantee.
        tolerance: As for :class:`SquareCBG`.
        spread: In an auction, the standard deviation of the price about its mean. By default it is
            estimated from the regression's errors.

    References:
        Zhang, Zhang, Luo and Mineiro, Efficient contextual bandits with uninformed feedback graphs,
        ICML 2024.
    """

    about = About(
        "sqrt(alpha T E), E both models' error", "K^3 to solve, + K^2 n", "Zhang et al. 2024"
    )

    def __init__(
        self,
        *,
        gamma: float = 10.0,
        power: float = 0.5,
        method: str = "solver",
        tolerance: float = TOLERANCE,
        spread: float | None = None,
    ) -> None:
        super().__init__(gamma, power)
        self.method = check_choice("method", method, ("solver", "cover"))
        self.tolerance = check_real("tolerance", tolerance, 0, 1, above=True)
        self.spread = None if spread is None else check_real("spread", spread, 1e-9, 1e9)
        if method == "cover":
            self.needs = Needs(features=True, self_loops=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        k = problem.n_arms
        self.solver = Solver(k, self.tolerance)
        self.solves = self.method == "solver"
        self.likeliest = Rows(np.zeros(k + 1, np.int64), np.zeros(k * k, np.int32))
        self.edges = EdgeModels(k, problem.n_features)
        self.self_loops = bool(problem.self_loops)

    def predict_graph(self, chances: Floats) -> None:
        """Write the chance of each edge in this round."""
        self.edges.predict(self.x, chances)
        for v in range(len(chances) if self.self_loops else 0):
            chances[v, v] = 1.0

    def weigh(self, context: Context) -> None:
        self.predict_graph(self.solver.matrix)
        if self.solves:
            self.solver.solve(self.g, self.p)
        else:
            _write_likeliest(self.solver.matrix, self.likeliest)
            cover(self.likeliest, self.g, self.p, self.buffer, self.stream)

    def update(self, feedback: Feedback) -> None:
        super().update(feedback)
        graph = feedback.graph
        if graph is None:
            self.edges.learn(feedback.arm, feedback.arms, self.solver.matrix)
        else:
            indptr, indices = graph.rows
            for u in range(len(self.f)):
                self.edges.learn(u, part(indices, indptr[u], indptr[u + 1]), self.solver.matrix)

    def suited_to(self, problem: Problem) -> Agent:
        if problem.bids is None or not plays_as(self, SquareCBUG):
            return self
        names = "gamma", "power", "method", "tolerance", "spread"
        return BiddingSquareCBUG(**{name: getattr(self, name) for name in names})

    def size_refusal(self, problem: Problem) -> str | None:
        if (cells := 2 * problem.n_arms**2 * problem.n_features) > MAX_TABLE_CELLS:
            return f"its models of the edges would hold {cells:,} numbers"
        return too_large_to_solve(problem) or super().size_refusal(problem)

    def unmet_assumption(self, game: Game) -> str | None:
        return None if self.method == "solver" else "method='solver'"


@jit(checked=False)
class BiddingSquareCBUG(SquareCBUG):
    """SquareCB.UG in a first-price auction, from models of the rival's price and the value."""

    assumes = Needs()

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.bids = np.array(problem.bids)
        self.wins = np.zeros(problem.n_arms)
        self.prices = Ridge(2, problem.n_features)  # Models 0 and 1: the rival's, and the value.
        self.known_spread = self.spread or 0.0
        self.errors = 1 / 12  # As for one uniform price.

    def look(self, context: Context) -> None:
        features = context.features
        assert features is not None
        for j in range(len(self.x)):
            self.x[j] = features[j]
        price = self.prices.predict(0, self.x)
        value = self.prices.predict(1, self.x)
        spread = self.known_spread if self.known_spread else math.sqrt(self.errors / context.t)
        for v in range(len(self.bids)):
            self.wins[v] = math.erfc((price - self.bids[v]) / (spread * math.sqrt(2))) / 2
            self.f[v] = (1 - self.wins[v] * (value - self.bids[v])) / 2

    def predict_graph(self, chances: Floats) -> None:
        wins = self.wins
        for v in range(0 if self.solves else len(wins)):  # The graph of the predicted price.
            wins[v] = wins[v] >= 0.5
        for u in range(len(wins)):
            for v in range(len(wins)):  # Both lose, or u wins and v is no lower.
                chances[u, v] = 1 - wins[max(u, v)] + (wins[u] if v >= u else 0.0)

    def update(self, feedback: Feedback) -> None:
        readings = feedback.readings
        assert readings is not None
        error = readings.values[0] - self.prices.predict(0, self.x)
        self.errors += error**2 / (1 + self.prices.width(0, self.x) ** 2)
        for j, source in enumerate(readings.sources):
            self.prices.learn(source, self.x, readings.values[j])


@kernel
def _predict(weights: Floats, x: Floats, chances: Floats) -> None:
    for u in range(len(chances)):
        for v in range(len(chances)):
            score = 0.0
            for j in range(len(x)):
                score += weights[u, v, j] * x[j]
            chances[u, v] = max(1 / (1 + math.exp(min(-score, 50.0))), _LEAST_CHANCE)


@kernel
def _descend(weights: Floats, squares: Floats, x: Floats, chances: Floats, revealed: Arms) -> None:
    place = 0
    for v in range(len(chances)):
        present = place < len(revealed) and revealed[place] == v
        place += present
        error = chances[v] - present
        for j in range(len(x)):
            slope = error * x[j]
            if slope**2 > 0.0:
                squares[v, j] += slope**2
                weights[v, j] -= _RATE * slope / math.sqrt(squares[v, j])


@kernel
def _write_likeliest(chances: Floats, graph: Rows) -> None:
    count = 0
    for u in range(len(chances)):
        for v in range(len(chances)):
            if chances[u, v] > 0.5:
                graph.indices[count] = v
                count += 1
        graph.indptr[u + 1] = count
