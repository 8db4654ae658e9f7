"""The main job: agents x seeds, on the same loss sequences."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fbg_agents.engine.leaks import admit, leak_notes
from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Run, Task, counted_notes
from fbg_agents.experiments.entries import as_players, check_fit
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.workers import count_workers, run_jobs, split
from fbg_agents.results.results import Results
from fbg_gym import __version__
from fbg_gym.errors import InputError, unknown
from fbg_gym.graphs.graph import SelfLoops
from fbg_gym.records import Reveal
from fbg_gym.strings import keywords


def compare(
    env: Any,
    agents: Any,
    *,
    seeds: int | Iterable[int] = 20,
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
    for key in unexpected:
        error = unknown("option of compare:", key, keywords(compare))
        raise InputError(f"{error} Other env options go in env_kwargs={{{key!r}: ...}}.")
    core = {
        "graph": graph,
        "losses": losses,
        "n_arms": n_arms,
        "horizon": horizon,
        "reveal": reveal,
        "self_loops": self_loops,
        "instance_seed": instance_seed,
    }
    options = {key: value for key, value in core.items() if value is not None}
    if not isinstance(env_kwargs, Mapping | None):
        raise InputError(f"env_kwargs must be a dict of the env's options, got {env_kwargs!r}.")
    for key in options.keys() & (env_kwargs or {}).keys():
        raise InputError(f"{key} is given twice, as a keyword and in env_kwargs; keep one.")
    players, cores = as_players(agents), count_workers(workers)
    task = Task.create(env, {**options, **(env_kwargs or {})}, checkpoints)
    for label, player in players.items():
        check_fit(label, player, task.game)
    seed_list = admit(players, task, seeds)
    task.game.run(seed_list[0])  # What only an episode can refuse is refused before any work.
    jobs = [job for item in players.items() for job in split(*item, task, seed_list, cores)]
    runs: dict[str, dict[int, Run]] = {label: {} for label in players}
    rounds = len(players) * len(seed_list) * task.game.horizon
    with progress_bar("Playing", rounds, progress) as tick:
        for job, played in run_jobs(jobs, cores, tick):
            runs[job.label].update(zip(job.seeds, played, strict=True))
    return collect(task, players, seed_list, runs)


def collect(
    task: Task,
    players: Mapping[str, Player],
    seeds: Sequence[int],
    runs: Mapping[str, Mapping[int, Run]],
) -> Results:
    """Put the runs of each label and seed together, with their notes."""
    game, notes = task.game, list(task.game.notes)
    for label, player in players.items():
        notes += [f"{label}: {note}." for note in player.notes(game)]
        notes += [f"{label}: {note}." for note in leak_notes(player, game, seeds)]
        notes += counted_notes(label, [runs[label][seed] for seed in seeds])
    return Results(
        labels=tuple(players),
        seeds=tuple(seeds),
        checkpoints=task.checkpoints,
        regret=np.array([[runs[label][seed].regret for seed in seeds] for label in players]),
        regret_kind=game.run(seeds[0]).ledger.kind,
        notes=tuple(notes),
        problem={
            "env": task.env_id,
            "n_arms": game.n_arms,
            "horizon": game.horizon,
            "reveal": game.reveal,
            "options": {key: _described(value) for key, value in task.env_kwargs.items()},
            "fbg_gym": __version__,
        },
    )


def _described(value: Any) -> Any:
    """An option as JSON can hold it: itself if it is plain, else the name of its type."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple) and len(value) <= 100:
        return [_described(item) for item in value]
    return str(value) if hasattr(value, "__fspath__") else f"<{type(value).__name__}>"
