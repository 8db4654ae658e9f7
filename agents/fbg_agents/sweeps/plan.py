"""Builds every problem and agent of an experiment, so that a mistake shows before any work."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator

from fbg_agents.engine.held_out import check_task, held_out, leak_notes
from fbg_agents.engine.players import Player
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Task
from fbg_agents.experiments.jobs import versions
from fbg_agents.experiments.resolve_agents import check_fit
from fbg_agents.results.problem import described
from fbg_agents.sweeps.experiment import (
    Entry,
    Experiment,
    at,
    combinations,
    fill,
    labelled,
    placeholders,
)
from fbg_agents.sweeps.folder import Manifest, StoredAgent, StoredCell
from fbg_agents.sweeps.inputs import Inputs
from fbg_agents.sweeps.old_guesses import OldGuesses
from fbg_agents.sweeps.series import Contender, Series
from fbg_gym import __version__
from fbg_gym.envs.registry import resolve_id
from fbg_gym.errors import InputError, unknown
from fbg_gym.io.files_read import files_read
from fbg_gym.io.sharing import Shelf, sharing
from fbg_gym.strings import keywords

DEFAULT_ENV = "FeedbackGraph-Informed-v0"
MAX_NUMBERS = 2_000_000_000
"""Values of regret in all. A sweep's results are read into memory, at 8 bytes each."""


class Candidate(NamedTuple):
    """One setting of an agent's options: its series, and the one that tries it out, if any."""

    options: dict[str, Any]
    scored: Series
    trial: Series | None


class Slot(NamedTuple):
    """An agent's place in a cell. Unless the agent is tuned, it has one candidate."""

    cell: StoredCell
    agent: StoredAgent
    candidates: list[Candidate]

    @property
    def is_tuned(self) -> bool:
        """Whether its candidates must be tried first."""
        return self.candidates[0].trial is not None


class Plan(NamedTuple):
    """What to play, and what to store about it. The slots' records are part of the manifest."""

    slots: list[Slot]
    manifest: Manifest


def make_plan(experiment: Experiment) -> Plan:
    """Build and check everything. An error names the key that is wrong."""
    builder = _Builder(experiment)
    with at(experiment.name):
        cells = [builder.cell(e, point) for e in experiment.problems for point in e.points()]
        labels = dict.fromkeys(agent["label"] for cell in cells for agent in cell["agents"])
        if experiment.baseline is not None and experiment.baseline not in labels:
            raise InputError(f"baseline: {unknown('agent', experiment.baseline, labels)}")
        with at("seeds"):
            seeds = _held_out(builder.slots, experiment)
        manifest = Manifest(
            title=experiment.title,
            baseline=experiment.baseline,
            versions=versions(),
            inputs=builder.inputs.listing(),
            configuration=builder.as_json(experiment.written),
            seeds=seeds,
            cells=cells,
        )
    return Plan(builder.slots, manifest)


def _held_out(slots: list[Slot], experiment: Experiment) -> list[int]:
    """The seeds, clear of any model's training unless the user asked; then the cell says so."""
    series = [each.scored for slot in slots for each in slot.candidates]
    listed = isinstance(experiment.written.get("seeds"), Iterable)
    players = {id(each.player): (each.title, each.player) for each in series}
    seeds = held_out(players.values(), experiment.seeds if listed else len(experiment.seeds))
    for cell, agent, (first, *_) in slots:
        if (player := first.scored.player).trained_on.in_sample:
            notes = leak_notes(player, first.scored.task.game, seeds)
            cell["notes"] += [f"{agent['label']}: {note}." for note in notes]
    return seeds


class _Builder:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.inputs = experiment, Inputs(experiment.base)
        self.slots: list[Slot] = []
        self._contenders: dict[str, Contender] = {}
        self._options: dict[tuple[str, int], tuple[Any, str]] = {}
        self._jsons: dict[int, tuple[Any, str]] = {}
        self._shelf: Shelf = {}
        self._numbers, self._guesses = 0, OldGuesses()

    def cell(self, entry: Entry, point: dict[str, Any]) -> StoredCell:
        """Build one point of a problem's grid, with its agents."""
        label, seeds = labelled(entry.label, point), self.experiment.seeds
        bare, options, digest = self._task(entry, point)
        agents = {labelled(a.label, own): (a, own) for a in entry.agents for own in a.points()}
        self._count(len(agents) * len(seeds) * len(bare.checkpoints))
        tried = {
            name: [
                (t, *self._player(name, a, own, t, entry, point, bare))
                for t in combinations(a.tune)
            ]
            for name, (a, own) in agents.items()
        }
        players = {name: found[0][1] for name, found in tried.items()}
        with at(labelled(f"{entry.key}.metrics", point)):
            task = with_metrics(bare, entry.metrics, players.values(), len(seeds))
        episode, game = bare.game.run(seeds[0]), bare.game
        fixed = [name for name, (agent, _) in agents.items() if not agent.tune]
        notes = [f"{name}: {note}." for name in fixed for note in players[name].notes(game)]
        graph = self.inputs.located(options).get("graph")
        cell = StoredCell(
            label=label,
            problem=entry.label,
            parameters=point,
            description={**described(task, episode), "options": self.as_json(options)},
            regret_kind=episode.ledger.kind,
            notes=[*game.notes, *self._guesses.notes(graph), *notes],
            agents=[],
            checkpoints=task.checkpoints.tolist(),
            metrics=list(task.metrics),
        )
        for name, (agent, own) in agents.items():
            candidates = []
            for values, player, identity in tried[name]:
                title = f"{labelled(name, values)} on {label}"
                scored = Series(_key(digest, identity, sorted(task.metrics)), title, player, task)
                trial = Series(_key(digest, identity, "tuning"), title, player, bare)
                candidates.append(Candidate(values, scored, trial if agent.tune else None))
            key = _key(*(each.scored.key for each in candidates)) if agent.tune else scored.key
            stored = StoredAgent(label=name, agent=agent.label, parameters=own, key=key)
            cell["agents"].append(stored)
            self.slots.append(Slot(cell, stored, candidates))
        return cell

    def as_json(self, value: Any) -> Any:
        """A value as strict JSON holds it. An object leaves its name and its digest."""
        if isinstance(value, Mapping):
            return {str(key): self.as_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [self.as_json(item) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        value = value.item() if isinstance(value, np.generic) else value
        with contextlib.suppress(TypeError):
            return json.loads(json.dumps(value), parse_constant=str)
        if id(value) not in self._jsons:
            name = getattr(value, "__name__", type(value).__name__)
            digest = self.inputs.digests.of(value)
            self._jsons[id(value)] = value, f"<{name} {digest[:16]}>"
        return self._jsons[id(value)][1]

    def _count(self, numbers: int) -> None:
        self._numbers += numbers
        if self._numbers > MAX_NUMBERS:
            raise InputError(
                f"checkpoints: with these seeds and grids, the results would hold more than the "
                f"limit of {MAX_NUMBERS:,} numbers. Keep fewer, or split the experiment."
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
            if (key, id(value := options[key])) not in self._options:
                with at(where(key)):
                    digest = self.inputs.digest(self.inputs.hashed({key: value}))
                self._options[key, id(value)] = value, digest
            hashed[key] = self._options[key, id(value)][1]
        located = self.inputs.located(options)
        if (graph := located.get("graph")) is not None:
            located["graph"] = self._guesses.added_to(graph)
        try:
            with files_read() as read:
                task = self._create(spec.id, located)
        except (ValueError, TypeError) as error:
            stated = self.experiment.written.get("version")
            if stated == 1 and self._guesses.answer(str(error), graph):
                return self._task(entry, point)
            if str(error).startswith("A checkpoint"):
                raise InputError(f"checkpoints: in {where(None)}: {error}") from None
            message = str(error).partition(" was raised from the environment creator")[0]
            raise InputError(
                f"{where(self._blame(spec.id, located, message))}: {message}"
            ) from None
        data = self.inputs.hashes_of_data(read)
        parts = [spec.id, maker, spec.kwargs, hashed, data, task.checkpoints]
        return task, options, self.inputs.digest(parts)

    def _create(self, env_id: str, options: Mapping[str, Any]) -> Task:
        with sharing(self._shelf) as used:
            task = Task.create(env_id, options, self.experiment.checkpoints)
        task.game.run(self.experiment.seeds[0])
        return self.inputs.portable(task, used)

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
        self,
        name: str,
        agent: Entry,
        own: dict[str, Any],
        tuned: dict[str, Any],
        problem: Entry,
        point: dict[str, Any],
        task: Task,
    ) -> tuple[Player, str]:
        """An agent at the points ``own`` of its grid and ``tuned`` of its tuning; its digest."""
        used = placeholders(list(agent.options.values()))
        values = {key: value for key, value in point.items() if key in used} | own
        if (memo := f"{agent.key} {values} {tuned}") not in self._contenders:
            options = {key: fill(value, values) for key, value in agent.options.items()}
            options |= {key: value for key, value in own.items() if key not in used} | tuned
            with at(labelled(agent.key, own | tuned)):
                self._contenders[memo] = Contender(self.inputs, options.pop("agent"), options)
        contender = self._contenders[memo]
        with at(f"{agent.key} on {labelled(problem.key, point)}"):
            check_fit(name, contender.player, task.game)
            check_task(name, contender.player, task)
            return contender.player, contender.identity_on(task)


def _key(*parts: object) -> str:
    return hashlib.sha256(f"{__version__} {parts}".encode()).hexdigest()[:32]


def _option_names(maker: Any) -> set[str]:
    makers = [cls.__init__ for cls in maker.__mro__] if isinstance(maker, type) else [maker]  # type: ignore[misc]
    return {name for function in makers for name in keywords(function)}
