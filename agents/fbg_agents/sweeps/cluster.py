"""Plays jobs on Dask distributed. Workers get all they need in messages, and write nothing."""

import contextlib
import itertools
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from fbg_agents.engine.players import Tick
from fbg_agents.sweeps.folder import log
from fbg_agents.sweeps.jobs import SOFTWARE, Outcome, PackedJob, Parcel, SweepJob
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
    jobs: Sequence[SweepJob], client: Any, tick: Tick
) -> Generator[tuple[SweepJob, Outcome], None, None]:
    """Yield each job with its outcome. The scheduler hands a dead worker's jobs to others."""
    from distributed import as_completed

    sent: dict[Parcel, Any] = {}
    flying: dict[Any, SweepJob] = {}
    waiting, prefix = iter(jobs), uuid.uuid4().hex
    numbers = itertools.count()
    done = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]

    def submit(job: SweepJob) -> None:
        # A task, unlike scattered data, is computed again if the worker that holds it dies.
        for parcel in job.parcels:
            if parcel not in sent:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    key = f"unpack-{prefix}{len(sent)}"
                    sent[parcel] = client.submit(bytes, parcel.packed, key=key)
        parts = [sent[parcel] for parcel in job.parcels]
        key = f"play-{prefix}{next(numbers)}"
        future = client.submit(_play, job.key, tuple(job.seeds), SOFTWARE, *parts, key=key)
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
                outcome = Outcome().fail(job.key, job.seeds, error)
            future.release()
            tick(job.rounds)
            yield job, outcome
            for following in itertools.islice(waiting, 1):
                submit(following)
    finally:
        for future in [*flying, *sent.values()]:
            future.release()


def _play(key: str, seeds: Sequence[int], software: str, player: bytes, task: bytes) -> Outcome:
    return PackedJob(key, list(seeds), software, player, task).run()
