"""Spreads runs over the cores of this machine."""

import contextlib
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import joblib

from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.jobs import Job, Outcome, run_packed
from fbg_agents.experiments.packing import Packer
from fbg_gym.errors import check_int

_SETTINGS = {
    "return_as": "generator_unordered",
    "batch_size": 1,
    "prefer": None,
    "require": None,
    "verbose": 0,
}
"""With the backend, all that a caller's ``joblib.parallel_config`` would otherwise decide."""


def count_workers(workers: int | None) -> int:
    """The number of workers; None or -1 stands for all cores."""
    return int(joblib.cpu_count()) if workers in (None, -1) else check_int("workers", workers)


def split(label: str, player: Player, task: Task, seeds: Sequence[int], workers: int) -> list[Job]:
    """Cut the seeds into enough jobs to keep the workers busy, in whole blocks."""
    size = player.block * math.ceil(len(seeds) / (player.block * workers * 8))
    return [Job(label, player, task, seeds[i : i + size]) for i in range(0, len(seeds), size)]


def run_jobs(jobs: Sequence[Job], workers: int, tick: Tick) -> Iterator[tuple[Job, list[Run]]]:
    """Yield each job with its runs, in any order. The first error is raised."""
    with contextlib.closing(spread(jobs, workers if len(jobs) > 1 else 1, tick)) as done:
        for job, outcome in done:
            yield job, [outcome.runs[seed] for seed in job.seeds]


def spread(
    jobs: Sequence[Job], workers: int, tick: Tick, packer: Packer | None = None
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield each job with its outcome, in any order.

    One worker means this very thread. Otherwise compiled jobs get threads, and others processes.
    No more of either are started than there are jobs, and no more threads than there are cores.
    """
    stopped = threading.Event()
    parcel = (packer or Packer()).parcel
    threaded: dict[tuple[int, int], bool] = {}
    here: list[int] = []
    away: list[int] = []
    for i, job in enumerate(jobs):
        if (pair := (id(job.player), id(job.task))) not in threaded:
            threaded[pair] = workers == 1 or in_threads(job.player, job.task)
        (here if threaded[pair] else away).append(i)

    def tick_or_stop(rounds: int) -> None:
        if stopped.is_set():
            raise InterruptedError
        tick(rounds)

    def packed(job: Job) -> tuple[Any, ...]:
        return job.label, parcel(job.player), parcel(job.task), job.seeds, job.tolerant

    with contextlib.ExitStack() as stack:
        if here:
            count = min(workers, len(here), count_workers(None))
            threads = joblib.Parallel(count, "threading", **_SETTINGS)
            done = threads(joblib.delayed(_run)(i, jobs[i].run, tick_or_stop) for i in here)
            stack.callback(_abandon, done)
            stack.callback(stopped.set)
            for i, outcome in done:
                yield jobs[i], outcome
        if away:  # Without memory maps, whose read-only arrays would need compiling anew.
            follow = {"initializer": _follow, "initargs": (os.getpid(),)}
            count = min(workers, max(2, len(away)))  # Given 1, joblib would play in this process.
            processes = joblib.Parallel(count, "loky", max_nbytes=None, **follow, **_SETTINGS)
            done = processes([joblib.delayed(_run)(i, run_packed, *packed(jobs[i])) for i in away])
            stack.callback(_abandon, done)
            for i, outcome in done:
                tick(jobs[i].rounds)
                yield jobs[i], outcome


def in_threads(player: Player, task: Task) -> bool:
    """Whether threads suit the player. If asking raises, so will its runs, and they say why."""
    try:
        return player.in_threads(task)
    except (Exception, SystemExit):
        return False


def _abandon(results: Generator[Any, None, None]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # joblib warns of the jobs that are dropped.
        results.close()


def _run(number: int, play: Callable[..., Outcome], *arguments: Any) -> tuple[int, Outcome]:
    return number, play(*arguments)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end this worker process if the parent is killed."""

    def watch(first: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            while os.getppid() == first:
                os.kill(parent, 0)  # Sends nothing. It tells of a death before this worker was up.
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
