"""The description of a problem that results keep: plain data, as JSON holds it."""

import base64
from collections.abc import Iterable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from fbg_agents.engine import metrics
from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task
from fbg_gym import __version__
from fbg_gym.errors import InputError
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import FeedbackGraph

MAX_KEPT_ARMS = 400
"""A larger graph is not kept, since no picture could show it."""
_NAMING_OPTIONS = ("graph", "losses", "instance", "adversary", "valuations", "bids", "data")


def described(task: Task, episode: Any, players: Iterable[Player]) -> dict[str, Any]:
    """``Results.problem`` for a task that ``players`` play. ``episode`` is any one of it."""
    game, measures = task.game, metrics.measures_of(episode)
    problem = {
        "env": task.env_id,
        "n_arms": game.n_arms,
        "horizon": game.horizon,
        "reveal": game.reveal,
        "options": {key: plain(value) for key, value in task.env_kwargs.items()},
        "fbg_gym": __version__,
    }
    if shown := [name for name, measure in measures.items() if measure.shown]:
        problem["shown"] = shown
    if axes := {name: list(metrics.axes_of(name, measures)) for name in (*task.metrics, *shown)}:
        problem["axes"] = axes
    claimed = {name for player in players for name in _claims(player)}
    if rising := [name for name in axes if metrics.more_is_better(name, measures, claimed)]:
        problem["more_is_better"] = rising
    if any("arm" in names for names in axes.values()):
        if list(game.labels) != list(range(game.n_arms)):
            problem["arms"] = [str(label) for label in game.labels]
        graph = game.graphs.constant if isinstance(episode, Episode) else None
        if graph is not None and graph.n_arms <= MAX_KEPT_ARMS:
            problem["edges"] = base64.b64encode(
                np.packbits(graph.to_numpy() > 0).tobytes()
            ).decode()
    return problem


def _claims(player: Player) -> Iterable[str]:
    names: Any = player.more_is_better
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(
            f"An agent's more_is_better must list metrics, as in ('hits',); got {names!r}."
        )
    return names


def axes_in(problem: Mapping[str, Any], metric: str) -> tuple[str, ...]:
    """What the axes of a metric run over, after the seeds. An agent's own may have more."""
    return tuple(problem.get("axes", {}).get(metric, ("t",)))


def more_is_better(problem: Mapping[str, Any], metric: str) -> bool:
    """Whether a larger value of the metric is the better one."""
    return metric in problem.get("more_is_better", ())


def add_directions(problem: dict[str, Any]) -> None:
    """Migrate a description that was stored before metrics declared whether more is better."""
    if "correct" in problem.get("axes", ()):
        problem["more_is_better"] = ["correct"]


def arm_names(problem: Mapping[str, Any], size: int) -> Any:
    """The names of the arms, or else their numbers."""
    return problem["arms"] if len(problem.get("arms", ())) == size else range(size)


def graph_of(problem: Mapping[str, Any]) -> FeedbackGraph:
    """The feedback graph that a description keeps."""
    if "edges" not in problem:
        raise InputError(
            "on_graph needs one graph for all rounds and seeds, of at most "
            f"{MAX_KEPT_ARMS} arms. Leave it out to get bars by arm."
        )
    k = problem["n_arms"]
    bits = np.unpackbits(np.frombuffer(base64.b64decode(problem["edges"]), np.uint8), count=k * k)
    names = problem.get("arms")
    labels = names if names and len(set(names)) == k else None
    return FeedbackGraph(bits.reshape(k, k), labels=labels, self_loops="as-given")


def in_words(problem: Mapping[str, Any]) -> str:
    """The problem in one line."""
    named = [
        value for value in map(problem["options"].get, _NAMING_OPTIONS) if isinstance(value, str)
    ]
    parts = [text.replace("\\", "/").rsplit("/", 1)[-1] for text in named if text[:1] != "<"]
    parts += [f"{problem['n_arms']:,} arms", f"{problem['horizon']:,} rounds", problem["reveal"]]
    return f"{problem['env']}: {', '.join(parts)}"


def plain(value: Any) -> Any:
    """An option as JSON can hold it: itself if it is plain, else its name or its type's."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple) and len(value) <= 100:
        return [plain(item) for item in value]
    if isinstance(value, FunctionType):
        return f"<function {value.__name__}>"
    return str(value) if hasattr(value, "__fspath__") else f"<{type(value).__name__}>"
