"""Plays a sweep's jobs on this machine, where a crash costs only the job that caused it."""

import contextlib
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor

from fbg_agents.engine.players import Tick
from fbg_agents.experiments.jobs import Job, Outcome
from fbg_agents.experiments.packing import Packer
from fbg_agents.experiments.workers import spread


def run_locally(
    jobs: Sequence[Job], tick: Tick, workers: int, packer: Packer
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield each job with its outcome. If a process dies, the jobs that are left try again."""
    left = dict.fromkeys(jobs)
    try:
        with contextlib.closing(spread(jobs, workers, tick, packer)) as done:
            for job, outcome in done:
                del left[job]
                yield job, outcome
    except BrokenExecutor:
        # Halving finds the jobs that kill their process, and keeps the others in parallel.
        rest = list(left)
        if len(jobs) == 1:
            died = ChildProcessError("its process died: a crash, or too little memory")
            yield jobs[0], Outcome().fail(jobs[0].seeds, died)
            return
        for half in rest[: len(rest) // 2], rest[len(rest) // 2 :]:
            yield from run_locally(half, tick, workers, packer)
