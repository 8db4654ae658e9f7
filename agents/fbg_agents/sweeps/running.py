"""Runs an experiment: plays what its folder lacks, and stores each job as it ends."""

import contextlib
import functools
import os
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

from fbg_agents.experiments.jobs import Job, Outcome
from fbg_agents.experiments.packing import Packer
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.workers import count_workers
from fbg_agents.sweeps import cluster, tuning
from fbg_agents.sweeps.experiment import Source, read_experiment
from fbg_agents.sweeps.folder import MANIFEST, Folder, log, read_manifest
from fbg_agents.sweeps.local import run_locally
from fbg_agents.sweeps.missing_runs import RunWriter
from fbg_agents.sweeps.plan import Plan, Slot, make_plan
from fbg_agents.sweeps.series import Series
from fbg_agents.sweeps.stale_runs import Play, settle_places
from fbg_agents.sweeps.sweep import Sweep
from fbg_gym.errors import InputError

Backend = Callable[..., Generator[tuple[Job, Outcome], None, None]]


def run_experiment(
    experiment: Source,
    *,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    dry_run: bool = False,
    progress: bool | None = None,
) -> Sweep:
    """Play problems x parameter grids x agents x seeds, except the runs that are already stored.

    An agent that fails, a full disk or a damaged file costs only the runs concerned. They are
    logged as warnings, listed in :attr:`Sweep.missing`, and tried again by the next call.

    Args:
        experiment: A TOML file, or a dict with the same keys. A dict may also hold what
            :func:`compare` takes: agent classes and instances, graphs, arrays and functions.
        folder: Where the results go, in place of the experiment's own ``folder``. For
            ``name.toml`` the default is ``name-results`` beside it.
        workers: The number of cores to use; all by default. It never changes the results.
        scheduler: Play on Dask distributed: a scheduler's address, or a ``Client``.
        dry_run: Only check the experiment and see what is missing. It writes nothing, and plays
            only the starts that test the stored runs.
        progress: Show a progress bar; by default, if standard error is a terminal.

    Raises:
        InputError: The experiment has a mistake, whose key is named. Nothing is played. Or a
            user's function turned out to give two agents different sequences.

    Example:
        >>> import tempfile
        >>> stars = {"graph": "star:{k}", "horizon": 100, "grid": {"k": [5, 10]}, "label": "star"}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     experiment = {"seeds": 3, "agents": ["ucb1"], "problems": [stars]}
        ...     sweep = run_experiment(experiment, folder=folder)
        >>> sweep.labels, sweep.played
        (('star (k=5)', 'star (k=10)'), 6)
    """
    if scheduler is not None and workers is not None:
        raise InputError("workers counts this machine's cores; with a scheduler, leave it out.")
    cores = count_workers(workers)
    written = read_experiment(experiment)
    path = written.folder if folder is None else Path(os.path.expanduser(folder))
    if path is None:
        raise InputError("Say where the results go, with folder=.")
    store = Folder(path)
    store.check()
    plan = make_plan(written)
    with contextlib.suppress(ValueError):  # On Windows, no relative path leads to another drive.
        plan.manifest["base"] = Path(os.path.relpath(written.base, path.resolve())).as_posix()
    with contextlib.ExitStack() as stack:
        backend: Backend = functools.partial(run_locally, workers=cores)
        if scheduler is not None and not dry_run:
            client = stack.enter_context(cluster.connect(scheduler))
            backend = functools.partial(cluster.run_on_cluster, client=client)
            cores = cluster.count_threads(client)
        play = functools.partial(_play, backend, Packer(whole=True), progress)
        writer = None if dry_run else RunWriter(store, play, cores)
        earlier = _keys_in_use(store)
        if writer:
            store.tidy()
            stack.callback(lambda: store.write_failures(writer.failures()))
        series = _settle(store, plan, play, writer, written.tuning_seeds)
        if writer is None:
            return Sweep(store, plan.manifest, games=plan.games)
        if gone := [key for key in earlier - series.keys() if store.has_runs(key)]:
            log.warning(
                "The experiment changed, or its inputs or fbg-gym did: the earlier runs of %d "
                "agent-problem pairs no longer apply. They are kept; the files in %s open them.",
                len(gone),
                store.path / "history",
            )
        store.write_manifest(plan.manifest)
        seeds = plan.manifest["seeds"]
        missing = writer.missing(series, seeds)
        total = len(seeds) * len(series)
        count = sum(map(len, missing.values()))
        log.info("%s", f"{total - count:,} of {total:,} runs are in {path}; {count:,} to play.")
        writer.fill("Playing", series, missing)
        sweep = Sweep(store, plan.manifest, writer.failures(), writer.played, games=plan.games)
        sweep.check_sequences()
        return sweep


def _settle(
    store: Folder, plan: Plan, play: Play, writer: RunWriter | None, training: list[int]
) -> dict[str, Series]:
    """Tune, test the stored runs, and enter each agent's folder in the manifest.

    Returns:
        The series to score, by their folders. Without a writer nothing is written.
    """
    to_try = [each.training for slot in plan.slots for each in slot.candidates if each.training]
    places = settle_places(store, to_try, play)
    tried = {places[each.key]: each for each in to_try}
    if writer and (missing := writer.missing(tried, training)):
        if not (store.path / MANIFEST).exists():
            store.write_manifest(plan.manifest)
        log.info("%s", f"Tuning takes {sum(map(len, missing.values())):,} runs on training seeds.")
        writer.fill("Tuning", tried, missing)
    chosen: list[tuple[Slot, Series]] = []
    for slot in plan.slots:
        best = tuning.choose(slot, store, places, training) if slot.is_tuned else slot.candidates[0]
        if best is not None:
            chosen.append((slot, best.scored))
        elif writer:
            writer.record(
                slot.agent["key"], Outcome().fail(plan.manifest["seeds"], tuning.Unfinished())
            )
    places = settle_places(store, [series for _, series in chosen], play)
    for slot, series in chosen:
        slot.agent["key"] = places[series.key]
    return {places[series.key]: series for _, series in chosen}


def _play(
    backend: Backend, packer: Packer, progress: bool | None, title: str, jobs: Sequence[Job]
) -> Generator[tuple[Job, Outcome], None, None]:
    if jobs:
        with progress_bar(title, sum(job.rounds for job in jobs), progress) as tick:
            yield from backend(jobs, tick, packer=packer)


def _keys_in_use(store: Folder) -> set[str]:
    with contextlib.suppress(InputError):
        cells = read_manifest(store.path / MANIFEST)["cells"]
        return {agent["key"] for cell in cells for agent in cell["agents"]}
    return set()
