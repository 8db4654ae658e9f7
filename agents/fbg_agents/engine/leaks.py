"""What a player was trained on, and the one check that it is not scored on the same."""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from fbg_agents.engine.task import check_seeds
from fbg_gym.errors import InputError

_KINDS = {
    "table": "this very table; train and score on different rows",
    "instance": "this very instance; score it with another instance_seed, or with none",
}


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


class Trained(Protocol):
    """Anything that declares its training, as every player does."""

    trained_on: Training


def data_of(game: Any) -> frozenset[str]:
    """Fingerprints of what all episodes of ``game`` share, and so a model could learn by heart.

    That is its table of losses, in any order of the arms and under any graph, and an instance that
    ``instance_seed=`` pins. A problem that is drawn afresh for each episode has none.
    """
    losses = getattr(game, "losses", None)  # An MDP has no loss process.
    found = {f"table:{_digest(table)}" for table in (losses.tables() if losses else ())}
    if getattr(game, "instance_seed", None) is not None:
        found.add(f"instance:seed={int(game.instance_seed)},n_arms={game.n_arms}")
    return frozenset(found)


def held_out(
    players: Mapping[str, Trained], games: Iterable[Any], seeds: int | Iterable[int]
) -> list[int]:
    """The seeds on which to score ``players``, none of whom trained on them or on ``games``' data.

    A count n stands for the first n seeds that no player trained on. A list is kept or refused.
    """
    listed = check_seeds(seeds)
    trained = {label: p.trained_on for label, p in players.items() if not p.trained_on.in_sample}
    if any(training.data for training in trained.values()):
        data = frozenset().union(*map(data_of, games))
        for label, training in trained.items():
            for shared in sorted(training.data & data):
                what = _KINDS[shared.partition(":")[0]]
                raise InputError(f"{label} was trained on {what}. {_asking(label)}")
    if not isinstance(seeds, Iterable):
        used = frozenset().union(*(training.seeds for training in trained.values()))
        return list(itertools.islice((s for s in itertools.count() if s not in used), len(listed)))
    for label, training in trained.items():
        if shared_seeds := sorted(training.seeds.intersection(listed)):
            raise InputError(
                f"{label} was trained on seed {shared_seeds[0]}, and on {len(shared_seeds)} of "
                "the given seeds in all. Give other seeds, or a count, which passes over these. "
                f"{_asking(label)}"
            )
    return listed


def in_sample_notes(player: Trained, game: Any, seeds: Iterable[int]) -> list[str]:
    """What the results say of a player that is scored on its training, as the user asked."""
    training = player.trained_on
    shared = training.seeds.intersection(seeds) or (training.data and training.data & data_of(game))
    return ["it is scored in sample, on what it was trained on"] if shared else []


def _asking(label: str) -> str:
    return (
        f"To score {label} in sample all the same, enter it as from_sb3(model, in_sample=True), "
        "or write :in_sample=true after its file's name."
    )


def _digest(table: Any) -> str:
    columns = [hashlib.sha256(column.tobytes()).digest() for column in np.atleast_2d(table.T)]
    return hashlib.sha256(b"".join(sorted(columns))).hexdigest()[:32]
