"""The main job: agents x seeds, on the same loss sequences."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fbg_agents.engine.held_out import admit, leak_notes
from fbg_agents.engine.players import Player
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Run, Task, counted_notes
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.resolve_agents import as_players, check_fit
from fbg_agents.experiments.workers import count_workers, run_jobs, split
from fbg_agents.results.problem import described
from fbg_agents.results.results import Results, gathered
from fbg_gym.errors import InputError, unknown
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.limits import check_table_size
from fbg_gym.records import Reveal
from fbg_gym.strings import keywords

_CORE_OPTIONS = ("graph", "losses", "n_arms", "horizon", "reveal", "self_loops", "instance_seed")


def compare(
    env: Any,
    agents: Any,
    *,
    seeds: int | Iterable[int] = 100,
    metrics: str | Iterable[str] = (),
    graph: Any = None,
    losses: Any = None,
    n_arms: int | None = None,
    horizon: int | None = None,
    reveal: Reveal | None = None,
    self_loops: SelfLoops | None = None,
    instance_seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    workers: int | None = None,
    checkpoints: int | Iterable[int] = 200,
    progress: bool | None = None,
    **unexpected: Any,
) -> Results:
    """Play every agent on every seed. Run s is the episode that ``env.reset(seed=s)`` starts.

    ``graph``, ``losses``, ``n_arms``, ``horizon``, ``reveal``, ``self_loops`` and
    ``instance_seed`` are the env's options.

    Args:
        env: An env id, or an env from ``gymnasium.make``. A wrapper or a time limit that may
            change the game is refused.
        agents: A list of names (``"exp3-set:eta=0.01"``), agent classes or instances, and trained
            SB3 models. A dict ``{label: agent}``, alone or in the list, names them.
        seeds: A list of seeds, or n for the first n that no entered model trained on.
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
    }
    options = env_options(compare, core | unexpected, env_kwargs)
    players = as_players(agents)
    task = Task.create(env, options, checkpoints)
    for label, player in players.items():
        check_fit(label, player, task.game)
    seed_list = admit(players, task, seeds)
    task = with_metrics(task, metrics, players.values(), len(seed_list))
    return play_all(task, players, seed_list, workers, progress)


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
    return {**options, **(env_kwargs or {})}


def play_all(
    task: Task,
    players: Mapping[str, Player],
    seeds: Sequence[int],
    workers: int | None,
    progress: bool | None,
) -> Results:
    """Play every player, each of which fits the task, on every seed."""
    cores = count_workers(workers)
    check_table_size(
        "The regret by agent, seed and checkpoint",
        len(players) * len(seeds) * len(task.checkpoints),
    )
    task.game.run(seeds[0])  # What only an episode can refuse is refused before any work.
    jobs = [job for item in players.items() for job in split(*item, task, seeds, cores)]
    runs: dict[str, dict[int, Run]] = {label: {} for label in players}
    rounds = len(players) * len(seeds) * task.game.horizon
    with progress_bar("Playing", rounds, progress) as tick:
        for job, played in run_jobs(jobs, cores, tick):
            runs[job.label].update(zip(job.seeds, played, strict=True))
    return collect(task, players, seeds, runs)


def collect(
    task: Task,
    players: Mapping[str, Player],
    seeds: Sequence[int],
    runs: Mapping[str, Mapping[int, Run]],
) -> Results:
    """Put the runs of each label and seed together, with their notes."""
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
        problem=described(task, episode),
        measured=gathered(ordered),
    )
