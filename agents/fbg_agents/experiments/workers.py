"""Spreads runs over the cores of this machine."""

import contextlib
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import joblib

from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_gym.errors import check_int


class Work(Protocol):
    """Something to play. It must pickle in order to go to another process."""

    @property
    def rounds(self) -> int:
        """How many rounds it plays."""

    def run(self, tick: Tick = ...) -> Any:
        """Play here and now."""


AnyWork = TypeVar("AnyWork", bound=Work)


class Job(NamedTuple):
    """Some seeds of one player on one task."""

    label: str
    player: Player
    task: Task
    seeds: Sequence[int]

    @property
    def rounds(self) -> int:
        """How many rounds it plays."""
        return len(self.seeds) * self.task.game.horizon

    def run(self, tick: Tick = lambda rounds: None) -> list[Run]:
        """Play the seeds here and now."""
        try:
            return self.player.play(self.task, self.seeds, tick)
        except Exception as error:
            error.add_note(f"While playing {self.label} on the seeds {list(self.seeds)}.")
            raise


def count_workers(workers: int | None) -> int:
    """The number of workers; None or -1 stands for all cores."""
    return int(joblib.cpu_count()) if workers in (None, -1) else check_int("workers", workers)


def split(label: str, player: Player, task: Task, seeds: Sequence[int], workers: int) -> list[Job]:
    """Cut the seeds into enough jobs to keep the workers busy, in whole blocks."""
    size = player.block * math.ceil(len(seeds) / (player.block * workers * 8))
    return [Job(label, player, task, seeds[i : i + size]) for i in range(0, len(seeds), size)]


def run_jobs(jobs: Sequence[Job], workers: int, tick: Tick) -> Iterator[tuple[Job, list[Run]]]:
    """Yield each job with its runs, in any order. Compiled jobs get threads, others processes."""
    threaded: dict[tuple[int, int], bool] = {}
    for job in jobs:
        pair = id(job.player), id(job.task)
        if pair not in threaded:
            threaded[pair] = workers == 1 or len(jobs) == 1 or job.player.in_threads(job.task)
    return spread(jobs, [threaded[id(job.player), id(job.task)] for job in jobs], workers, tick)


def spread(
    jobs: Sequence[AnyWork], in_threads: Sequence[bool], workers: int, tick: Tick
) -> Generator[tuple[AnyWork, Any], None, None]:
    """Yield each job with its result, in any order. One worker means this very thread."""
    stopped = threading.Event()

    def tick_or_stop(rounds: int) -> None:
        if stopped.is_set():
            raise InterruptedError
        tick(rounds)

    here = [i for i, threaded in enumerate(in_threads) if threaded or workers == 1]
    away = [i for i, threaded in enumerate(in_threads) if not threaded and workers > 1]
    with contextlib.ExitStack() as stack:
        if here:
            threads = joblib.Parallel(workers, "threading", return_as="generator_unordered")
            done = threads(joblib.delayed(_run)(i, jobs[i], tick_or_stop) for i in here)
            stack.callback(_abandon, done)
            stack.callback(stopped.set)
            for i, result in done:
                yield jobs[i], result
        if away:  # Without memory maps, whose read-only arrays would need compiling anew.
            processes = joblib.Parallel(
                workers,
                max_nbytes=None,
                batch_size=1,
                return_as="generator_unordered",
                initializer=_follow,
                initargs=(os.getpid(),),
            )
            done = processes(joblib.delayed(_run)(i, jobs[i]) for i in away)
            stack.callback(_abandon, done)
            for i, result in done:
                tick(jobs[i].rounds)
                yield jobs[i], result


def _abandon(results: Generator[Any, None, None]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # joblib warns of the jobs that are dropped.
        results.close()


def _run(number: int, job: Work, *tick: Tick) -> tuple[int, Any]:
    return number, job.run(*tick)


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
