"""What a player was trained on, and the one check that it is not scored on the same."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fbg_agents.engine.task import Task, check_seeds
from fbg_gym.errors import InputError

if TYPE_CHECKING:
    from fbg_agents.engine.players import Player

_KINDS = {
    "table": "this very table; train and score on different rows",
    "instance": "this very instance; score it with another instance_seed, or with none",
}
_ASKING = (
    "To score it in sample all the same, enter it as from_sb3(model, in_sample=True), or write "
    ":in_sample=true after its file's name."
)


class Training(NamedTuple):
    """What a player is known to have trained on.

    Attributes:
        seeds: The env seeds of its training episodes, of those that can be scored.
        data: What :func:`data_of` gave for its training problems.
        in_sample: The user asked to score it on these all the same.
    """

    seeds: frozenset[int] = frozenset()
    data: frozenset[str] = frozenset()
    in_sample: bool = False

    def seeds_met(self) -> frozenset[int]:
        """Its seeds, and those of its pinned instances: run s has the instance that s pins."""
        pinned = (re.match(r"instance:seed=(\d+)", key) for key in self.data)
        return self.seeds.union(int(found[1]) for found in pinned if found)


def data_of(game: Any) -> frozenset[str]:
    """Fingerprints of what all episodes of ``game`` share, and so a model could learn by heart.

    That is its table of losses, in any order of its rows and arms and under any graph, and an
    instance that ``instance_seed=`` pins. A problem that is drawn afresh has none.
    """
    losses = getattr(game, "losses", None)  # An MDP has no loss process.
    found = {f"table:{_digest(table)}" for table in (losses.tables() if losses else ())}
    if getattr(game, "instance_seed", None) is not None:
        found.add(instance_key(game.instance_seed, game.n_arms))
    return frozenset(found)


def instance_key(seed: int, n_arms: int) -> str:
    """The fingerprint of a pinned instance."""
    return f"instance:seed={int(seed)},n_arms={n_arms}"


def admit(players: Mapping[str, "Player"], task: Task, seeds: int | Iterable[int]) -> list[int]:
    """Check that ``players`` can be scored fairly on ``task``, and return the seeds to use."""
    for label, player in players.items():
        check_task(label, player, task)
    return held_out(players.items(), seeds)


def check_task(label: str, player: "Player", task: Task) -> None:
    """Refuse a player that cannot see ``task`` as it did in training, or that trained on it."""
    if (reason := player.scoring_refusal(task)) is not None:
        raise InputError(f"{label} cannot play this problem: {reason}.")
    training = player.trained_on
    if training.data and not training.in_sample:
        for shared in sorted(training.data & data_of(task.game)):
            raise InputError(
                f"{label} was trained on {_KINDS[shared.partition(':')[0]]}. {_ASKING}"
            )


def held_out(players: Iterable[tuple[str, "Player"]], seeds: int | Iterable[int]) -> list[int]:
    """For a count n, the first n seeds that no labelled player trained on. A list must be such."""
    listed = check_seeds(seeds)
    trained = [
        (name, p.trained_on.seeds_met()) for name, p in players if not p.trained_on.in_sample
    ]
    if not isinstance(seeds, Iterable):
        used = frozenset[int]().union(*(own for _, own in trained))
        return list(itertools.islice((s for s in itertools.count() if s not in used), len(listed)))
    for label, own in trained:
        if shared := sorted(own.intersection(listed)):
            raise InputError(
                f"{label} was trained on seed {shared[0]} ({len(shared)} of the given seeds in "
                f"all). Give other seeds, or a count, which passes over these. {_ASKING}"
            )
    return listed


def leak_notes(player: "Player", game: Any, seeds: Iterable[int]) -> list[str]:
    """What the results say of a player that is scored on its training, as the user asked."""
    training = player.trained_on
    shared = training.data and training.data & data_of(game)
    if shared or training.seeds_met().intersection(seeds):
        return ["it is scored in sample, on what it was trained on"]
    return []


def _digest(table: Any) -> str:
    """Covers which values share a row and which a column, but not the order of either."""
    rows = np.zeros(len(table), np.uint64)
    for column in np.atleast_2d(table.T):
        values = _scrambled((column.astype(np.float64) + 0.0).view(np.uint64))  # -0.0 is 0.0.
        rows += _scrambled(values + _scrambled(values.sum(keepdims=True)))
    return hashlib.sha256(np.sort(rows).tobytes()).hexdigest()[:32]


def _scrambled(bits: Any) -> Any:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # Those of SplitMix64.
        bits = (bits ^ (bits >> 31)) * np.uint64(factor) + 1
    return bits ^ (bits >> 31)
