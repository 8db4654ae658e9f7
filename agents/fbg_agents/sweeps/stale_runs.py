"""Tests stored runs before they are reused, by playing the start of one again.

A key covers what can be hashed. A replay also catches what cannot: an environment variable, an
upgraded package, a file that a C library opens.
"""

import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

import numpy as np

from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.jobs import Job, Outcome
from fbg_agents.sweeps.folder import Folder, log
from fbg_agents.sweeps.series import Series

Play = Callable[[str, Sequence[Job]], Generator[tuple[Job, Outcome], None, None]]
"""Plays jobs under a title, and yields each with its outcome."""

REPLAYED_ROUNDS = 10_000
"""A replay goes to the last checkpoint within these rounds, or else to the first."""


def settle_places(store: Folder, series: Iterable[Series], play: Play) -> dict[str, str]:
    """For each key, the folder under ``runs`` whose runs today's agent repeats, or else a new one.

    The folders are ``KEY``, ``KEY-2`` and so on. None is ever emptied, so that undoing a change
    brings its runs back.
    """
    by_key = {each.key: each for each in series}
    samples = {key: dict(_samples(store, key)) for key in by_key}
    jobs, starts = [], dict[int, Task]()
    for key, (_, _, player, task) in by_key.items():
        if seeds := sorted({sample[0] for sample in samples[key].values() if sample}):
            start = starts.setdefault(id(task), _start_of(task))
            jobs.append(Job(key, player, start, seeds, tolerant=True))
    replayed = {job.label: outcome.runs for job, outcome in play("Checking stored runs", jobs)}
    places = {}
    for key, found in samples.items():
        now = replayed.get(key, {})
        sound = [name for name, s in found.items() if s and _repeats(now.get(s[0]), s[1])]
        empty = [name for name, sample in found.items() if sample is None]
        places[key] = (sound or empty)[0]
        if key in replayed and not sound:
            log.warning(
                "%s no longer plays as its stored runs did, so they are not used. Either something "
                "that it depends on has changed, or it draws random numbers from another generator "
                "than the one that reset gives it.",
                by_key[key].title,
            )
    return places


def _samples(store: Folder, key: str) -> Iterator[tuple[str, tuple[int, Run] | None]]:
    """A seed and its run from each of the key's folders, up to the first that does not exist."""
    for number in itertools.count(1):
        name = key if number == 1 else f"{key}-{number}"
        yield name, next(iter(store.read_runs(name, first_shard=True).runs.items()), None)
        if not store.has_runs(name):
            return


def _start_of(task: Task) -> Task:
    count = max(1, int(task.checkpoints.searchsorted(REPLAYED_ROUNDS, "right")))
    return dataclasses.replace(task, checkpoints=task.checkpoints[:count], metrics=())


def _repeats(start: Run | None, stored: Run) -> bool:
    """Whether they agree, but for the rounding of sums on another processor."""
    if start is None:
        return False
    return np.allclose(start.regret, stored.regret[: len(start.regret)], 1e-9, 1e-9, True)
