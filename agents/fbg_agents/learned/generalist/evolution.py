"""Trains the generalist by evolution strategies. It needs no torch."""

import numpy as np

from fbg_agents.engine.task import SEED_LIMIT
from fbg_agents.learned.generalist.mixture import Family, draw_family, simulate
from fbg_agents.learned.generalist.rule import HIDDEN, SHAPES, Network, new_beliefs
from fbg_gym.arrays import Floats
from fbg_gym.kernels.random import KEY_LIMIT

N_FAMILIES = 2000
PAIRS = 500
"""The pairs of episodes in a generation."""
SIGMA = 0.06
"""The deviation of the noise on each weight."""
LEARNING_RATE = 0.015
CLIP = 30.0
"""The most that one pair's difference counts, in usual regrets of its family."""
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


class Evolution:
    """Antithetic evolution strategies with Adam, on the mean log of each family's mean regret.

    Each pair plays one episode with the weights plus and minus some noise. The difference of its
    regrets, over the family's usual regret, estimates the objective's slope along that noise.

    Attributes:
        state: All that changes, as named arrays.
    """

    def __init__(self, seed: int) -> None:
        self._seed = SEED_LIMIT + seed
        self._families: dict[int, Family] = {}
        weights = np.random.default_rng([self._seed, 0]).normal(0, 0.4, _ENDS[-1])
        network = as_network(weights)
        network.survey[:, HIDDEN:] = network.arm[:, HIDDEN:] = network.output[:] = 0
        self.state = {
            "weights": weights,
            "moments": np.zeros((2, len(weights))),
            "usual": np.zeros((2, N_FAMILIES)),  # Fading sums of regrets, and of their number.
        }

    def advance(self, generation: int, rate: float) -> tuple[int, float]:
        """Play a generation, counted from 0, and take a step.

        Returns:
            The rounds played, and the geometric mean of the families' usual regrets.
        """
        rng = np.random.default_rng([self._seed, 1, generation])
        weights, moments, usual = (self.state[name] for name in ("weights", "moments", "usual"))
        noise, slopes, rounds = rng.normal(0, SIGMA, (PAIRS, len(weights))), np.zeros(PAIRS), 0
        for pair, number in enumerate(rng.integers(N_FAMILIES, size=PAIRS).tolist()):
            family = self._family(number)
            while usual[1, number] < 6:
                usual[:, number] += regrets(family, [weights], rng)[0], 1
            plus, minus = regrets(family, [weights + noise[pair], weights - noise[pair]], rng)
            slopes[pair] = (plus - minus) / (usual[0, number] / usual[1, number] + 0.1)
            usual[:, number] = 0.99 * usual[:, number] + (plus + minus, 2)
            rounds += 2 * family.horizon
        gradient = (slopes.clip(-CLIP, CLIP)[:, None] * noise).mean(0)
        decay = np.array([[0.8], [0.99]])
        moments[:] = decay * moments + (1 - decay) * [gradient, gradient**2]
        mean, square = moments / (1 - decay ** (generation + 1))
        weights -= rate * mean / (np.sqrt(square) + 1e-12)
        total, count = usual[:, usual[1] > 0]
        return rounds, float(np.exp(np.log(total / count + 0.1).mean()))

    def _family(self, number: int) -> Family:
        if number not in self._families:
            self._families[number] = draw_family(np.random.default_rng([self._seed, 2, number]))
        return self._families[number]
