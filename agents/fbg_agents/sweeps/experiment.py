"""The experiment file: its keys, their shapes and its grids. Nothing is built here."""

import contextlib
import itertools
import math
import os
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.engine.task import MAX_CHECKPOINTS, check_seeds
from fbg_agents.experiments import tuning
from fbg_agents.experiments.resolve_agents import labels_of
from fbg_gym.errors import InputError, check_flag, check_int, unknown
from fbg_gym.io.files import InputFile

VERSION = 3
DEFAULT_SEEDS = {1: 20, 2: 100, 3: 100}
"""By the file's version."""
MAX_GRID_POINTS = 10_000
MAX_SERIES = 200_000
"""Pairs of an agent and a problem, over all grids."""
MAX_RUNS = 10_000_000
Source = str | os.PathLike[str] | Mapping[str, Any]

_TOP = ("version", "title", "folder", "seeds", "tuning_seeds", "checkpoints", "baseline")
_KEYS = (*_TOP, "metrics", "agents", "problems")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


class Entry(NamedTuple):
    """A problem or an agent as it is written, before its grid is expanded.

    Attributes:
        key: Where it stands, such as ``problems[0]``.
        options: Everything but the label and the grid, with ``env`` or ``agent`` among them.
        agents: Who plays it, if it is a problem.
        metrics: What to record besides regret, if it is a problem.
        tune: The values among which its options are chosen, if it is an agent.
        in_sample: Whether a tuned agent may be scored on the table or instance that tuned it.
    """

    key: str
    label: str
    options: dict[str, Any]
    grid: dict[str, list[Any]]
    agents: tuple["Entry", ...] = ()
    metrics: tuple[str, ...] = ()
    tune: Mapping[str, list[Any]] = {}
    in_sample: bool = False

    def points(self) -> list[dict[str, Any]]:
        """Every combination of the grid's values."""
        return combinations(self.grid)


class Experiment(NamedTuple):
    """A checked experiment file. ``base`` is the folder that its paths are relative to."""

    name: str
    title: str
    base: Path
    folder: Path | None
    seeds: list[int]
    tuning_seeds: list[int]
    checkpoints: int | list[int]
    baseline: str | None
    problems: list[Entry]
    written: Mapping[str, Any]


@contextlib.contextmanager
def at(key: str) -> Iterator[None]:
    """Put ``key`` before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from error.__cause__


def read_experiment(source: Source) -> Experiment:
    """Read a TOML file, or take a dict with the same keys."""
    if isinstance(source, Mapping):
        with at("experiment"):
            return _check("experiment", source, Path(), None)
    file = InputFile(source)
    try:
        with file.text() as stream:
            written = tomllib.loads(stream.read())
    except tomllib.TOMLDecodeError as error:
        raise file.error(f"it is not valid TOML: {error}.") from None
    with at(file.name):
        return _check(file.name, written, file.path.parent, f"{file.path.stem}-results")


def combinations(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Every point of a grid. An empty grid has one."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def placeholders(value: Any) -> set[str]:
    """The names that stand in braces in the strings of ``value``."""
    if isinstance(value, str):
        return set(_PLACEHOLDER.findall(value))
    return set().union(*map(placeholders, value)) if isinstance(value, list) else set()


def fill(value: Any, point: Mapping[str, Any]) -> Any:
    """Replace each ``{name}``. A string that is nothing else takes the value's own type.

    >>> fill(["star:{k}", "{k}"], {"k": 20})
    ['star:20', 20]
    """
    if isinstance(value, list) and placeholders(value):
        return [fill(item, point) for item in value]
    if not isinstance(value, str) or not placeholders(value):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return point[whole[1]]
    return _PLACEHOLDER.sub(lambda match: shown(point[match[1]]), value)


def shown(value: Any) -> str:
    """A parameter's value as text, which the string forms read back exactly."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return ",".join(map(shown, value)) if isinstance(value, list) else str(value)


def labelled(label: str, point: Mapping[str, Any]) -> str:
    """The label of one point of a grid.

    >>> labelled("ring", {"p": 0.1, "horizon": 1e4})
    'ring (p=0.1, horizon=10000)'
    """
    pairs = ", ".join(f"{name}={shown(value)}" for name, value in point.items())
    return f"{label} ({pairs})" if pairs else label


def _check(name: str, written: Mapping[str, Any], base: Path, folder: Any) -> Experiment:
    with at("version"):
        if (version := check_int("It", written.get("version", 1))) > VERSION:
            raise InputError(f"this fbg-gym reads experiments up to version {VERSION}. Upgrade it.")
    for key in written:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    with at("seeds"):
        seeds = check_seeds(_short(written.get("seeds", DEFAULT_SEEDS[version]), MAX_RUNS))
    count = check_int(
        "tuning_seeds", written.get("tuning_seeds", tuning.DEFAULT_SEEDS), 1, MAX_RUNS
    )
    training = tuning.training_seeds(count)
    checkpoints = written.get("checkpoints", 200)
    if isinstance(checkpoints, list | tuple | range | np.ndarray):
        with at("checkpoints"):
            _short(checkpoints, MAX_CHECKPOINTS)
        checkpoints = [check_int("Each of checkpoints", t) for t in checkpoints]
    else:
        checkpoints = check_int("checkpoints", checkpoints, 1, MAX_CHECKPOINTS)
    folder = written.get("folder", folder)
    if folder is not None and not isinstance(folder, os.PathLike):
        _text("folder", folder)
    agents = _agents("agents", written["agents"]) if "agents" in written else ()
    tables = written.get("problems")
    if not isinstance(tables, list | tuple) or not tables:
        raise InputError("problems: give at least one, each under a line [[problems]].")
    metrics = _metrics("metrics", written.get("metrics", ()))
    problems = [_problem(f"problems[{i}]", t, agents, metrics) for i, t in enumerate(tables)]
    _check_size(problems, len(seeds), count)
    _check_distinct(problems)
    baseline = _text("baseline", written["baseline"]) if "baseline" in written else None
    title = _text("title", written.get("title", Path(name).stem))
    folder = None if folder is None else base / os.path.expanduser(folder)
    base = base.resolve()
    return Experiment(
        name, title, base, folder, seeds, training, checkpoints, baseline, problems, written
    )


def _problem(key: str, table: Any, shared: tuple[Entry, ...], metrics: tuple[str, ...]) -> Entry:
    if not isinstance(table, Mapping):
        raise InputError(f'{key}: expected a table such as {{env = "star"}}, got {table!r}.')
    for name in _TOP:
        if name in table:
            raise InputError(f"{key}.{name}: it belongs at the top of the file, above any table.")
    agents = _agents(f"{key}.agents", table["agents"]) if "agents" in table else shared
    if not agents:
        raise InputError(f'agents: {key} has none. Write agents = ["ucb-n"] above any table.')
    env = table.get("env")
    graph = table.get("graph")
    label = env if isinstance(env, str) else graph if isinstance(graph, str) else "problem"
    metrics = _metrics(f"{key}.metrics", table.get("metrics", metrics))
    entry = _entry(key, {k: v for k, v in table.items() if k not in ("agents", "metrics")}, label)
    _check_placeholders(entry, entry.grid)
    for agent in agents:
        if twice := sorted(agent.grid.keys() & entry.grid.keys()):
            raise InputError(
                f"{agent.key}.grid.{twice[0]}: {key} sweeps that name too; rename one."
            )
        _check_placeholders(agent, [*agent.grid, *entry.grid])
    return entry._replace(agents=agents, metrics=metrics)


def _agents(key: str, written: Any) -> tuple[Entry, ...]:
    tables: dict[str, Mapping[str, Any]]
    if isinstance(written, Mapping):
        tables = {f"{key}.{k}": {"label": k, **_as_table(v)} for k, v in written.items()}
    elif isinstance(written, list | tuple):
        tables = {f"{key}[{i}]": _as_table(item) for i, item in enumerate(written)}
    else:
        raise InputError(f'{key}: expected a list such as ["ucb1", "ucb-n"], got {written!r}.')
    for where, table in tables.items():
        if "agent" not in table:
            raise InputError(f'{where}.agent: it is missing. Write, say, agent = "ucb-n".')
    unnamed = [where for where, table in tables.items() if "label" not in table]
    labels = dict(zip(unnamed, labels_of([tables[w]["agent"] for w in unnamed]), strict=True))
    entries = []
    for where, table in tables.items():
        label = labels.get(where, "")
        tune = table["tune"] if isinstance(table.get("tune"), Mapping) else None
        given = {k: v for k, v in table.items() if k != "tune" or tune is None}
        entry = _entry(where, given, label)
        if tune is not None:
            entry, label = _tuned(entry, tune), f"tuned {label}"
        if "label" not in table:
            plain = {k: v for k, v in entry.options.items() if k != "agent" and _is_plain(v)}
            entry = entry._replace(label=labelled(label, plain))
        entries.append(entry)
    _check_distinct(entries)
    return tuple(entries)


def _as_table(item: Any) -> Mapping[str, Any]:
    return item if isinstance(item, Mapping) else {"agent": item}


def _entry(key: str, table: Mapping[str, Any], label: str) -> Entry:
    options = dict(table)
    label = _text(f"{key}.label", options.pop("label", label))
    grid = options.pop("grid", {})
    more = options.pop("options", {})
    for name, value in ("grid", grid), ("options", more):
        if not isinstance(value, Mapping):
            raise InputError(f"{key}.{name}: expected a table, got {value!r}.")
    if twice := sorted(more.keys() & options.keys()):
        name = twice[0]
        raise InputError(f"{key}.options.{name}: {key}.{name} is given too; keep one.")
    options |= more
    for name in grid:
        if name in options and name not in placeholders(options[name]):
            raise InputError(f"{key}.grid.{name}: {key}.{name} fixes it too; keep one.")
    return Entry(key, label, options, _grid(f"{key}.grid", grid))


def _tuned(agent: Entry, tune: Mapping[str, Any]) -> Entry:
    if not tune:
        raise InputError(f"{agent.key}.tune: name an option, as in tune.c = [0.1, 0.5, 2].")
    if twice := sorted(tune.keys() & {*agent.options, *agent.grid}):
        raise InputError(f"{agent.key}.tune.{twice[0]}: {agent.key} sets it too; keep one.")
    options = dict(agent.options)
    in_sample = check_flag(f"{agent.key}.in_sample", options.pop("in_sample", False))
    values = _grid(f"{agent.key}.tune", tune)
    return agent._replace(options=options, tune=values, in_sample=in_sample)


def _metrics(key: str, names: Any) -> tuple[str, ...]:
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f'{key}: expected a list of names such as ["pulls"], got {names!r}.')
    return tuple(names)


def _grid(key: str, grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    for name, values in grid.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
            raise InputError(f"{key}.{name}: expected a list of values, got {values!r}.")
    if (size := _size(grid)) > MAX_GRID_POINTS:
        raise InputError(f"{key}: it has {size:,} points; the limit is {MAX_GRID_POINTS:,}.")
    return {name: _values(f"{key}.{name}", values) for name, values in grid.items()}


def _size(grid: Mapping[str, Any]) -> int:
    return math.prod(map(len, grid.values()))


def _short(values: Any, limit: int) -> Any:
    if isinstance(values, list | tuple | range) and len(values) > limit:
        raise InputError(f"it lists {len(values):,}; the limit is {limit:,}.")
    return values


def _check_size(problems: list[Entry], seeds: int, tuning_seeds: int) -> None:
    pairs = [(_size(p.grid) * _size(a.grid), a.tune) for p in problems for a in p.agents]
    scored = sum(count for count, _ in pairs)
    tried = sum(count * _size(tune) for count, tune in pairs if tune)
    for size, what, limit in (
        (scored + tried, "pairs of an agent and a problem", MAX_SERIES),
        (scored * seeds + tried * tuning_seeds, "runs", MAX_RUNS),
    ):
        if size > limit:
            raise InputError(
                f"problems: their grids and the agents' make {size:,} {what}; the limit is "
                f"{limit:,}. Use fewer values or seeds, or split the experiment."
            )


def _values(key: str, values: Any) -> list[Any]:
    listed = [v.tolist() if isinstance(v, np.generic | np.ndarray) else v for v in values]
    listed = [os.fspath(v) if isinstance(v, os.PathLike) else v for v in listed]
    seen = set()
    for value in listed:
        if not _is_plain(value):
            raise InputError(
                f"{key}: a grid takes finite numbers, booleans, strings and lists, not {value!r}."
            )
        if shown(value) in seen:
            raise InputError(f"{key}: {value!r} is repeated; give each value once.")
        seen.add(shown(value))
    return listed


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{key}: expected text, got {value!r}.")
    if any(unicodedata.category(mark) in ("Cc", "Cs") for mark in value):
        raise InputError(f"{key}: {value!r} holds a line break or a control character; drop it.")
    return value


def _check_placeholders(entry: Entry, names: Collection[str]) -> None:
    for option, value in entry.options.items():
        if undefined := sorted(placeholders(value).difference(names)):
            error = unknown("grid parameter", undefined[0], names)
            raise InputError(f"{entry.key}.{option}: {error}")


def _check_distinct(entries: list[Entry]) -> None:
    owners: dict[str, str] = {}
    for entry in entries:
        for label in {entry.label, *(labelled(entry.label, point) for point in entry.points())}:
            if owners.setdefault(label, entry.key) != entry.key:
                raise InputError(
                    f"{entry.key}.label: {owners[label]} has the label {label!r} too. Give each "
                    "a label of its own."
                )
