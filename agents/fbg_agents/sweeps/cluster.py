"""Plays jobs on Dask distributed. Workers get all they need in messages, and write nothing."""

import contextlib
import itertools
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from fbg_agents.engine.players import Tick
from fbg_agents.experiments.jobs import Job, Outcome, run_packed
from fbg_agents.experiments.packing import Packer, Parcel
from fbg_agents.sweeps.folder import log
from fbg_agents.sweeps.own_code import software
from fbg_gym.errors import InputError, missing_extra

_IN_FLIGHT = 2000
"""Jobs that the scheduler knows of at a time."""


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A client for an address, closed afterwards; or the caller's own, which stays open."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("Running on a Dask scheduler", "cluster") from None
    if isinstance(scheduler, Client):
        yield scheduler
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(
            f"scheduler must be an address such as 'tcp://host:8786', or a Dask Client; "
            f"got {scheduler!r}."
        )
    try:
        client = Client(scheduler, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}.") from None
    with client:
        yield client


def count_threads(client: Any) -> int:
    """The number of threads to plan for. More workers may yet come, from a queue."""
    threads = sum(client.nthreads().values())
    if not threads:
        log.warning("The scheduler has no workers yet; the runs start once it has.")
    return threads or 64


def run_on_cluster(
    jobs: Sequence[Job], tick: Tick, client: Any, packer: Packer
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield each job with its outcome. The scheduler hands a dead worker's jobs to others.

    When workers keep dying, Dask gives up on all the jobs that they held. So each of those is then
    played alone, and only one that still kills its worker fails.
    """
    from distributed import KilledWorker

    suspects = []
    with contextlib.closing(_submit_all(jobs, client, packer)) as done:
        for job, outcome in done:
            if isinstance(outcome, KilledWorker) and len(jobs) > 1:
                suspects.append(job)
                continue
            tick(job.rounds)
            failed = isinstance(outcome, BaseException)
            yield job, Outcome().fail(job.seeds, outcome) if failed else outcome
    for job in suspects:
        yield from run_on_cluster([job], tick, client, packer)


def _submit_all(
    jobs: Sequence[Job], client: Any, packer: Packer
) -> Generator[tuple[Job, Any], None, None]:
    """Yield each job with its outcome, or with the error that Dask gives in its place."""
    from distributed import as_completed

    sent: dict[int, Any] = {}
    flying: dict[Any, Job] = {}
    waiting = iter(jobs)
    prefix = uuid.uuid4().hex
    numbers = itertools.count()
    done = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def send(part: Any) -> Any:
        # A task, unlike scattered data, is computed again if the worker that holds it dies.
        if id(part) not in sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                sent[id(part)] = client.submit(_same, part, key=f"part-{prefix}{len(sent)}")
        return sent[id(part)]

    def submit(job: Job) -> None:
        parcels = packer.parcel(job.player), packer.parcel(job.task)
        parts = [[p.token, send(p.pickled), list(map(send, p.arrays))] for p in parcels]
        key = f"play-{prefix}{next(numbers)}"
        future = client.submit(_play, software(), list(job.seeds), *parts, key=key)
        flying[future] = job
        done.add(future)  # type: ignore[no-untyped-call]

    try:
        for job in itertools.islice(waiting, _IN_FLIGHT):
            submit(job)
        for future in done:
            job = flying.pop(future)
            try:
                outcome = future.result()
            except (Exception, CancelledError) as error:
                if future.cancelled() or client.status != "running":
                    raise ConnectionError(
                        "the Dask scheduler was lost, or cancelled the work"
                    ) from error
                outcome = error
            future.release()
            yield job, outcome
            for following in itertools.islice(waiting, 1):
                submit(following)
    finally:
        for future in [*flying, *sent.values()]:
            future.release()


def _same(part: Any) -> Any:
    return part


def _play(sender: str, seeds: list[int], player: list[Any], task: list[Any]) -> Outcome:
    if sender != software():
        raise RuntimeError(f"A worker has {software()}; install {sender} there.")
    return run_packed("", Parcel(*player), Parcel(*task), seeds, tolerant=True)
