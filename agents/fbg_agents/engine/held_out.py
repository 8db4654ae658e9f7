"""What a player was trained or tuned on, and the one check that it is not scored on the same."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from fbg_agents.engine.task import Task, check_seeds
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.errors import InputError

_KINDS = {
    "table": "this very table; score it on other rows",
    "instance": "this very instance; score it with another instance_seed, or with none",
}
_ASKING = {
    "trained": "To score it in sample all the same, enter it as from_sb3(model, in_sample=True), "
    "or write :in_sample=true after its file's name.",
    "tuned": "To score it in sample all the same, tune it with in_sample=True.",
}


class Training(NamedTuple):
    """What a player is known to have been trained or tuned on.

    Attributes:
        seeds: The env seeds of its training episodes, of those that can be scored.
        data: What :func:`data_of` gave for its training problems.
        in_sample: The user asked to score it on these all the same.
        verb: ``"trained"`` or ``"tuned"``, for messages.
    """

    seeds: frozenset[int] = frozenset()
    data: frozenset[str] = frozenset()
    in_sample: bool = False
    verb: str = "trained"

    def seeds_met(self) -> frozenset[int]:
        """Its seeds, and those of its pinned instances: run s has the instance that s pins."""
        pinned = (re.match(r"instance:seed=(\d+)", key) for key in self.data)
        return self.seeds.union(int(found[1]) for found in pinned if found)

    def shared_with(self, game: Any) -> list[str]:
        """What of ``game`` it has met: ``"instance"``, ``"table"``, both or neither."""
        if not self.data:
            return []
        keys = data_of(game)
        # Older files name an instance by its seed and size alone, and may mean any such.
        keys |= {key.partition(",losses=")[0] for key in keys}
        return sorted({key.partition(":")[0] for key in self.data & keys})

    def followed_by(self, later: "Training") -> "Training":
        """This training and a later one together."""
        in_sample = self.in_sample or later.in_sample
        return Training(self.seeds | later.seeds, self.data | later.data, in_sample, later.verb)


class Entrant(Protocol):
    """A player, as far as this check goes."""

    @property
    def trained_on(self) -> Training:
        """What it must not be scored on."""

    def scoring_refusal(self, task: Task) -> str | None:
        """Why it cannot be scored on ``task``, or None if it can."""


def admit(players: Mapping[str, Entrant], task: Task, seeds: int | Iterable[int]) -> list[int]:
    """Check that ``players`` can be scored fairly on ``task``, and return the seeds to use."""
    for label, player in players.items():
        check_task(label, player, task)
    return held_out(players.items(), seeds)


def check_task(label: str, player: Entrant, task: Task) -> None:
    """Refuse a player that cannot see ``task`` as it did in training, or that trained on it."""
    if (reason := player.scoring_refusal(task)) is not None:
        raise InputError(f"{label} cannot play this problem: {reason}.")
    training = player.trained_on
    if not training.in_sample and (shared := training.shared_with(task.game)):
        verb = training.verb
        raise InputError(f"{label} was {verb} on {_KINDS[shared[0]]}. {_ASKING[verb]}")


def held_out(players: Iterable[tuple[str, Entrant]], seeds: int | Iterable[int]) -> list[int]:
    """For a count n, the first n seeds that no labelled player trained on. A list must be such."""
    listed = check_seeds(seeds)
    trainings = [(label, p.trained_on) for label, p in players if not p.trained_on.in_sample]
    if not isinstance(seeds, Iterable):
        used = frozenset[int]().union(*(training.seeds_met() for _, training in trainings))
        return list(itertools.islice((s for s in itertools.count() if s not in used), len(listed)))
    for label, training in trainings:
        if shared := sorted(training.seeds_met().intersection(listed)):
            raise InputError(
                f"{label} was {training.verb} on seed {shared[0]} ({len(shared)} of the given "
                "seeds in all). Give other seeds, or a count, which skips these. "
                f"{_ASKING[training.verb]}"
            )
    return listed


def skipped_notes(players: Iterable[tuple[str, Entrant]], seeds: Sequence[int]) -> list[str]:
    """What the results say if :func:`held_out` skipped some seeds to give these for a count."""
    skipped = sorted(set(range(seeds[-1])).difference(seeds))
    if not skipped:
        return []
    causes = dict.fromkeys(
        f"{label} was {player.trained_on.verb}"
        for label, player in players
        if not player.trained_on.in_sample and player.trained_on.seeds_met().intersection(skipped)
    )
    which = f"seed {skipped[0]}"
    if len(skipped) > 1:
        which = f"{len(skipped):,} seeds between {skipped[0]} and {skipped[-1]}"
    return [f"Every agent skipped {which}, on which {' and '.join(causes)}."]


def leak_notes(player: Entrant, game: Any, seeds: Iterable[int]) -> list[str]:
    """What the results say of a player that is scored on its training, as the user asked."""
    training = player.trained_on
    if training.shared_with(game) or training.seeds_met().intersection(seeds):
        return [in_sample_note(training.verb)]
    return []


def in_sample_note(verb: str) -> str:
    """The note on a player that is scored on what it was ``"trained"`` or ``"tuned"`` on."""
    return f"it is scored in sample, on what it was {verb} on"
