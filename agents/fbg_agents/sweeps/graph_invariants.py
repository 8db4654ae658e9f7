"""An invariant of each grid point's graph, for the x axis of a sweep's figure."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path

import gymnasium as gym

from fbg_agents.engine.task import Task
from fbg_agents.experiments.user_code import names_function
from fbg_agents.sweeps.folder import Manifest, StoredCell
from fbg_agents.sweeps.inputs import Inputs
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.invariants import domination_number, independence_number, mas_number
from fbg_gym.graphs.process import KernelGraphs, StoredGraphs

INVARIANTS = {
    "alpha": ("Independence number", independence_number),
    "mas": ("Maximum acyclic subgraph", mas_number),
    "gamma": ("Domination number", domination_number),
}
MAX_GRAPHS = 100
"""Where a problem has several graphs, the mean is over at most this many."""


def invariant_of(name: str, label: str, game: Game, seeds: Sequence[int]) -> float:
    """The invariant of the problem's graph, or its mean over the graphs that ``seeds`` meet."""
    values = []
    for graph in _graphs(name, label, game, seeds):
        found = INVARIANTS[name][1](graph)
        if not found.exact:
            raise InputError(
                f"The graph of {label!r} is too hard: its {name} is only known to be {found}. Plot "
                "against a name of the grid."
            )
        values.append(found.upper)
    return round(statistics.fmean(values), 2)


def _graphs(name: str, label: str, game: Game, seeds: Sequence[int]) -> list[FeedbackGraph]:
    if game.graphs.constant is not None:
        return [game.graphs.constant]
    streams = [game.run(seed).graphs for seed in seeds[:MAX_GRAPHS]]
    if game.facts.fixed_graph:
        return [stream.graph(1) for stream in streams]
    if not isinstance(streams[0], StoredGraphs | KernelGraphs):
        raise InputError(
            f"The graphs of {label!r} are made while it is played, so their {name} is not known. "
            "Plot against a name of the grid."
        )
    if isinstance(streams[0], StoredGraphs):
        listed = streams[0].graphs
        return list(listed[:: math.ceil(len(listed) / MAX_GRAPHS)])
    rounds = range(1, min(game.horizon, MAX_GRAPHS // len(streams)) + 1)
    return [stream.graph(t) for stream in streams for t in rounds]


def rebuilt_game(cell: StoredCell, manifest: Manifest, folder: Path) -> Game:
    """A stored problem, made again from its options. Nothing that the folder names is run."""
    env = cell["description"]["env"]
    options = cell["description"]["options"]
    inputs = Inputs((folder.resolve() / manifest.get("base", "..")).resolve())
    try:
        texts = [value for value in options.values() if isinstance(value, str)]
        if env not in gym.registry or any(t.startswith("<") or names_function(t) for t in texts):
            raise InputError("It was made by Python code.")
        inputs.hashed(options)
        if not set(inputs.listing().values()) <= set(manifest["inputs"].values()):
            raise InputError("A file that it reads has changed.")
        return Task.create(env, inputs.located(options), 1).game
    except InputError as error:
        raise InputError(
            f"The folder holds no graphs, and {cell['label']!r} cannot be made again. {error} "
            "Plot from the Sweep that run_experiment returns, which plays only what is missing."
        ) from None
