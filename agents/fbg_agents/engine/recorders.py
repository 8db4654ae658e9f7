"""Recorders turn a player's actions into a :class:`Run`: its regret, and the task's metrics.

They stay outside the loop, so a metric that is not asked for costs nothing, and nothing that they
see can reach a learner. :mod:`fbg_agents.engine.metrics` says how to add a metric.

A player that drives an episode itself uses a :class:`Recorder`. One that steps a vector env uses
a :class:`BatchRecorder`. :func:`with_metrics` gives a task its metrics.
"""

import dataclasses
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.engine import metrics
from fbg_agents.engine.metrics import BUILT_IN, PROBABILITIES
from fbg_agents.engine.outcomes import Replay
from fbg_agents.engine.task import Run, Task
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, unknown
from fbg_gym.game import Episode
from fbg_gym.limits import MAX_TABLE_CELLS

Report = Callable[[], Mapping[str, Any]]
"""Gives what a player reports of itself just now, by name."""


class Recorder:
    """Records run ``seed``, which is about to be played on ``episode``.

    Attributes:
        cuts: The rounds after which a block should end, because the player will be asked to
            report. If a block runs past one, the report at its end stands in.
        t: The rounds played so far.
        actions: Those of the latest block.
        regret: The regret after each of them.
        passed: The checkpoints that the block has passed.
        places: Their places in the block.
        reported: What the player reported at the block's end.
        replay: Knows what the block paid and revealed.
        overhead: The seconds spent on recording.
        share: This run's share of the time that passes, where several are played at once.
    """

    actions: Ints
    regret: Floats
    places: Ints
    replay: Replay
    reported: Mapping[str, Any]

    def __init__(self, task: Task, seed: int, episode: Any) -> None:
        self.task, self.episode = task, episode
        self.t = 0
        self.passed = slice(0, 0)
        self.overhead = 0.0
        self.share = 1.0
        measures = metrics.measures_of(episode)
        names = [*task.metrics, *(name for name, measure in measures.items() if measure.shown)]
        self._regret = metrics.Regret(self)
        self._metrics = {name: metrics.start(name, self, measures) for name in names}
        self._replays = any(metric.replays for metric in self._metrics.values())
        if self._replays:
            self.replay = Replay(task.game.run(seed), is_scored=False)
        asks = any(name not in BUILT_IN and name not in measures for name in names)
        self.cuts: Sequence[int] = task.checkpoints.tolist() if asks else ()

    @property
    def done(self) -> bool:
        """Whether play may stop early: a sweep asks for only the start of a run to check it."""
        return bool(self.task.checkpoints[-1] <= self.t < self.task.game.horizon)

    def add(self, actions: Ints, regret: Floats, report: Report = dict) -> None:
        """Take in a block of actions, which the ledger has just scored with ``regret``."""
        marks, before = self.task.checkpoints, self.t
        self.t = before + len(actions)
        self.actions = actions
        self.regret = regret
        self.passed = slice(self.passed.stop, int(marks.searchsorted(self.t, "right")))
        self.places = marks[self.passed] - (before + 1)
        self._regret.add(self)
        if not self._metrics:
            return
        started = time.perf_counter()
        if self._replays:
            self.replay.follow(actions)
        self.reported = report() if self.cuts and len(self.places) else {}
        for metric in self._metrics.values():
            metric.add(self)
        self.overhead += time.perf_counter() - started

    def finish(self, notes: Iterable[str] = (), report: Report = dict) -> Run:
        """The run, once its last block is in."""
        if self.cuts and self.passed.stop < len(self.cuts):  # It ended early.
            passed, self.passed = self.passed, slice(self.passed.stop, None)
            self.reported = report()
            for metric in self._metrics.values():
                if isinstance(metric, metrics.Reported):
                    metric.add(self)
            self.passed = passed
        measured = {name: metric.result(self) for name, metric in self._metrics.items()}
        kept = {name: values for name, values in measured.items() if values is not None}
        digest = self.episode.digest() if isinstance(self.episode, Episode) else None
        return Run(self._regret.result(self), tuple(notes), kept, digest)


class BatchRecorder:
    """Records the metrics of runs that are played side by side, one round at a time.

    The player reads regret from its envs, as ever. For the rest, each run is followed in an
    episode of its own, so the envs need show nothing more.

    Attributes:
        wants_probabilities: Whether :meth:`step` has a use for them.
    """

    def __init__(self, task: Task, seeds: Sequence[int]) -> None:
        self.wants_probabilities = PROBABILITIES in task.metrics
        self._recorders: list[Recorder] = []
        self._t, self._held = 0, 0
        first = task.game.run(seeds[0])
        if not task.metrics and not any(m.shown for m in metrics.measures_of(first).values()):
            return
        self._recorders = [Recorder(task, seed, task.game.run(seed)) for seed in seeds]
        scored = isinstance(first, Episode)
        self._followers = [Replay(r.episode) if scored else None for r in self._recorders]
        rounds = min(1024, first.ledger.batch) if scored else 1024
        self._actions = np.empty((len(seeds), rounds), np.int64)
        self._cuts = set(self._recorders[0].cuts)

    def step(self, arms: ArrayLike, probabilities: Floats | None = None) -> None:
        """Take in a round.

        Args:
            arms: Each run's action, or -1 if the run has ended.
            probabilities: The runs x arms distributions that they were drawn from, if known.
        """
        if not self._recorders:
            return
        self._actions[:, self._held] = arms
        self._t, self._held = self._t + 1, self._held + 1
        if self._held == self._actions.shape[1] or self._t in self._cuts:
            self._flush(probabilities)

    def finish(self, runs: Sequence[Run]) -> list[Run]:
        """``runs``, which hold each seed's regret and notes, with their metrics."""
        if not self._recorders:
            return list(runs)
        self._flush(None)
        pairs = zip(runs, self._recorders, strict=True)
        return [run._replace(metrics=recorder.finish().metrics) for run, recorder in pairs]

    def _flush(self, probabilities: Floats | None) -> None:
        started, overheads = time.perf_counter(), [r.overhead for r in self._recorders]
        for i, (recorder, follower) in enumerate(
            zip(self._recorders, self._followers, strict=True)
        ):
            actions = self._actions[i, : self._held]
            if not len(actions := actions[actions >= 0]):
                continue
            regret = np.zeros(len(actions))
            if follower is not None:  # A ledger may score only what has been played.
                follower.follow(actions)
                regret = recorder.episode.ledger.add(actions)
            reported = {} if probabilities is None else {PROBABILITIES: probabilities[i]}
            recorder.add(actions, regret, reported.copy)
        self._held, spent = 0, time.perf_counter() - started
        for recorder, overhead in zip(self._recorders, overheads, strict=True):
            recorder.overhead, recorder.share = overhead + spent, 1 / len(self._recorders)


def report_of(agent: Any, names: Sequence[str]) -> dict[str, Any]:
    """What ``agent`` reports just now: its ``metrics()``, and if asked its ``probabilities``."""
    own = agent.metrics()
    if not isinstance(own, Mapping):
        raise InputError(f"{type(agent).__name__}.metrics() must return a dict, got {own!r}.")
    if PROBABILITIES in names and (chances := getattr(agent, PROBABILITIES, None)) is not None:
        return {PROBABILITIES: chances() if callable(chances) else chances, **own}
    return dict(own)


class Reporter(Protocol):
    """A player, as far as metrics go."""

    def reports(self, task: Task) -> Mapping[str, Any]:
        """A sample of what it reports of itself."""


def with_metrics(
    task: Task, names: str | Iterable[str] | None, players: Iterable[Reporter], n_seeds: int = 1
) -> Task:
    """``task``, with these metrics to record.

    Raises:
        InputError: Neither the problem nor any player has one of them, or it is too large.
    """
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if names is not None and not all(isinstance(name, str) for name in listed):
        raise InputError(f"metrics must be a list of names, such as ['pulls'], got {names!r}.")
    asked = dict.fromkeys(name for name in listed if name is not None and name != "regret")
    task = dataclasses.replace(task, metrics=tuple(asked))
    players = list(players)
    if not task.metrics:
        return task
    episode, game = task.game.run(0), task.game
    measures = metrics.measures_of(episode)
    lengths = {"t": len(task.checkpoints), "arm": game.n_arms, "round": game.horizon}
    reports: dict[str, Any] = {}
    if set(task.metrics) - {*BUILT_IN, *measures}:
        reports = {key: value for player in players for key, value in player.reports(task).items()}
    for name in task.metrics:
        size = math.prod(lengths[axis] for axis in metrics.axes_of(name, measures))
        if name in measures:
            pass
        elif name in BUILT_IN:
            if reason := BUILT_IN[name].refusal(episode):
                raise InputError(f"This problem has no metric {name!r}: {reason}.")
        elif name in reports:
            size = lengths["t"] * np.size(reports[name])
        elif name == PROBABILITIES:
            raise InputError(
                f"None of these agents has the metric {name!r}. It is for those that draw from a "
                "distribution and show it as `probabilities`, such as exp3-set."
            )
        else:
            known = {**BUILT_IN, PROBABILITIES: None, **measures, **reports}
            raise unknown("metric", name, map(str, known))
        if (total := size * len(players) * n_seeds) > MAX_TABLE_CELLS:
            raise InputError(
                f"The metric {name!r} would hold {total:,} numbers; the limit is "
                f"{MAX_TABLE_CELLS:,}. Use fewer seeds, agents, checkpoints or rounds."
            )
    return task
