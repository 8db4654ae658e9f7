"""Chooses an agent's options on training seeds, so that baselines are compared at their best."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fbg_agents.engine.held_out import Training, check_task
from fbg_agents.engine.metrics import axes_of, measures_of
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import SEED_LIMIT, Task, check_seeds
from fbg_agents.experiments.comparison import collect, env_options, play_runs
from fbg_agents.experiments.resolve_agents import AgentSpec, TunedText, check_fit, label_of, resolve
from fbg_agents.results.run_data import REGRET, not_one_number
from fbg_agents.results.tuned import Candidate, Tuning
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.strings import parse_value

MAX_CANDIDATES = 10_000
DEFAULT_SEEDS = 100
_FITTED = {
    "table": "Every seed plays the same table of losses, so the choice is fitted to it. Score it "
    "on other rows.",
    "instance": "instance_seed pins the instance, so the choice is fitted to it. Score it on "
    "another.",
}


def tune(
    env: Any,
    agent: Any,
    grid: Mapping[str, Iterable[Any]],
    *,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    metric: str = REGRET,
    in_sample: bool = False,
    env_kwargs: Mapping[str, Any] | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Tuning:
    """Play an agent with every combination of options, and choose that of least mean regret.

    It plays training seeds, which :func:`compare` never uses. So the comparison that follows is
    not flattered by the choice. A table of losses or a pinned instance is the same on every seed,
    so ``compare`` refuses to score the choice on the one that it was tuned on.

    Args:
        env: As for :func:`compare`.
        agent: A name, a class, ``"file.py:Class"`` or a model's file. Options in its text stay.
        grid: The values to try for each option.
        seeds: n for the n seeds from 2^31 on, or a list of seeds that are at least 2^31.
        metric: Choose by this in place of regret: its least mean or, if the metric declares that
            more is better, its greatest.
        in_sample: Let ``compare`` score the choice on the table or instance that it was tuned on.
        env_kwargs: Any other options of the env.
        workers: The number of cores to use; all by default. It never changes the choice.
        progress: Show a progress bar; by default, if standard error is a terminal.
        **options: The env's options that :func:`compare` takes, such as ``graph`` and ``horizon``.

    Raises:
        InputError: An option or a value is wrong. Nothing is played.

    Example:
        >>> grid = {"eta": [0.001, 0.01, 0.1]}
        >>> tuned = tune("FeedbackGraph-Star-v0", "exp3-set", grid, seeds=5, horizon=500)
        >>> tuned.best, tuned.edges
        ('exp3-set:eta=0.1', ('eta',))
    """
    checkpoints = options.pop("checkpoints", 20)
    task = Task.create(env, env_options(tune, options, env_kwargs), checkpoints)
    values = check_grid(grid)
    seed_list = training_seeds(seeds)
    spec = resolve(agent)
    tuned_on = Training(data=data_of(task.game), in_sample=check_flag("in_sample", in_sample))
    tuned_on = (spec.tuned_on or Training()).followed_by(tuned_on._replace(verb="tuned"))
    spec = spec._replace(tuned_on=None)  # Its other options may have been tuned on this very data.

    points = [dict(zip(values, p, strict=True)) for p in itertools.product(*values.values())]
    candidates = [_candidate(agent, spec, point, tuned_on) for point in points]
    if len({candidate.label for candidate in candidates}) < len(candidates):
        raise InputError(f"The grid holds a value twice, or two that print alike: {values}.")
    players = {each.label: spec.with_options(each.options).player() for each in candidates}
    for label, player in players.items():
        check_fit(label, player, task.game)
        check_task(label, player, task)
    task = with_metrics(task, [metric], players.values(), len(seed_list))
    if axes_of(metric, measures_of(task.game.run(0))) not in ((), ("t",)):
        raise not_one_number(metric)

    runs = play_runs(task, players, seed_list, workers, progress)
    results = collect(task, players, seed_list, runs)
    notes = [_FITTED[kind] for kind in tuned_on.shared_with(task.game)]
    return Tuning.of(label_of(agent), candidates, results, metric, notes)


def check_grid(grid: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    """Each option with the list of its values."""
    if not isinstance(grid, Mapping) or not grid or not all(isinstance(key, str) for key in grid):
        raise InputError(f"The grid must be a dict such as {{'c': [0.1, 0.5, 2]}}, got {grid!r}.")
    values = {}
    for key, given in grid.items():
        given = given.tolist() if isinstance(given, np.ndarray) else given
        several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        if not several or not (listed := list(itertools.islice(given, MAX_CANDIDATES + 1))):
            raise InputError(f"The grid must give {key} a list of values to try, got {given!r}.")
        values[key.replace("-", "_")] = [
            v.item() if isinstance(v, np.generic) else v for v in listed
        ]
    if math.prod(map(len, values.values())) > MAX_CANDIDATES:
        raise InputError(f"The grid has more than {MAX_CANDIDATES:,} points; try fewer values.")
    return values


def training_seeds(seeds: int | Iterable[int]) -> list[int]:
    """The seeds as a list: n stands for the first n training seeds."""
    if isinstance(seeds, Iterable) and not isinstance(seeds, str):
        top = 2 * SEED_LIMIT - 1
        seeds = [check_int("A training seed", s, SEED_LIMIT, top) - SEED_LIMIT for s in seeds]
    return [SEED_LIMIT + seed for seed in check_seeds(seeds)]


def _candidate(agent: Any, spec: AgentSpec, point: dict[str, Any], tuned_on: Training) -> Candidate:
    """Its entry is text where text can say it all, since that can be printed and typed."""
    pairs = ",".join(f"{key}={value}" for key, value in point.items())
    suffix = ("," if spec.options else ":") + pairs
    typed = all(
        isinstance(value, str | int | float)
        and repr(parse_value(str(value).strip())) == repr(value)
        and "," not in str(value)
        for value in point.values()
    )
    label = label_of(agent) + suffix
    entry: Any
    if not (isinstance(agent, str) and typed):
        entry = spec.with_options(point)._replace(name=label)
        if tuned_on.data:
            entry = entry._replace(tuned_on=tuned_on)
    elif tuned_on.data:
        entry = TunedText(agent + suffix)
        entry.tuned_on = tuned_on
    else:
        entry = agent + suffix
    return Candidate(label, entry, point)
