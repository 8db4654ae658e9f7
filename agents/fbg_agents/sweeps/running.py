"""Runs an experiment: plays what its folder lacks, and stores each job as it ends."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.workers import count_workers
from fbg_agents.sweeps import cluster
from fbg_agents.sweeps.experiment import Source, read_experiment
from fbg_agents.sweeps.folder import MANIFEST, Failure, Folder, log, read_manifest
from fbg_agents.sweeps.jobs import Outcome, SweepJob, make_jobs, run_locally
from fbg_agents.sweeps.plan import Plan, make_plan
from fbg_agents.sweeps.results import Sweep
from fbg_gym.errors import InputError

_PATIENCE = 10
"""Writes that may fail in a row before more play is held to be pointless."""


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
        dry_run: Only check the experiment and see what is missing; play and write nothing.
        progress: Show a progress bar; by default, if standard error is a terminal.

    Raises:
        InputError: The experiment has a mistake, whose key is named. Nothing is played.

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
    cores, written = count_workers(workers), read_experiment(experiment)
    path = written.folder if folder is None else Path(os.path.expanduser(folder))
    if path is None:
        raise InputError("Say where the results go, with folder=.")
    store = Folder(path)
    store.check()
    plan = make_plan(written)
    with contextlib.suppress(ValueError):  # On Windows, no relative path leads to another drive.
        plan.manifest["base"] = Path(os.path.relpath(written.base, path.resolve())).as_posix()
    if dry_run:
        return Sweep(store, plan.manifest)
    with contextlib.ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(cluster.connect(scheduler))
        stack.enter_context(store.locked())
        _note_changes(store, plan)
        store.write_manifest(plan.manifest)
        missing = _missing(store, plan)
        jobs = make_jobs(plan, missing, cores if client is None else cluster.count_threads(client))
        tick = stack.enter_context(progress_bar("Playing", sum(j.rounds for j in jobs), progress))
        if client is None:
            outcomes = run_locally(jobs, cores, tick)
        else:
            outcomes = cluster.run_on_cluster(jobs, client, tick)
        keeper = _Keeper(store, plan)
        try:
            with contextlib.closing(outcomes):
                keeper.keep(outcomes, missing)
        finally:
            store.write_failures(keeper.failures())
        return Sweep(store, plan.manifest, keeper.failures(), keeper.played)


def _note_changes(store: Folder, plan: Plan) -> None:
    with contextlib.suppress(InputError):
        cells = read_manifest(store.path / MANIFEST)["cells"]
        if gone := {agent["key"] for cell in cells for agent in cell["agents"]} - set(plan.series):
            log.warning(
                "The experiment changed, or its inputs or fbg-gym did: the earlier runs of %d "
                "agent-problem pairs no longer apply. They are kept; the files in %s open them.",
                len(gone),
                store.path / "history",
            )


def _missing(store: Folder, plan: Plan) -> dict[str, list[int]]:
    missing, seeds = {}, plan.manifest["seeds"]
    for key, series in plan.series.items():
        stored = store.read_runs(key)
        for shard in stored.damaged:
            log.warning("%s is damaged; its runs of %s are played again.", shard, series.title)
            store.set_aside(shard)
        missing[key] = [seed for seed in seeds if seed not in stored.runs]
    total, count = len(seeds) * len(missing), sum(map(len, missing.values()))
    log.info("%s", f"{total - count:,} of {total:,} runs are in {store.path}; {count:,} to play.")
    return missing


class _Keeper:
    """Stores outcomes, and keeps account of what failed."""

    def __init__(self, store: Folder, plan: Plan) -> None:
        self.store, self.plan, self.played = store, plan, 0
        self._failures: dict[tuple[str, str], Failure] = {}

    def failures(self) -> list[Failure]:
        """One entry per series and reason."""
        return list(self._failures.values())

    def keep(
        self, outcomes: Iterator[tuple[SweepJob, Outcome]], missing: Mapping[str, list[int]]
    ) -> None:
        """Store each outcome. One that cannot be written is tried once more at the end."""
        unseen = {key: set(seeds) for key, seeds in missing.items()}
        unwritten, streak = [], 0
        stop: Exception | None = None
        try:
            for job, outcome in outcomes:
                unseen[job.key].difference_update(job.seeds)
                self._record(outcome)
                if error := self._write(job, outcome):
                    unwritten.append((job, outcome))
                streak = streak + 1 if error else 0
                if streak == _PATIENCE:
                    stop = error
                    break
        except ConnectionError as lost:
            stop = lost
        for job, outcome in unwritten:
            if error := self._write(job, outcome):
                self._record(Outcome().fail(job.key, list(outcome.runs), error))
        for key, seeds in unseen.items():
            if stop and seeds:
                self._record(Outcome().fail(key, sorted(seeds), stop))

    def _write(self, job: SweepJob, outcome: Outcome) -> Exception | None:
        try:
            if outcome.runs:
                self.store.write_runs(job.key, outcome.runs, outcome.versions)
        except (OSError, InputError) as error:
            return OSError(
                f"cannot write to {self.store.path}: {getattr(error, 'strerror', error)}"
            )
        self.played += len(outcome.runs)
        return None

    def _record(self, outcome: Outcome) -> None:
        for failure in outcome.failures:
            key, reason = failure["key"], failure["reason"]
            if all(key != other for other, _ in self._failures):
                title = self.plan.series[key].title
                log.warning("%s failed at seed %d: %s", title, failure["seeds"][0], reason)
            known = self._failures.setdefault((key, reason), failure)
            if known is not failure:
                known["seeds"] += failure["seeds"]
