"""Builds every problem and agent of an experiment, so that a mistake shows before any work."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator

from fbg_agents.engine.held_out import (
    check_task,
    held_out,
    in_sample_note,
    leak_notes,
    skipped_notes,
)
from fbg_agents.engine.players import Player
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Task
from fbg_agents.experiments.jobs import versions
from fbg_agents.experiments.resolve_agents import check_fit
from fbg_agents.experiments.user_code import names_function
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
from fbg_agents.sweeps.own_code import own_digest
from fbg_agents.sweeps.series import Contender, Series
from fbg_gym import __version__
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.envs.registry import resolve_id
from fbg_gym.errors import AmbiguousInput, InputError, unknown
from fbg_gym.game import Game
from fbg_gym.io.files_read import files_read
from fbg_gym.io.sharing import Cache, sharing
from fbg_gym.strings import keywords

DEFAULT_ENV = "FeedbackGraph-Informed-v0"
MAX_NUMBERS = 2_000_000_000
"""Values of regret in all. A sweep's results are read into memory, at 8 bytes each."""


class Candidate(NamedTuple):
    """One setting of an agent's options: its series, and if it is tuned, that on training seeds."""

    options: dict[str, Any]
    scored: Series
    training: Series | None


class Slot(NamedTuple):
    """An agent's place in a cell. Unless the agent is tuned, it has one candidate."""

    cell: StoredCell
    agent: StoredAgent
    candidates: list[Candidate]

    @property
    def is_tuned(self) -> bool:
        """Whether its candidates must be tried first."""
        return self.candidates[0].training is not None


class Plan(NamedTuple):
    """What to play, and what to store about it. The slots' records are part of the manifest."""

    slots: list[Slot]
    manifest: Manifest

    @property
    def games(self) -> dict[str, Game]:
        """The problem of each cell, by its label."""
        return {slot.cell["label"]: slot.candidates[0].scored.task.game for slot in self.slots}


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
    if not listed:
        agents = [(slot.agent["label"], slot.candidates[0].scored.player) for slot in slots]
        skipped = skipped_notes(agents, seeds)
        for cell in {slot.cell["label"]: slot.cell for slot in slots}.values():
            cell["notes"] += skipped
    return seeds


class _Builder:
    """Builds cells one by one. What several share is built and hashed once."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.inputs = experiment, Inputs(experiment.base)
        self.slots: list[Slot] = []
        self._contenders: dict[str, Contender] = {}
        self._options: dict[tuple[str, int], tuple[Any, Any, str]] = {}
        self._jsons: dict[int, tuple[Any, str]] = {}
        self._cache: Cache = {}
        self._code = f"{__version__} {own_digest()}"
        self._numbers, self._guesses = 0, OldGuesses()

    def cell(self, entry: Entry, point: dict[str, Any]) -> StoredCell:
        """Build one point of a problem's grid, with its agents."""
        label, seeds = labelled(entry.label, point), self.experiment.seeds
        bare, options, digest = self._task(entry, point)
        agents = {labelled(a.label, own): (a, own) for a in entry.agents for own in a.points()}
        self._count(len(agents) * len(seeds) * len(bare.checkpoints))
        tried: dict[str, list[tuple[dict[str, Any], Player, str]]] = {name: [] for name in agents}
        for name, (agent, own) in agents.items():
            for values in combinations(agent.tune):
                player, identity = self._player(name, agent, own, values, entry, point, bare)
                tried[name].append((values, player, identity))
        players = {name: found[0][1] for name, found in tried.items()}
        with at(labelled(f"{entry.key}.metrics", point)):
            task = with_metrics(bare, entry.metrics, players.values(), len(seeds))
        episode, game = bare.game.run(seeds[0]), bare.game
        fixed = [name for name, (agent, _) in agents.items() if not agent.tune]
        notes = [f"{name}: {note}." for name in fixed for note in players[name].notes(game)]
        for name, (agent, _) in agents.items():
            if agent.tune and data_of(game):
                self._check_in_sample(agent, labelled(entry.key, point))
                notes.append(f"{name}: {in_sample_note('tuned')}.")
        graph = self.inputs.located(options).get("graph")
        cell = StoredCell(
            label=label,
            problem=entry.label,
            parameters=point,
            description={
                **described(task, episode, players.values()),
                "options": self.as_json(options),
            },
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
                key = self._key(digest, identity, sorted(task.metrics))
                scored = Series(key, title, player, task)
                training = Series(self._key(digest, identity, "tuning"), title, player, bare)
                candidates.append(Candidate(values, scored, training if agent.tune else None))
            if agent.tune:
                key = self._key(*(each.scored.key for each in candidates))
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

    def _key(self, *parts: object) -> str:
        return hashlib.sha256(f"{self._code} {parts}".encode()).hexdigest()[:32]

    def _check_in_sample(self, agent: Entry, problem: str) -> None:
        """Refuse to score an agent on the data that tunes it, unless the file asks for that.

        Versions 1 and 2 of the format had no way to ask, and always meant it.
        """
        if not agent.in_sample and self.experiment.written.get("version") not in (1, 2):
            raise InputError(
                f"{agent.key}.tune: every seed of {problem} plays the same table or instance, so "
                "the agent would be scored on what it was tuned on. Tune it on other data and "
                "give the best values here, or add in_sample = true to score it so all the same."
            )

    def _count(self, numbers: int) -> None:
        self._numbers += numbers
        if self._numbers > MAX_NUMBERS:
            raise InputError(
                f"checkpoints: with these seeds and grids, the results would hold more than the "
                f"limit of {MAX_NUMBERS:,} numbers. Keep fewer, or split the experiment."
            )

    def _task(self, entry: Entry, point: dict[str, Any]) -> tuple[Task, dict[str, Any], str]:
        def where(option: str | None) -> str:
            """The key of the file that gives the option, for an error."""
            if option is None:
                return labelled(entry.key, point)
            table = f"{entry.key}.grid" if option in point else entry.key
            return labelled(f"{table}.{option}", point)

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
        located = {}
        hashed = {}
        for key, value in options.items():
            with at(where(key)):
                located[key], hashed[key] = self._option(key, value)
        try:
            with files_read() as read:
                task = self._create(spec.id, located, self.experiment.checkpoints)
        except (ValueError, TypeError) as error:
            if isinstance(error, TypeError) and isinstance(error.__context__, TypeError):
                error = error.__context__  # Gymnasium has added every option to the message.
            if self._can_create(spec.id, located):
                raise InputError(f"checkpoints: in {where(None)}: {error}") from None
            raise InputError(f"{where(self._blame(spec.id, located))}: {error}") from None
        data = self.inputs.hashes_of_data(read)
        parts = [spec.id, maker, spec.kwargs, sorted(hashed.items()), data, task.checkpoints]
        return task, options, self.inputs.digest(parts)

    def _option(self, key: str, value: Any) -> tuple[Any, str]:
        """An env option as the env is to get it, and its digest. Cells share both."""
        if (key, id(value)) not in self._options:
            parts: list[Any] = [self.inputs.hashed({key: value})]
            loaded = self.inputs.with_functions({key: value})
            if names_function(value):
                parts.append(loaded)  # With the globals that it uses, from any file.
            located = self.inputs.located(loaded)[key]
            # Holding the value keeps its id from being used again.
            self._options[key, id(value)] = value, located, self.inputs.digest(parts)
        return self._options[key, id(value)][1:]

    def _create(
        self, env_id: str, options: Mapping[str, Any], checkpoints: int | list[int]
    ) -> Task:
        """The task. A file of version 1 answers the graph reader's questions, one at a time."""
        given = dict(options)
        if "graph" in given:
            given["graph"] = self._guesses.added_to(given["graph"])
        try:
            with sharing(self._cache) as used:
                task = Task.create(env_id, given, checkpoints)
        except AmbiguousInput as question:
            stated = self.experiment.written.get("version")
            if stated == 1 and self._guesses.answer(question, options.get("graph")):
                return self._create(env_id, options, checkpoints)
            raise
        task.game.run(self.experiment.seeds[0])
        return self.inputs.portable(task, used)

    def _can_create(self, env_id: str, options: Mapping[str, Any]) -> bool:
        try:
            self._create(env_id, options, checkpoints=1)
        except (ValueError, TypeError):
            return False
        return True

    def _blame(self, env_id: str, options: Mapping[str, Any]) -> str | None:
        """The last option without which all is well, if there is one."""
        for key in reversed(list(options)):
            if self._can_create(env_id, {name: options[name] for name in options if name != key}):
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


def _option_names(maker: Any) -> set[str]:
    makers = [cls.__init__ for cls in maker.__mro__] if isinstance(maker, type) else [maker]  # type: ignore[misc]
    return {name for function in makers for name in keywords(function)}
