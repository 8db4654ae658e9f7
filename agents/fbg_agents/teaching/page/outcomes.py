"""What every arm would give in every round of an episode, so that a page can be played."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.rendering.history import History
from fbg_gym.rendering.scene import Scene, scene_of

IN_THE_TERMINAL = "Without --html, fbg play plays it in the terminal."


class Outcome(NamedTuple):
    """A round in which one arm is played.

    Attributes:
        scene: What the learner sees after it, as if it were the only round so far.
        regret: What it adds to the regret, apart from the cost of a switch.
    """

    scene: Scene
    regret: float


def opening_scene(game: Game, seed: int) -> Scene:
    """What the learner sees before round 1."""
    return scene_of(game.run(seed), None, History(game.problem), "learner", False)


def outcome_table(game: Game, seed: int, rounds: int) -> list[list[Outcome | None]]:
    """Rounds x arms, with None for an arm that sleeps.

    It plays the episode once for each arm. That tells all only if no round depends on the arms
    played before it, so one more play, of random arms, has to agree with the table.
    """
    table: list[list[Outcome | None]] = [[None] * game.n_arms for _ in range(rounds)]
    for arm in range(game.n_arms):

        def if_awake(awake: Ints, arm: int = arm) -> int:
            return arm if arm in awake else int(awake[0])

        for row, outcome in zip(table, _play(game, seed, rounds, if_awake), strict=True):
            if outcome.scene.arm == arm:
                row[arm] = outcome
    rng = np.random.default_rng(seed)
    for row, outcome in zip(table, _play(game, seed, rounds, rng.choice), strict=True):
        if not _agree(outcome, row[outcome.scene.arm or 0]):
            raise InputError(
                "A page cannot work this problem out beforehand: what an arm gives in round "
                f"{outcome.scene.t} depends on the arms played earlier. {IN_THE_TERMINAL}"
            )
    return table


def _play(game: Game, seed: int, rounds: int, choose: Callable[[Ints], int]) -> Iterator[Outcome]:
    episode = game.run(seed)
    no_history = History(game.problem)
    last_arm = None
    last_regret = 0.0
    for _ in range(rounds):
        awake = episode.context().awake
        arm = int(choose(np.arange(game.n_arms) if awake is None else awake.astype(np.int64)))
        feedback, _ = episode.play(arm)
        regret = float(episode.ledger.add(np.array([arm]))[0])
        fee = 0.0 if arm == last_arm else game.facts.switching_cost
        scene = scene_of(episode, feedback, no_history, "learner", False)
        yield Outcome(scene, regret - last_regret - fee)
        last_arm, last_regret = arm, regret


def _agree(one: Outcome, other: Outcome | None) -> bool:
    return (
        other is not None
        and bool(np.isclose(one.regret, other.regret))
        and np.array_equal(one.scene.losses, other.scene.losses, equal_nan=True)
        and np.array_equal(one.scene.asleep, other.scene.asleep)
        and one.scene.drawn.remark == other.scene.drawn.remark
    )
