"""Plays the runs that a folder lacks, and stores each job as it ends."""

import math
from collections.abc import Iterable, Mapping, Sequence

from fbg_agents.experiments.jobs import Job, Outcome
from fbg_agents.experiments.workers import in_threads
from fbg_agents.sweeps.folder import Failure, Folder, log
from fbg_agents.sweeps.series import Series
from fbg_agents.sweeps.stale_runs import Play
from fbg_gym.errors import InputError

_ROUNDS_PER_JOB = {True: 5_000_000, False: 200_000}
"""For compiled agents and for others: some seconds of work, which is all that a crash costs."""
_PATIENCE = 10
"""Writes that may fail in a row before more play is held to be pointless."""


class RunWriter:
    """Fills a folder, and keeps account of what failed.

    Attributes:
        played: The number of runs that it has stored.
    """

    def __init__(self, store: Folder, play: Play, workers: int) -> None:
        self._store = store
        self._play = play
        self._workers = workers
        self.played = 0
        self._titles: dict[str, str] = {}
        self._failures: dict[str, dict[str, Failure]] = {}

    def failures(self) -> list[Failure]:
        """One entry per series and reason."""
        return [failure for reasons in self._failures.values() for failure in reasons.values()]

    def missing(self, series: Mapping[str, Series], seeds: Sequence[int]) -> dict[str, list[int]]:
        """The seeds that each of these folders under ``runs`` lacks, if it lacks any."""
        missing = {}
        for place, each in series.items():
            stored = self._store.read_runs(place)
            for shard in stored.damaged:
                log.warning("%s is damaged; its runs of %s are played again.", shard, each.title)
                self._store.set_aside(shard)
            if lacking := [seed for seed in seeds if seed not in stored.runs]:
                missing[place] = lacking
        return missing

    def fill(
        self, title: str, series: Mapping[str, Series], missing: Mapping[str, list[int]]
    ) -> None:
        """Play and store what is missing. What cannot be written is tried once more at the end."""
        self._titles |= {place: each.title for place, each in series.items()}
        unseen = {place: set(seeds) for place, seeds in missing.items()}
        unwritten, streak = [], 0
        stop: Exception | None = None
        outcomes = self._play(title, list(self._jobs(series, missing)))
        try:
            for job, outcome in outcomes:
                unseen[job.label].difference_update(job.seeds)
                self.record(job.label, outcome)
                if error := self._write(job.label, outcome):
                    unwritten.append((job.label, outcome))
                streak = streak + 1 if error else 0
                if streak == _PATIENCE:
                    stop = error
                    break
        except ConnectionError as lost:
            stop = lost
        finally:
            outcomes.close()
        for place, outcome in unwritten:
            if error := self._write(place, outcome):
                self.record(place, Outcome().fail(list(outcome.runs), error))
        for place, seeds in unseen.items():
            if stop and seeds:
                self.record(place, Outcome().fail(sorted(seeds), stop))

    def record(self, place: str, outcome: Outcome) -> None:
        """Note the outcome's errors. The first of each series is logged."""
        for seeds, reason, details in outcome.mishaps:
            if place not in self._failures and place in self._titles:
                log.warning("%s failed at seed %d: %s", self._titles[place], seeds[0], reason)
            blank = Failure(key=place, seeds=[], reason=reason, details=details)
            self._failures.setdefault(place, {}).setdefault(reason, blank)["seeds"] += seeds

    def _jobs(
        self, series: Mapping[str, Series], missing: Mapping[str, list[int]]
    ) -> Iterable[Job]:
        """Jobs that are short, and many enough to keep the workers busy."""
        share = sum(map(len, missing.values())) / (8 * self._workers)
        for place, seeds in missing.items():
            _, _, player, task = series[place]
            wanted = min(share, _ROUNDS_PER_JOB[in_threads(player, task)] / task.game.horizon)
            size = player.block * max(1, math.floor(wanted / player.block))
            for i in range(0, len(seeds), size):
                yield Job(place, player, task, seeds[i : i + size], tolerant=True)

    def _write(self, place: str, outcome: Outcome) -> Exception | None:
        try:
            self._store.write_runs(place, outcome.runs, outcome.versions)
        except (OSError, InputError) as error:
            cause = getattr(error, "strerror", error)
            return OSError(f"cannot write to {self._store.path}: {cause}")
        self.played += len(outcome.runs)
        return None
