"""Plays agents on a suite."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fbg_agents.engine.players import Player
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.benchmark.scores import Benchmark
from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES, Case
from fbg_agents.experiments.comparison import collect, play_runs
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.resolve_agents import as_players, by_label
from fbg_agents.experiments.workers import count_workers
from fbg_agents.results.results import Results
from fbg_gym.errors import InputError, check_choice, check_int

MAX_SKIPPED = 0.25
"""The largest share of a problem's seeds that an entry may have trained on."""

Entry = Mapping[str, Player]
"""The players of an agent's training runs, by their labels. Most agents have one."""


def bench(
    agents: Any,
    suite: str = "iid-v1",
    *,
    seeds: int | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Benchmark:
    """Score agents on a frozen suite of problems, relative to ``ts-n``. Lower is better.

    An agent plays each problem that it can. If there is one that it cannot, the result gives the
    reason, and only the scores of the groups of problems that it can play whole. If a model has
    trained on a few of the suite's seeds, every agent skips those, and the result says so.

    Args:
        agents: Whatever :func:`compare` takes: names, classes, instances, models and policies.
            ``{label: [model, ...]}`` enters several training runs as one agent.
        suite: ``"iid-v1"``, or ``"robust-v1"`` for problems that break the usual assumptions.
        seeds: For a quick look, play at most this many seeds of each problem. The result then
            says that it is not the suite's score.
        workers: The number of cores to use; all by default. It never changes the results.
        progress: Show a progress bar; by default, if standard error is a terminal.

    Example:
        >>> quick = bench(["horizon-index-n", "ucb-n"], seeds=3, workers=1)
        >>> quick.score("horizon-index-n") < quick.score("ucb-n")
        True
    """
    metric = SUITES[check_choice("suite", suite, SUITES)].metric
    cases = SUITES[suite].cases
    most = None if seeds is None else check_int("seeds", seeds, 2)
    cores = count_workers(workers)
    entries = _entries(agents)
    results: dict[str, Results] = {}
    refusals: dict[str, dict[str, str]] = {label: {} for label in entries}
    skipped: set[int] = set()
    with progress_bar(suite, len(cases) * len(entries), progress) as tick:
        for case in cases:
            results[case.name], refused = _play_case(case, metric, entries, most, cores, tick)
            for label, reason in refused.items():
                refusals[label][case.name] = reason
            skipped.update(_skipped(case, results[case.name].seeds, most))
    runs = {label: list(entry) for label, entry in entries.items()}
    return Benchmark(suite, results, refusals, runs, sorted(skipped))


def _entries(agents: Any) -> dict[str, Entry]:
    """The agents by their labels, the reference among them."""
    given = by_label(agents)
    reference = given.setdefault(REFERENCE, REFERENCE)
    if not isinstance(reference, str) or reference != REFERENCE:
        raise InputError(f"{REFERENCE!r} labels the benchmark's reference; use another label.")
    runs = {}
    for label, entry in given.items():
        if type(entry) not in (list, tuple):
            runs[label] = {label: entry}
        elif entry:
            runs[label] = {f"{label} (run {i})": run for i, run in enumerate(entry, 1)}
        else:
            raise InputError(f"{label} is an empty list; give it a model for each training run.")
    players = as_players(list(runs.values()))
    return {label: {name: players[name] for name in names} for label, names in runs.items()}


def _play_case(
    case: Case,
    metric: str,
    entries: Mapping[str, Entry],
    most: int | None,
    cores: int,
    tick: Callable[[int], None],
) -> tuple[Results, dict[str, str]]:
    """One problem's results, and the reason for each entry that cannot play it."""
    task = with_metrics(Task.create(case.env, case.options, 1), metric, [], case.seeds)
    refused = {}
    seeds_met = {}
    for label, entry in entries.items():
        if reason := _refusal(entry, task, case):
            refused[label] = reason
        else:
            seeds_met[label] = _seeds_met(entry, case)
    seeds = sorted(set(range(case.seeds)).difference(*seeds_met.values()))[:most]
    if len(seeds) < 2:
        raise InputError(
            f"Between them, the agents have trained on nearly all seeds of {case.name}. "
            "Score them apart."
        )

    runs: dict[str, dict[int, Run]] = {}
    players: dict[str, Player] = {}
    for label, entry in entries.items():
        if label not in refused:
            try:
                runs |= play_runs(task, entry, seeds, cores, progress=False)
                players |= entry
            except InputError as error:  # A network of the wrong size fails only in play.
                refused[label] = str(error).removesuffix(".")
        tick(1)

    results = collect(task, players, seeds, runs)
    notes = list(results.notes)
    for label, met in seeds_met.items():
        if skipped := sorted(met & _skipped(case, seeds, most)):
            notes.append(
                f"{label} has met {len(skipped):,} of the suite's seeds in training, from seed "
                f"{skipped[0]} on. Every agent is scored without them."
            )
    return dataclasses.replace(results, notes=tuple(notes)), refused


def _refusal(entry: Entry, task: Task, case: Case) -> str | None:
    """Why the entry cannot be scored on the problem, as far as that is known before play."""
    for player in entry.values():
        if reason := player.refusal(task.game) or player.scoring_refusal(task):
            return reason
        if not player.trained_on.in_sample and player.trained_on.shared_with(task.game):
            return "it has met this very table in training. To score it, give it in_sample=True"
    if len(_seeds_met(entry, case)) > MAX_SKIPPED * case.seeds:
        return (
            "it was trained on the suite's own seeds, too many to leave out. Train it through "
            "fbg_agents.learned.make_vec_env, or give it the option in_sample=True"
        )
    return None


def _seeds_met(entry: Entry, case: Case) -> set[int]:
    """The problem's seeds that the entry has trained on, and must not be scored on."""
    trainings = [player.trained_on for player in entry.values()]
    met = set[int]().union(*(t.seeds_met() for t in trainings if not t.in_sample))
    return met.intersection(range(case.seeds))


def _skipped(case: Case, seeds: Sequence[int], most: int | None) -> set[int]:
    """The seeds that would have been played, had no agent trained on them."""
    end = seeds[-1] if len(seeds) == most else case.seeds
    return set(range(end)).difference(seeds)
