"""Online ridge regression, the oracle of every contextual agent, and their base class."""

import math

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.needs import Needs
from fbg_agents.ops import new_stream
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import MAX_TABLE_CELLS
from fbg_gym.records import Context, Feedback, Problem


class Ridge:
    """Several ridge regressions on the same features, each with penalty 1 and centred on 1/2.

    Model v predicts 1/2 + theta[v].x. Its matrix P = (I + the sum of x x')^-1 is kept as a square
    root, by Potter's update, so that rounding cannot make it indefinite when features are large.

    Example:
        >>> ridge, x = Ridge(n_models=1, n_features=2), np.array([1.0, 0.0])
        >>> ridge.learn(0, x, 1.0)
        >>> round(ridge.predict(0, x), 2), round(ridge.width(0, x) ** 2, 2)
        (0.75, 0.5)
    """

    def __init__(self, n_models: int, n_features: int) -> None:
        self.theta = np.zeros((n_models, n_features))
        self.roots = np.tile(np.eye(n_features), (n_models, 1, 1))
        self.buffer = np.zeros(n_features)

    def predict(self, v: int, x: Floats) -> float:
        """What model v expects at x."""
        return _predict(self.theta[v], x)

    def width(self, v: int, x: Floats) -> float:
        """How unsure model v is at x: the square root of x.Px."""
        return math.sqrt(_project(self.roots[v], x, self.buffer))

    def learn(self, v: int, x: Floats, y: float) -> None:
        """Let model v take in the outcome y at x."""
        _learn(self.theta[v], self.roots[v], x, y, self.buffer)


class RidgeAgent(Agent):
    """An agent with a ridge model of each arm's loss, which learns from all that is revealed.

    Attributes:
        x: The latest round's features.
        f: Each arm's predicted loss there.
    """

    settings = ("contextual",)
    needs = Needs(features=True)
    unit_losses = True

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.oracle = Ridge(problem.n_arms, problem.n_features)
        self.x = np.zeros(problem.n_features)
        self.f = np.zeros(problem.n_arms)

    def look(self, context: Context) -> None:
        """Keep the round's features in ``x``, and the predictions for them in ``f``."""
        features = context.features
        assert features is not None
        for j in range(len(self.x)):
            self.x[j] = features[j]
        for v in range(len(self.f)):
            self.f[v] = self.oracle.predict(v, self.x)

    def update(self, feedback: Feedback) -> None:
        for j, v in enumerate(feedback.arms):
            self.oracle.learn(v, self.x, feedback.losses[j])

    def size_refusal(self, problem: Problem) -> str | None:
        cells = problem.n_arms * problem.n_features**2
        if cells <= MAX_TABLE_CELLS:
            return None
        return (
            f"its models of {problem.n_arms:,} arms on {problem.n_features:,} features would hold "
            f"{cells:,} numbers, and the limit is {MAX_TABLE_CELLS:,}"
        )


@kernel
def _predict(theta: Floats, x: Floats) -> float:
    total = 0.5
    for j in range(len(x)):
        total += theta[j] * x[j]
    return total


@kernel
def _project(root: Floats, x: Floats, out: Floats) -> float:
    """Write S'x, where P = S S', and return its squared length x.Px."""
    out[:] = 0.0
    for i in range(len(x)):
        entry = x[i]
        if entry != 0.0:
            for j in range(len(x)):
                out[j] += entry * root[i, j]
    square = 0.0
    for j in range(len(x)):
        square += out[j] ** 2
    return square


@kernel
def _learn(theta: Floats, root: Floats, x: Floats, y: float, projected: Floats) -> None:
    """With the gain k = Px / (1 + x.Px): theta += k (y - prediction), and P -= k (Px)'."""
    error = y - _predict(theta, x)
    share = 1.0 / (1.0 + _project(root, x, projected))
    shrink = 1.0 / (1.0 + math.sqrt(share))
    for i in range(len(x)):
        gain = 0.0
        for j in range(len(x)):
            gain += root[i, j] * projected[j]
        gain *= share
        theta[i] += gain * error
        for j in range(len(x)):
            root[i, j] -= shrink * gain * projected[j]
