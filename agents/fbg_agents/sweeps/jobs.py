"""Jobs whose failures are results, and that take the user's code along to other processes."""

import contextlib
import functools
import math
import pickle
import sys
import traceback
from collections.abc import Collection, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.packing import pack
from fbg_agents.experiments.workers import spread
from fbg_agents.sweeps.folder import Failure, versions
from fbg_agents.sweeps.plan import Plan
from fbg_gym import __version__

_ROUNDS_PER_JOB = {True: 5_000_000, False: 200_000}
"""For compiled agents and for others: some seconds of work, which is all that a crash costs."""
SOFTWARE = f"fbg-gym {__version__} on Python {sys.version_info.major}.{sys.version_info.minor}"


@dataclass
class Outcome:
    """The runs that a job played, by seed, and the errors of those that it could not."""

    runs: dict[int, Run] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=versions)

    def fail(self, key: str, seeds: Sequence[int], error: BaseException) -> "Outcome":
        """Record that ``error`` cost these seeds."""
        reason = f"{type(error).__name__}: {' '.join(str(error).split())}"[:500].rstrip(": ")
        details = "".join(traceback.format_exception(error))
        self.failures.append(Failure(key=key, seeds=list(seeds), reason=reason, details=details))
        return self


class Parcel:
    """A player or a task, which is pickled once however many jobs share it."""

    def __init__(self, value: Any, modules: Collection[str]) -> None:
        self.value, self._modules = value, modules

    @functools.cached_property
    def packed(self) -> bytes:
        """The pickle."""
        return pack(self.value, self._modules)


class SweepJob:
    """Some seeds of one series. Another process receives it as a :class:`PackedJob`."""

    def __init__(
        self, key: str, parcels: Sequence[Parcel], seeds: list[int], threads: bool
    ) -> None:
        self.key, self.parcels, self.seeds, self.threads = key, parcels, seeds, threads
        self.rounds: int = len(seeds) * parcels[1].value.game.horizon

    def run(self, tick: Tick = lambda rounds: None) -> Outcome:
        """Play the seeds here and now."""
        return _play(self.key, self.parcels[0].value, self.parcels[1].value, self.seeds, tick)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedJob, (self.key, self.seeds, SOFTWARE, *(p.packed for p in self.parcels))


class PackedJob(NamedTuple):
    """A job as a worker gets it."""

    key: str
    seeds: list[int]
    software: str
    player: bytes
    task: bytes

    def run(self) -> Outcome:
        """Unpack and play it, unless this process has other software than the sender."""
        try:
            if self.software != SOFTWARE:
                raise RuntimeError(f"A worker has {SOFTWARE}; install {self.software} there.")
            player, task = _unpack(self.player), _unpack(self.task)
        except Exception as error:
            return Outcome().fail(self.key, self.seeds, error)
        return _play(self.key, player, task, self.seeds, lambda rounds: None)


@functools.lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Any:
    return pickle.loads(packed)


def _play(key: str, player: Player, task: Task, seeds: Sequence[int], tick: Tick) -> Outcome:
    outcome = Outcome()
    for i in range(0, len(seeds), player.block):
        block = seeds[i : i + player.block]
        tick(0)  # Outside the guard, so that a request to stop ends the job.
        try:
            outcome.runs.update(zip(block, player.play(task, block, tick), strict=True))
        except (Exception, SystemExit) as error:
            outcome.fail(key, block, error)
    return outcome


def make_jobs(plan: Plan, missing: Mapping[str, list[int]], workers: int) -> list[SweepJob]:
    """Cut the missing seeds into jobs that are short, and many enough to keep the workers busy."""
    share = sum(map(len, missing.values())) / (8 * workers)
    parcels: dict[int, Parcel] = {}
    jobs = []
    for key, seeds in missing.items():
        _, _, player, task = plan.series[key]
        pair = [parcels.setdefault(id(part), Parcel(part, plan.modules)) for part in (player, task)]
        threads = False
        with contextlib.suppress(Exception, SystemExit):  # Its runs will fail, and say why.
            threads = bool(seeds) and player.in_threads(task)
        wanted = min(share, _ROUNDS_PER_JOB[threads] / task.game.horizon)
        size = player.block * max(1, math.floor(wanted / player.block))
        cuts = range(0, len(seeds), size)
        jobs += [SweepJob(key, pair, seeds[i : i + size], threads) for i in cuts]
    return jobs


def run_locally(
    jobs: Sequence[SweepJob], workers: int, tick: Tick
) -> Generator[tuple[SweepJob, Outcome], None, None]:
    """Play on this machine. If a worker process dies, the jobs that are left try again alone."""
    left = dict.fromkeys(jobs)
    try:
        with contextlib.closing(spread(jobs, [job.threads for job in jobs], workers, tick)) as done:
            for job, outcome in done:
                del left[job]
                yield job, outcome
    except BrokenExecutor:
        # Halving finds the jobs that kill their process, and keeps the others in parallel.
        rest = list(left)
        if len(jobs) == 1:
            died = ChildProcessError("its process died: a crash, or too little memory")
            yield jobs[0], Outcome().fail(jobs[0].key, jobs[0].seeds, died)
            return
        for half in rest[: len(rest) // 2], rest[len(rest) // 2 :]:
            yield from run_locally(half, workers, tick)
