"""Many short runs of a built-in agent, where setting a run up takes longer than playing it.

Each step is done for a whole batch of seeds before the next, which keeps its code in the
processor's caches, and a run is one compiled call. The runs are those that ``loop.play`` gives.
"""

from collections.abc import Callable, Sequence

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import program_of
from fbg_agents.engine import compiled_loop, loop
from fbg_agents.engine.compiled_loop import PLAYED
from fbg_agents.engine.metrics import BUILT_IN
from fbg_agents.engine.recorders import Recorder
from fbg_agents.engine.task import Run, Task
from fbg_gym.game import Episode

BATCH = 32
_MOST_CELLS = 2**17
"""Rounds times arms. A run is then over too soon to need progress bars or Ctrl-C inside it."""


def suits(task: Task, agent: Agent, pace: loop.Pace) -> bool:
    """Whether to try :func:`play`, given a reset agent and the pace of a run already played."""
    game = task.game
    program = program_of(agent)
    return (
        program is not None
        and not program.checked  # A user's agents may share state, so none can wait for its turn.
        and not (agent.plans or game.settings)
        and set(task.metrics) <= BUILT_IN.keys() - {"seconds"}
        and task.checkpoints[-1] == game.horizon
        and game.horizon <= min(pace.first // BATCH, _MOST_CELLS // game.n_arms)
    )


def play(task: Task, seeds: Sequence[int], fresh: Callable[[int], Agent]) -> list[Run] | None:
    """A run for each seed, or None if one of them needs Python between its rounds."""
    episodes = [task.game.run(seed) for seed in seeds]
    agents = [fresh(seed) for seed in seeds]
    calls = []
    for agent, episode in zip(agents, episodes, strict=True):
        program = program_of(agent)
        if program is None or not _is_plain(episode):
            return None
        fields = loop.fields_read(program, agent.needs.graph != "never")
        calls.append((program, agent, compiled_loop.standard_state(episode, fields)))
    actions = np.empty((len(seeds), task.game.horizon), np.int64)
    for (program, agent, state), row in zip(calls, actions, strict=True):
        _, why = program.call(compiled_loop.play_rounds, agent, state, 1, row, PLAYED, False)
        if why != PLAYED:
            return None
    has_metrics = task.metrics or any(m.shown for m in episodes[0].ledger.measures().values())
    places = task.checkpoints - 1
    runs = []
    for seed, agent, episode, row in zip(seeds, agents, episodes, actions, strict=True):
        notes = tuple(agent.run_notes())
        if has_metrics:
            recorder = Recorder(task, seed, episode)
            recorder.add(row, episode.ledger.add(row))
            runs.append(recorder.finish(notes))
        else:
            runs.append(Run(episode.ledger.add(row)[places], notes, {}, episode.instance_digest))
    return runs


def _is_plain(episode: Episode) -> bool:
    """Whether it is compiled, and can wait its turn: a user's process may reuse its arrays."""
    processes = episode.game.losses, episode.game.graphs
    if not all(type(process).__module__.startswith("fbg_gym.") for process in processes):
        return False
    calls_python = episode.losses.calls or episode.graphs.calls
    return not calls_python and compiled_loop.is_compilable(episode)
