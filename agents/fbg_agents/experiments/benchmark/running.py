"""Plays agents on a suite."""

from typing import Any

from fbg_agents.engine.held_out import leak_notes
from fbg_agents.engine.players import Player
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.benchmark.scores import Benchmark
from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.experiments.comparison import collect
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.resolve_agents import as_player, as_players, by_label
from fbg_agents.experiments.workers import count_workers, run_jobs, split
from fbg_agents.results.results import Results
from fbg_gym.errors import InputError, check_choice, check_int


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
    reason, and no overall score.

    Args:
        agents: Whatever :func:`compare` takes: names, classes, instances, models and policies.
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
    metric, cases = SUITES[check_choice("suite", suite, SUITES)]
    most = None if seeds is None else check_int("seeds", seeds, 2)
    players, cores = as_players(agents), count_workers(workers)
    if (
        not isinstance(entry := by_label(agents).get(REFERENCE, REFERENCE), str)
        or entry != REFERENCE
    ):
        raise InputError(f"{REFERENCE!r} labels the benchmark's reference; use another label.")
    players.setdefault(REFERENCE, as_player(REFERENCE))
    results: dict[str, Results] = {}
    refusals: dict[str, dict[str, str]] = {label: {} for label in players}
    with progress_bar(suite, len(cases) * len(players), progress) as tick:
        for case in cases:
            listed = list(range(min(case.seeds, most or case.seeds)))
            task = with_metrics(Task.create(case.env, case.options, 1), metric, [], len(listed))
            runs: dict[str, dict[int, Run]] = {}
            for label, player in players.items():
                try:
                    runs[label] = _play(label, player, task, listed, cores)
                except InputError as error:
                    refusals[label][case.name] = str(error).removesuffix(".")
                tick(1)
            played = {label: players[label] for label in runs}
            results[case.name] = collect(task, played, listed, runs)
    return Benchmark(suite, results, refusals)


def _play(label: str, player: Player, task: Task, seeds: list[int], cores: int) -> dict[int, Run]:
    """Its runs by seed. Some refusals, as for a network of the wrong size, come only in play."""
    if reason := player.refusal(task.game) or player.scoring_refusal(task):
        raise InputError(reason)
    if not player.trained_on.in_sample and leak_notes(player, task.game, seeds):
        raise InputError(  # Where ``compare`` would take other seeds, a suite cannot.
            "it was trained on the suite's own seeds or data. Train it through "
            "fbg_agents.learned.make_vec_env, or give it the option in_sample=True"
        )
    done = run_jobs(split(label, player, task, seeds, cores), cores, lambda rounds: None)
    return {seed: run for job, runs in done for seed, run in zip(job.seeds, runs, strict=True)}
