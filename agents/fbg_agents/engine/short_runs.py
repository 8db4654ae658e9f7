"""Short runs of a compiled agent, where setting a run up would take longer than playing it.

A run is one compiled call, with no blocks and no clock, and takes over the buffers of the one
before. The runs are those that ``loop.play`` gives.
"""

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import program_of
from fbg_agents.engine import compiled_loop, loop
from fbg_agents.engine.compiled_loop import PLAYED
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
        self._last: tuple[Episode, compiled_loop.GameState] | None = None
        measures = task.game.run(0).ledger.measures().values()
        self._has_metrics = bool(task.metrics) or any(measure.shown for measure in measures)

    def play(self, agent: Agent, seed: int) -> Run | None:
        """Run ``seed`` of a reset agent, or None if that needs Python between its rounds."""
        episode = self._task.game.run(seed)
        program = program_of(agent)
        if program is None:
            return None
        if self._last is not None and compiled_loop.is_alike(episode, self._last[0]):
            state = compiled_loop.taken_over(self._last[1], episode)
        elif _is_compiled(episode):
            fields = loop.fields_read(program, agent.needs.graph != "never")
            state = compiled_loop.standard_state(episode, fields)
        else:
            return None
        self._last = episode, state
        actions = np.empty(episode.game.horizon, np.int64)
        _, why = program.call(compiled_loop.play_rounds, agent, state, 1, actions, PLAYED, False)
        if why != PLAYED:
            return None
        notes = tuple(agent.run_notes())
        if not self._has_metrics:
            regret = episode.ledger.add(actions)[self._places]
            return Run(regret, notes, {}, episode.instance_digest)
        recorder = Recorder(self._task, seed, episode)
        recorder.add(actions, episode.ledger.add(actions))
        return recorder.finish(notes)


def _is_compiled(episode: Episode) -> bool:
    calls_python = episode.losses.calls or episode.graphs.calls
    return not calls_python and compiled_loop.is_compilable(episode)
