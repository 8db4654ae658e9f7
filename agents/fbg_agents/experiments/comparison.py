"""The main job: agents x seeds, on the same loss sequences."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fbg_agents.engine.held_out import admit, held_out, leak_notes, skipped_notes
from fbg_agents.engine.players import Player
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Run, Task, check_same_sequences, counted_notes
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.resolve_agents import as_players, check_fit
from fbg_agents.experiments.user_code import load_functions
from fbg_agents.experiments.workers import count_workers, run_jobs, split
from fbg_agents.results.problem import described
from fbg_agents.results.results import Results
from fbg_agents.results.run_data import gathered
from fbg_agents.results.statistics import rests_on_one_run
from fbg_gym.errors import InputError, unknown
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.limits import check_table_size
from fbg_gym.records import Reveal
from fbg_gym.strings import keywords

DEFAULT_SEEDS = 100
MAX_DEFAULT_SEEDS = 3_200
"""The most seeds that are played when no number is given."""
_CORE_OPTIONS = (
    *("graph", "losses", "instance", "adversary", "means"),
    *("n_arms", "horizon", "reveal", "self_loops", "instance_seed"),
)
Runs = dict[str, dict[int, Run]]
"""Runs by label and then by seed."""


def compare(
    env: Any,
    agents: Any,
    *,
    seeds: int | Iterable[int] | None = None,
    metrics: str | Iterable[str] = (),
    graph: Any = None,
    losses: Any = None,
    n_arms: int | None = None,
    horizon: int | None = None,
    reveal: Reveal | None = None,
    self_loops: SelfLoops | None = None,
    instance_seed: int | None = None,
    instance: Any = None,
    adversary: Any = None,
    means: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    workers: int | None = None,
    checkpoints: int | Iterable[int] = 200,
    progress: bool | None = None,
    **unexpected: Any,
) -> Results:
    """Play every agent on every seed. Run s is the episode that ``env.reset(seed=s)`` starts.

    ``graph``, ``losses``, ``n_arms``, ``horizon``, ``reveal``, ``self_loops``,
    ``instance_seed``, ``instance``, ``adversary`` and ``means`` are the env's options. A function
    may also be named as ``"file.py:function"``.

    Args:
        env: An env id, or an env from ``gymnasium.make``. A wrapper or a time limit that may
            change the game is refused.
        agents: A list of names (``"exp3-set:eta=0.01"``), agent classes or instances, and trained
            SB3 models. A dict ``{label: agent}``, alone or in the list, names them.
        seeds: A list of seeds, or n for the first n that no entered model trained on. By default
            100 are played, and their number is doubled, up to 3,200, for as long as a single run
            makes over a tenth of some agent's total regret.
        metrics: What to record besides regret, for :meth:`Results.metric`: ``"loss"``,
            ``"dynamic-regret"``, ``"pulls"``, ``"observations"``, ``"means"``,
            ``"probabilities"``, ``"actions"``, ``"seconds"``, or a key of an agent's ``metrics()``.
        env_kwargs: Any other options of the env.
        workers: The number of cores to use; all by default. It never changes the results.
        checkpoints: The rounds at which regret is kept, or how many evenly spaced ones.
        progress: Show a progress bar; by default, if standard error is a terminal.

    Raises:
        InputError: An option is wrong, or an agent cannot play the problem. Nothing is played.

    Example:
        >>> results = compare("FeedbackGraph-FullInformation-v0", ["ucb1", "ucb-n"], seeds=5)
        >>> bool(results.final_regret("ucb-n").mean() < results.final_regret("ucb1").mean())
        True
    """
    core = {
        "graph": graph,
        "losses": losses,
        "n_arms": n_arms,
        "horizon": horizon,
        "reveal": reveal,
        "self_loops": self_loops,
        "instance_seed": instance_seed,
        "instance": instance,
        "adversary": adversary,
        "means": means,
    }
    options = env_options(compare, core | unexpected, env_kwargs)
    players = as_players(agents)
    task = Task.create(env, options, checkpoints)
    for label, player in players.items():
        check_fit(label, player, task.game)
    seed_list = admit(players, task, DEFAULT_SEEDS if seeds is None else seeds)
    task = with_metrics(task, metrics, players.values(), len(seed_list))
    runs = play_runs(task, players, seed_list, workers, progress)
    notes: list[str] = []
    if seeds is None:
        seed_list, notes = _play_more_seeds(task, players, runs, workers, progress)
    if not isinstance(seeds, Iterable):
        notes += skipped_notes(players.items(), seed_list)
    results = collect(task, players, seed_list, runs)
    return dataclasses.replace(results, notes=(*results.notes, *notes))


def _play_more_seeds(
    task: Task,
    players: Mapping[str, Player],
    runs: Runs,
    workers: int | None,
    progress: bool | None,
) -> tuple[list[int], list[str]]:
    """Add to ``runs`` until no mean rests on one run. Returns all the seeds, and the notes."""
    seeds = held_out(players.items(), DEFAULT_SEEDS)
    causes = lopsided = _lopsided(runs)
    while lopsided and 2 * len(seeds) <= MAX_DEFAULT_SEEDS:
        doubled = held_out(players.items(), 2 * len(seeds))
        try:
            _check_size(task, players, len(doubled))
            with_metrics(task, task.metrics, players.values(), len(doubled))
        except InputError:  # The results would be too large to hold.
            break
        title = f"Playing {len(seeds):,} more seeds"
        more = play_runs(task, players, doubled[len(seeds) :], workers, progress, title)
        for label, played in more.items():
            runs[label].update(played)
        seeds = doubled
        lopsided = _lopsided(runs)
    if len(seeds) == DEFAULT_SEEDS:
        return seeds, []
    return seeds, [
        f"{len(seeds):,} seeds were played, because among the first {DEFAULT_SEEDS} a single run "
        f"made over a tenth of the total regret of {', '.join(causes)}."
    ]


def _lopsided(runs: Runs) -> list[str]:
    """The labels whose mean final regret rests on one run."""
    return [
        label
        for label, played in runs.items()
        if rests_on_one_run([run.regret[-1] for run in played.values()])
    ]


def env_options(
    function: Callable[..., Any], given: Mapping[str, Any], env_kwargs: Mapping[str, Any] | None
) -> dict[str, Any]:
    """The env's options, from the keywords that ``function`` was given and its ``env_kwargs``."""
    if unexpected := [key for key in given if key not in _CORE_OPTIONS]:
        key = unexpected[0]
        known = dict.fromkeys([*keywords(function), *_CORE_OPTIONS])
        error = unknown(f"option of {function.__name__}:", key, known)
        raise InputError(f"{error} Other env options go in env_kwargs={{{key!r}: ...}}.")
    options = {key: value for key, value in given.items() if value is not None}
    if not isinstance(env_kwargs, Mapping | None):
        raise InputError(f"env_kwargs must be a dict of the env's options, got {env_kwargs!r}.")
    if twice := sorted(options.keys() & (env_kwargs or {}).keys()):
        raise InputError(f"{twice[0]} is given twice, as a keyword and in env_kwargs; keep one.")
    return load_functions({**options, **(env_kwargs or {})})


def play_runs(
    task: Task,
    players: Mapping[str, Player],
    seeds: Sequence[int],
    workers: int | None,
    progress: bool | None,
    title: str = "Playing",
) -> Runs:
    """Play every player, each of which fits the task, on every seed."""
    cores = count_workers(workers)
    _check_size(task, players, len(seeds))
    task.game.run(seeds[0])  # What only an episode can refuse is refused before any work.
    jobs = [job for item in players.items() for job in split(*item, task, seeds, cores)]
    runs: Runs = {label: {} for label in players}
    rounds = len(players) * len(seeds) * task.game.horizon
    with progress_bar(title, rounds, progress) as tick:
        for job, played in run_jobs(jobs, cores, tick):
            runs[job.label].update(zip(job.seeds, played, strict=True))
    return runs


def _check_size(task: Task, players: Mapping[str, Player], n_seeds: int) -> None:
    numbers = len(players) * n_seeds * len(task.checkpoints)
    check_table_size("The regret by agent, seed and checkpoint", numbers)


def collect(
    task: Task,
    players: Mapping[str, Player],
    seeds: Sequence[int],
    runs: Mapping[str, Mapping[int, Run]],
) -> Results:
    """Put the runs of each label and seed together, with their notes."""
    check_same_sequences(runs)
    game = task.game
    notes = list(task.game.notes)
    episode = task.game.run(seeds[0])
    ordered = {label: [runs[label][seed] for seed in seeds] for label in players}
    for label, player in players.items():
        notes += [f"{label}: {note}." for note in player.notes(game)]
        notes += [f"{label}: {note}." for note in leak_notes(player, game, seeds)]
        notes += counted_notes(label, ordered[label])
    return Results(
        labels=tuple(players),
        seeds=tuple(seeds),
        checkpoints=task.checkpoints,
        regret=np.array([[run.regret for run in played] for played in ordered.values()]),
        regret_kind=episode.ledger.kind,
        notes=tuple(notes),
        problem=described(task, episode, players.values()),
        measured=gathered(ordered),
    )
