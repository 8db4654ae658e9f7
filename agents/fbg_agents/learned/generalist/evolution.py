"""Trains the generalist by evolution strategies. It needs no torch."""

import math
import os
from collections.abc import Callable

import numpy as np

from fbg_agents.engine.task import SEED_LIMIT
from fbg_agents.learned.generalist.mixture import Family, draw_family, simulate
from fbg_agents.learned.generalist.rule import HIDDEN, SHAPES, Network, new_beliefs
from fbg_agents.learned.training.progress import Progress
from fbg_agents.learned.training.stages import Trainer, checked_output, run_stages
from fbg_agents.results.archive import Arrays
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_int, check_real
from fbg_gym.kernels.random import KEY_LIMIT

EPISODES = 1_000_000
N_FAMILIES = 2000
PAIRS = 500
"""The pairs of episodes in a generation."""
SIGMA = 0.08
"""The deviation of the noise on each weight."""
LEARNING_RATE = 0.02
CLIP = 30.0
"""The most that one pair's difference counts, in usual regrets of its family."""
FLOOR = 0.1
"""Added to a usual regret, which can be zero."""
_SIZES = [rows * columns for rows, columns in SHAPES.values()]
_ENDS = np.cumsum(_SIZES).tolist()


def as_network(weights: Floats) -> Network:
    """The network whose weights are the parts of one vector."""
    parts = zip(_ENDS, _SIZES, SHAPES.values(), strict=True)
    return Network(*(weights[end - size : end].reshape(shape) for end, size, shape in parts))


def regrets(family: Family, candidates: list[Floats], rng: np.random.Generator) -> list[float]:
    """The regret of each vector of weights on one new episode."""
    episode = family, family.draw_means(rng), int(rng.integers(KEY_LIMIT))
    sizes = family.n_arms, family.horizon
    return [simulate(as_network(w), new_beliefs(*sizes), *episode) for w in candidates]


def train_generalist(
    out: str | os.PathLike[str],
    *,
    steps: int | None = None,
    seed: int = 0,
    learning_rate: float | None = None,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> None:
    """Train a generalist on one core, as ``fbg train --policy generalist`` does.

    It plays random problems in a simulator of its own, and so meets no env's seed.

    Args:
        out: The ``.npz`` file to save, which is an agent for ``compare`` and ``bench``.
        steps: The episodes to play in all.
        seed: Decides the whole run.
        learning_rate: The first generation's. It falls linearly towards zero.
        overwrite: Start afresh, replacing ``out`` and its checkpoint.
        on_progress: Called before the first generation and after each.
    """
    rate = LEARNING_RATE if learning_rate is None else learning_rate
    trainer = Evolution(
        check_int("steps", EPISODES if steps is None else steps),
        check_int("seed", seed, 0, 2**30),
        check_real("learning_rate", rate, 0, 1, above=True),
    )
    run_stages(trainer, checked_output(out, (".npz",)), overwrite, on_progress)


class Evolution(Trainer):
    """Antithetic evolution strategies with Adam, on the mean log of each family's mean regret.

    Each pair plays one episode with the weights plus and minus some noise. The difference of its
    regrets, over the family's usual regret, estimates the objective's slope along that noise. A
    stage is a generation, and its regret is the geometric mean of the usual regrets.
    """

    def __init__(self, steps: int, seed: int, learning_rate: float) -> None:
        self.header = {"policy": "generalist"}
        self.plan = self.header | {"steps": steps, "seed": seed, "learning_rate": learning_rate}
        self._pairs = min(PAIRS, math.ceil(steps / 20))
        self.stage_steps = 2 * self._pairs
        self.n_stages = math.ceil(steps / self.stage_steps)
        self._families: dict[int, Family] = {}
        self._weights = self._rng(0).normal(0, 0.4, _ENDS[-1])
        network = as_network(self._weights)
        network.survey[:, HIDDEN:] = network.arm[:, HIDDEN:] = network.output[:] = 0
        self._moments = np.zeros((2, _ENDS[-1]))
        self._usual = np.zeros((2, N_FAMILIES))  # Fading sums of regrets, and of their number.

    def run_stage(self, stage: int) -> float:
        rng, weights, usual = self._rng(1, stage), self._weights, self._usual
        noise, slopes = rng.normal(0, SIGMA, (self._pairs, len(weights))), np.zeros(self._pairs)
        for pair, number in enumerate(rng.integers(N_FAMILIES, size=self._pairs).tolist()):
            if number not in self._families:
                self._families[number] = draw_family(self._rng(2, number))
            family = self._families[number]
            while usual[1, number] < 4:
                usual[:, number] += regrets(family, [weights], rng)[0], 1
            plus, minus = regrets(family, [weights + noise[pair], weights - noise[pair]], rng)
            slopes[pair] = (plus - minus) / (usual[0, number] / usual[1, number] + FLOOR)
            usual[:, number] = 0.98 * usual[:, number] + (plus + minus, 2)
        gradient = (slopes.clip(-CLIP, CLIP)[:, None] * noise).mean(0)
        decay = np.array([[0.8], [0.99]])
        self._moments = decay * self._moments + (1 - decay) * [gradient, gradient**2]
        mean, square = self._moments / (1 - decay ** (stage + 1))
        rate = self.plan["learning_rate"] * (1 - stage / self.n_stages)
        weights -= rate * mean / (np.sqrt(square) + 1e-12)
        total, count = usual[:, usual[1] > 0]
        return float(np.exp(np.log(total / count + FLOOR).mean()))

    def weights(self) -> Arrays:
        return as_network(self._weights.copy())._asdict()

    def state(self) -> Arrays:
        return self.weights() | {"moments": self._moments.copy(), "usual": self._usual.copy()}

    def restore(self, state: Arrays) -> None:
        self._weights = np.concatenate([state[name].ravel() for name in SHAPES])
        self._moments, self._usual = state["moments"].copy(), state["usual"].copy()

    def _rng(self, *place: int) -> np.random.Generator:
        seeds = np.random.SeedSequence(SEED_LIMIT + self.plan["seed"], spawn_key=place)
        return np.random.default_rng(seeds)
