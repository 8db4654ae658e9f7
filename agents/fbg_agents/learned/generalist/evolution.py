"""Trains the generalist by evolution strategies. It needs no torch."""

import math
import os
from collections.abc import Callable

import numpy as np

from fbg_agents.engine.task import SEED_LIMIT
from fbg_agents.learned.generalist import network as layout
from fbg_agents.learned.generalist.agent import read_network
from fbg_agents.learned.generalist.mixture import KINDS, Family, draw_family
from fbg_agents.learned.generalist.network import SHAPES, Network
from fbg_agents.learned.generalist.simulator import simulate
from fbg_agents.learned.pretrained import STATIONARY_GENERALIST
from fbg_agents.learned.training.progress import Progress
from fbg_agents.learned.training.stages import Trainer, checked_output, run_stages
from fbg_agents.results.archive import Arrays
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_int, check_real

EPISODES = 1_600_000
N_FAMILIES = 6000
PAIRS = 1000
"""The pairs of episodes in a generation."""
SIGMA = 0.08
"""The deviation of the noise on each weight."""
LEARNING_RATE = 0.008
ADAM_DECAYS = (0.8, 0.99)
CLIP = 30.0
"""The most that one pair's difference counts, in usual regrets of its family."""
FLOOR = 0.1
"""Added to a usual regret, which can be zero."""
N_WEIGHTS = sum(math.prod(shape) for shape in SHAPES.values())


def as_network(weights: Floats) -> Network:
    """The network whose arrays are views of the parts of one vector."""
    parts = []
    start = 0
    for shape in SHAPES.values():
        end = start + math.prod(shape)
        parts.append(weights[start:end].reshape(shape))
        start = end
    return Network(*parts)


def as_vector(network: Network) -> Floats:
    """A copy of all the weights."""
    return np.concatenate([part.ravel() for part in network])


def initial_network() -> Network:
    """The generalist for i.i.d. losses, with first guesses for the weights that it lacks."""
    network = read_network(STATIONARY_GENERALIST)
    shared = network.shared
    shared[layout.CONSTANT, layout.THRESHOLD] = 2.0
    shared[layout.DISPERSION, layout.THRESHOLD] = 0.5
    shared[layout.CHANGED, layout.THRESHOLD] = -1.3
    shared[layout.CONSTANT, [layout.SHIFT, layout.TRIES, layout.SIDE_COUNT]] = 0.0
    # Without self-loops, side observations are all that there is to learn from.
    shared[layout.BLIND_DENSE_SHARE, [layout.SATURATION, layout.TRUST]] = 1.0
    shared[layout.BLIND_SPARSE_SHARE, [layout.SATURATION, layout.TRUST]] = 1.0
    shared[layout.BLIND_DENSE_SHARE, [layout.DOUBT, layout.LEAD]] = 1.0, 0.7
    shared[layout.BLIND_SPARSE_SHARE, [layout.DOUBT, layout.LEAD]] = 1.0
    network.arm[layout.BLIND_DENSE, [layout.SIDE_BONUS, layout.WORTH_FACTOR]] = 1.2, 2.0
    network.arm[layout.BLIND_SPARSE, [layout.SIDE_BONUS, layout.WORTH_FACTOR]] = 1.0, 1.5
    network.arm[layout.BLIND_DENSE_TIME, layout.WORTH_FACTOR] = 1.2
    network.arm[layout.BLIND_SPARSE_TIME, layout.WORTH_FACTOR] = 2.0
    return network


def trained_on(kind: str) -> Floats:
    """A mask of the weights that problems of this kind train.

    Each kind trains the weights of the inputs and outputs that only it uses. So the others cannot
    trade away regret on stationary problems, except through the change test's false alarms.
    """
    mask = np.zeros(N_WEIGHTS)
    shared, arm, output = as_network(mask)
    index = slice(layout.THRESHOLD)  # The columns that set the indices.
    match kind:
        case "stationary":
            shared[: layout.CHANGED, : layout.KEPT] = 1
            arm[: layout.BLIND_DENSE] = 1
            output[:] = 1
        case "changing":
            shared[: layout.CHANGED, layout.THRESHOLD : layout.TRIES] = 1
            shared[layout.CHANGED : layout.BLIND_DENSE_SHARE, : layout.TRIES] = 1
        case "loopless":
            shared[layout.BLIND_DENSE_SHARE : layout.DEPENDENT, index] = 1
            shared[layout.BLIND_DENSE_SHARE : layout.DEPENDENT, layout.TRIES] = 1
            arm[layout.BLIND_DENSE :] = 1
        case "dependent":
            shared[layout.DEPENDENT, index] = 1
            shared[: layout.CHANGED, layout.SIDE_COUNT] = 1
    return mask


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

    It starts from the shipped weights for stationary problems. It plays random problems in a
    simulator of its own, and so meets no env's seed.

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
        self._masks = {kind: trained_on(kind) for kind in KINDS}
        self._weights = as_vector(initial_network())
        self._moments = np.zeros((2, N_WEIGHTS))
        # A family's usual regret is the quotient of these sums, in which old episodes fade.
        self._regrets = np.zeros(N_FAMILIES)
        self._episodes = np.zeros(N_FAMILIES)

    def run_stage(self, stage: int) -> float:
        rng = self._rng(1, stage)
        gradient = np.zeros(N_WEIGHTS)
        for number in rng.integers(N_FAMILIES, size=self._pairs).tolist():
            gradient += self._play_pair(number, rng) / self._pairs
        self._adam_step(gradient, stage)
        met = self._episodes > 0
        usual = self._regrets[met] / self._episodes[met] + FLOOR
        return float(np.exp(np.log(usual).mean()))

    def weights(self) -> Arrays:
        return as_network(self._weights.copy())._asdict()

    def state(self) -> Arrays:
        return self.weights() | {
            "moments": self._moments.copy(),
            "regrets": self._regrets.copy(),
            "episodes": self._episodes.copy(),
        }

    def restore(self, state: Arrays) -> None:
        self._weights = as_vector(Network(*(state[name] for name in SHAPES)))
        self._moments = state["moments"].copy()
        self._regrets = state["regrets"].copy()
        self._episodes = state["episodes"].copy()

    def _play_pair(self, number: int, rng: np.random.Generator) -> Floats:
        """One pair's estimate of the gradient, from an episode of the family with this number."""
        if number not in self._families:
            self._families[number] = draw_family(self._rng(2, number))
        family = self._families[number]
        while self._episodes[number] < 4:
            self._regrets[number] += simulate(as_network(self._weights), family.draw_episode(rng))
            self._episodes[number] += 1
        usual = self._regrets[number] / self._episodes[number] + FLOOR

        noise: Floats = rng.normal(0, SIGMA, N_WEIGHTS) * self._masks[family.kind]
        episode = family.draw_episode(rng)
        plus = simulate(as_network(self._weights + noise), episode)
        minus = simulate(as_network(self._weights - noise), episode)
        self._regrets[number] = 0.98 * self._regrets[number] + plus + minus
        self._episodes[number] = 0.98 * self._episodes[number] + 2
        slope: float = np.clip((plus - minus) / usual, -CLIP, CLIP)
        return slope * noise

    def _adam_step(self, gradient: Floats, stage: int) -> None:
        decays = np.array(ADAM_DECAYS)[:, None]
        self._moments = decays * self._moments + (1 - decays) * [gradient, gradient**2]
        mean, square = self._moments / (1 - decays ** (stage + 1))
        rate = self.plan["learning_rate"] * (1 - stage / self.n_stages)
        self._weights -= rate * mean / (np.sqrt(square) + 1e-12)

    def _rng(self, *place: int) -> np.random.Generator:
        seeds = np.random.SeedSequence(SEED_LIMIT + self.plan["seed"], spawn_key=place)
        return np.random.default_rng(seeds)
