"""Short runs of a compiled agent, where setting a run up would take longer than playing it.

A run is one compiled call, with no blocks and no clock, and takes over the buffers of the one
before. The runs are those that ``loop.play`` gives.
"""

from collections.abc import Set

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import program_of
from fbg_agents.engine import compiled_loop, loop
from fbg_agents.engine.compiled_loop import PLAYED, GameState
from fbg_agents.engine.metrics import BUILT_IN
from fbg_agents.engine.recorders import Recorder
from fbg_agents.engine.task import Run, Task
from fbg_gym.game import Episode

_MOST_CELLS = 2**17
"""Rounds times arms. A run is then over too soon to need progress bars or Ctrl-C inside it."""


def suits(task: Task, agent: Agent, pace: loop.Pace) -> bool:
    """Whether to try :class:`ShortRuns`, given a reset agent and the pace of a run just played."""
    game = task.game
    return (
        program_of(agent) is not None
        and not (agent.plans or game.settings)
        and set(task.metrics) <= BUILT_IN.keys() - {"seconds"}
        and task.checkpoints[-1] == game.horizon
        and game.horizon <= min(pace.first, _MOST_CELLS // game.n_arms)
    )


class ShortRuns:
    """Plays the runs of one agent on a task, one after the other."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._places = task.checkpoints - 1
        # The first of the latest runs that were alike, which made the buffers that they share.
        self._first: tuple[Episode, Set[str], GameState] | None = None
        self._has_metrics: bool | None = None

    def play(self, agent: Agent, seed: int) -> Run | None:
        """Run ``seed`` of a reset agent, or None if that needs Python between its rounds."""
        episode = self._task.game.run(seed)
        program = program_of(agent)
        if program is None:
            return None
        fields = loop.fields_read(program, agent.needs.graph != "never")
        state = self._state_of(episode, fields)
        if state is None:
            return None
        actions = np.empty(episode.game.horizon, np.int64)
        _, why = program.call(compiled_loop.play_rounds, agent, state, 1, actions, PLAYED, False)
        if why != PLAYED:
            return None
        notes = tuple(agent.run_notes())
        if self._has_metrics is None:
            measures = episode.ledger.measures().values()
            self._has_metrics = bool(self._task.metrics) or any(each.shown for each in measures)
        if not self._has_metrics:
            regret = episode.ledger.add(actions)[self._places]
            return Run(regret, notes, {}, episode.instance_digest)
        recorder = Recorder(self._task, seed, episode)
        recorder.add(actions, episode.ledger.add(actions))
        return recorder.finish(notes)

    def _state_of(self, episode: Episode, fields: Set[str]) -> GameState | None:
        if self._first is not None:
            first, its_fields, state = self._first
            if fields is its_fields and compiled_loop.is_alike(episode, first):
                return compiled_loop.taken_over(state, episode)
        if episode.calls is not None or not compiled_loop.is_compilable(episode):
            return None
        state = compiled_loop.standard_state(episode, fields)
        self._first = episode, fields, state
        return state
