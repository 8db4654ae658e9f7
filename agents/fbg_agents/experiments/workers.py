"""Spreads runs over the cores of this machine."""

import math
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import joblib

from fbg_agents.experiments.players import Player, Tick
from fbg_agents.experiments.task import Run, Task
from fbg_gym.errors import check_int


class Job(NamedTuple):
    """Some seeds of one player on one task."""

    label: str
    player: Player
    task: Task
    seeds: Sequence[int]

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
    stopped = threading.Event()

    def tick_or_stop(rounds: int) -> None:
        if stopped.is_set():
            raise InterruptedError
        tick(rounds)

    threaded: dict[tuple[int, int], bool] = {}
    here: list[int] = []
    away: list[int] = []
    for i, job in enumerate(jobs):
        pair = id(job.player), id(job.task)
        if pair not in threaded:
            threaded[pair] = workers == 1 or len(jobs) == 1 or job.player.in_threads(job.task)
        (here if threaded[pair] else away).append(i)
    try:
        if here:
            threads = joblib.Parallel(workers, "threading", return_as="generator_unordered")
            for i, runs in threads(joblib.delayed(_run)(i, jobs[i], tick_or_stop) for i in here):
                yield jobs[i], runs
        if away:  # Without memory maps, whose read-only arrays would need compiling anew.
            processes = joblib.Parallel(workers, max_nbytes=None, return_as="generator_unordered")
            for i, runs in processes(joblib.delayed(_run)(i, jobs[i]) for i in away):
                tick(len(runs) * jobs[i].task.game.horizon)
                yield jobs[i], runs
    finally:
        stopped.set()


def _run(number: int, job: Job, *tick: Tick) -> tuple[int, list[Run]]:
    return number, job.run(*tick)
