"""Plays agents on a suite."""

from typing import Any

from fbg_agents.engine.leaks import leak_notes
from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task
from fbg_agents.experiments.benchmark.scores import Benchmark
from fbg_agents.experiments.benchmark.suites import REFERENCE, SUITES
from fbg_agents.experiments.comparison import compare
from fbg_agents.experiments.entries import as_player, as_players, by_label
from fbg_agents.experiments.progress import progress_bar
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
    players = as_players(agents)
    if (
        not isinstance(entry := by_label(agents).get(REFERENCE, REFERENCE), str)
        or entry != REFERENCE
    ):
        raise InputError(f"{REFERENCE!r} labels the benchmark's reference; use another label.")
    players.setdefault(REFERENCE, as_player(REFERENCE))
    results: dict[str, Results] = {}
    refusals: dict[str, dict[str, str]] = {label: {} for label in players}
    with progress_bar(suite, len(cases), progress) as tick:
        for case in cases:
            listed = list(range(min(case.seeds, most or case.seeds)))
            task = Task.create(case.env, case.options)
            for label, player in players.items():
                if reason := _refusal(player, task, listed):
                    refusals[label][case.name] = reason
            results[case.name] = compare(
                case.env,
                {label: p for label, p in players.items() if case.name not in refusals[label]},
                seeds=listed,
                env_kwargs=case.options,
                metrics=[metric],
                checkpoints=1,
                workers=workers,
                progress=False,
            )
            tick(1)
    return Benchmark(suite, results, refusals)


def _refusal(player: Player, task: Task, seeds: list[int]) -> str | None:
    """Why it cannot be scored. Where ``compare`` would take other seeds, a suite cannot."""
    if reason := player.refusal(task.game) or player.scoring_refusal(task):
        return reason
    if player.trained_on.in_sample or not leak_notes(player, task.game, seeds):
        return None
    return (
        "it was trained on the suite's own seeds or data. Train it through "
        "fbg_agents.learned.make_vec_env, or give it the option in_sample=True"
    )
