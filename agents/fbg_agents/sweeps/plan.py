"""Builds every problem and agent of an experiment, so that a mistake shows before any work."""

import contextlib
import functools
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator

from fbg_agents.engine.leaks import check_task, held_out
from fbg_agents.engine.players import AgentPlayer, Player
from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.comparison import collect
from fbg_agents.experiments.entries import check_fit, resolve
from fbg_agents.experiments.packing import pack
from fbg_agents.sweeps.experiment import Entry, Experiment, at, fill, labelled, placeholders
from fbg_agents.sweeps.folder import Manifest, StoredAgent, StoredCell, log, versions
from fbg_agents.sweeps.identity import Digests
from fbg_agents.sweeps.inputs import Inputs
from fbg_gym import __version__
from fbg_gym.envs.registry import resolve_id
from fbg_gym.errors import InputError, unknown
from fbg_gym.strings import keywords

DEFAULT_ENV = "FeedbackGraph-Informed-v0"


class Series(NamedTuple):
    """One agent on one problem. ``key`` changes with anything that could change its runs."""

    key: str
    title: str
    player: Player
    task: Task


class Plan(NamedTuple):
    """What to play, what to store about it, and the user's modules that must travel with it."""

    series: dict[str, Series]
    manifest: Manifest
    modules: set[str]


def make_plan(experiment: Experiment) -> Plan:
    """Build and check everything. An error names the key that is wrong."""
    builder = _Builder(experiment)
    with at(experiment.name):
        cells = [builder.cell(e, point) for e in experiment.problems for point in e.points()]
        labels = dict.fromkeys(agent["label"] for cell in cells for agent in cell["agents"])
        if experiment.baseline is not None and experiment.baseline not in labels:
            raise InputError(f"baseline: {unknown('agent', experiment.baseline, labels)}")
        with at("seeds"):
            listed = isinstance(experiment.written.get("seeds"), Iterable)
            trained = [(series.title, series.player) for series in builder.series.values()]
            seeds = held_out(trained, experiment.seeds if listed else len(experiment.seeds))
        manifest = Manifest(
            title=experiment.title,
            baseline=experiment.baseline,
            versions=versions(),
            inputs=builder.inputs.listing(),
            configuration=_as_json(experiment.written, builder.digests),
            seeds=seeds,
            cells=cells,
        )
    return Plan(builder.series, manifest, builder.digests.modules)


class _Builder:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.inputs, self.digests = experiment, Inputs(experiment.base), Digests()
        self.series: dict[str, Series] = {}
        self._players: dict[str, tuple[Player, str]] = {}

    def cell(self, entry: Entry, point: dict[str, Any]) -> StoredCell:
        """Build one point of a problem's grid, with its agents."""
        label, seeds = labelled(entry.label, point), self.experiment.seeds[:1]
        task, options, digest = self._task(entry, point)
        players, agents = {}, []
        portable = functools.cache(lambda: self.inputs.portable(task))
        for agent in entry.agents:
            for own in agent.points():
                name = labelled(agent.label, own)
                with at(labelled(agent.key, own)):
                    player, identity = self._player(agent, own, point)
                with at(f"{agent.key} on {labelled(entry.key, point)}"):
                    check_fit(name, player, task.game)
                    check_task(name, player, task)
                    _check_start(player, task)
                key = hashlib.sha256(f"{__version__} {digest} {identity}".encode()).hexdigest()[:32]
                given = task if type(player) is AgentPlayer else portable()
                self.series.setdefault(key, Series(key, f"{name} on {label}", player, given))
                players[name] = player
                agents.append(StoredAgent(label=name, agent=agent.label, parameters=own, key=key))
        blank = {seeds[0]: Run(np.zeros(len(task.checkpoints)))}
        described = collect(task, players, seeds, dict.fromkeys(players, blank))
        return StoredCell(
            label=label,
            problem=entry.label,
            parameters=point,
            description={**described.problem, "options": _as_json(options, self.digests)},
            regret_kind=described.regret_kind,
            notes=list(described.notes),
            agents=agents,
            checkpoints=task.checkpoints.tolist(),
        )

    def _task(self, entry: Entry, point: dict[str, Any]) -> tuple[Task, dict[str, Any], str]:
        def where(option: str | None) -> str:
            inside = (
                "" if option is None else f".grid.{option}" if option in point else f".{option}"
            )
            return labelled(entry.key + inside, point)

        options = {key: fill(value, point) for key, value in entry.options.items()}
        with at(where("env")):
            env = options.pop("env", point.get("env", DEFAULT_ENV))
            if not isinstance(env, str):
                raise InputError(f"expected an id such as 'FeedbackGraph-Star-v0', got {env!r}.")
            spec = gym.spec(resolve_id(env))
        maker: Any = spec.entry_point
        maker = load_env_creator(maker) if isinstance(maker, str) else maker
        used = placeholders([v for e in (entry, *entry.agents) for v in e.options.values()])
        used = used - _option_names(maker) | {"env"}
        options = {**{key: point[key] for key in point if key not in used}, **options}
        hashed = {}
        for key in sorted(options):
            with at(where(key)):
                hashed[key] = self._digest(self.inputs.hashed({key: options[key]}))
        located = self.inputs.located(options)
        try:
            task = self._create(spec.id, located)
        except (ValueError, TypeError) as error:
            if str(error).startswith("A checkpoint"):
                raise InputError(f"checkpoints: in {where(None)}: {error}") from None
            message = str(error).partition(" was raised from the environment creator")[0]
            raise InputError(
                f"{where(self._blame(spec.id, located, message))}: {message}"
            ) from None
        return task, options, self._digest([spec.id, maker, spec.kwargs, hashed, task.checkpoints])

    def _create(self, env_id: str, options: Mapping[str, Any]) -> Task:
        task = Task.create(env_id, options, self.experiment.checkpoints)
        task.game.run(self.experiment.seeds[0])
        return task

    def _blame(self, env_id: str, options: Mapping[str, Any], message: str) -> str | None:
        """The option that the message names first, or else one without which all is well."""
        named = re.search(rf"\b({'|'.join(re.escape(str(key)) for key in options)})\b", message)
        if named and options:
            return named[1]
        for key in options:
            with contextlib.suppress(ValueError, TypeError):
                self._create(env_id, {name: options[name] for name in options if name != key})
                return key
        return None

    def _player(
        self, entry: Entry, own: dict[str, Any], point: dict[str, Any]
    ) -> tuple[Player, str]:
        used = placeholders(list(entry.options.values()))
        values = {name: value for name, value in point.items() if name in used} | own
        memo = f"{entry.key} {values}"
        if memo not in self._players:
            options = {key: fill(value, values) for key, value in entry.options.items()}
            agent = options.pop("agent")
            options |= {name: value for name, value in own.items() if name not in used}
            try:
                self._players[memo] = self._build(agent, options)
            except InputError:
                raise
            except (ValueError, TypeError) as error:  # A user's constructor refuses its options.
                raise InputError(f"{type(error).__name__}: {error}") from error
        return self._players[memo]

    def _build(self, agent: Any, options: dict[str, Any]) -> tuple[Player, str]:
        recipe = resolve(agent, self.inputs.base, self.inputs.load).with_options(options)
        source, files = recipe.source, [self.inputs.hash(path) for path in recipe.code]
        located = recipe._replace(options=self.inputs.located(recipe.options))
        what = self.inputs.hash(source) if isinstance(source, Path) else source
        player = located.player()
        if not isinstance(source, str | Path | type):
            what = player
        identity = self._digest([what, files, self.inputs.hashed(recipe.options)])
        if not isinstance(source, type):
            return player, identity
        # Its state counts too, since a constructor may read files that no option names.
        state = self._digest(player)
        if state == self._digest(located.player()):
            return player, identity + state
        log.warning(
            "%s differs each time that it is built, so its runs may not be repeatable. Draw "
            "random numbers in reset, from the generator that it is given.",
            recipe.name,
        )
        return player, identity

    def _digest(self, value: Any) -> str:
        """The digest of a value, which must be able to reach a worker."""
        try:
            digest = self.digests.of(value)
            pack(value, self.digests.modules)
        except Exception as error:
            raise InputError(
                f"It cannot be sent to a worker ({error}). Keep open files, locks and the like out "
                "of it, and out of the globals that it uses."
            ) from error
        return digest


def _option_names(maker: Any) -> set[str]:
    makers = [cls.__init__ for cls in maker.__mro__] if isinstance(maker, type) else [maker]  # type: ignore[misc]
    return {name for function in makers for name in keywords(function)}


def _check_start(player: Player, task: Task) -> None:
    """Let an agent refuse its options as it starts. Any other error is a failure of its runs."""
    try:
        player.in_threads(task)
    except InputError:
        raise
    except (Exception, SystemExit):
        return


def _as_json(value: Any, digests: Digests) -> Any:
    """A value as strict JSON holds it. An object leaves its name and its digest."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item, digests) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_json(item, digests) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    value = value.item() if isinstance(value, np.generic) else value
    try:
        return json.loads(json.dumps(value), parse_constant=str)
    except TypeError:
        return f"<{getattr(value, '__name__', type(value).__name__)} {digests.of(value)[:16]}>"
