"""The small problems that an agent is checked on, and one closely watched play of them."""

import functools
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.engine import fit
from fbg_agents.engine.task import Task
from fbg_gym.arrays import Floats, Ints
from fbg_gym.envs.registry import ENTRY_POINTS
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.record_checks import check_arm
from fbg_gym.records import REVEALS, Context, Feedback, Reveal

_GRAPHS = {
    "bandit": "a bandit",
    "cycle": "a cycle",
    "complete": "full information",
    "star": "a directed star",
    "erdos-renyi:p=0.3": "a new random graph each round",
    "loopless-clique": "a clique without self-loops",
}


class Fault(Exception):
    """Something that an agent does wrong, in words for its author."""


class Trial(NamedTuple):
    """A kind of problem: a graph and a mode, or the id of another setting."""

    name: str
    env: str
    graph: str | None = None
    reveal: Reveal | None = None

    def game(self, horizon: int, means: tuple[float, ...]) -> Game:
        """The problem with Bernoulli losses of these means, unless its id fixes the losses."""
        return _game(self, horizon, means)


class Played(NamedTuple):
    """The arm of each round, and the regret after it."""

    arms: Ints
    regret: Floats


def trials_for(agent: Agent, horizon: int, means: tuple[float, ...]) -> list[Trial]:
    """The trials that the agent accepts, with the modes that tell it least first."""
    trials = [
        Trial(f"{name}, reveal={reveal!r}", "informed", graph, reveal)
        for reveal in reversed(REVEALS)
        for graph, name in _GRAPHS.items()
    ]
    if set(agent.settings) - {"standard", "switching"}:
        names = [name for name, path in ENTRY_POINTS.items() if path.startswith("fbg_gym.settings")]
        others = [Trial(f"FeedbackGraph-{name}-v0", name) for name in names]
        own = set(agent.settings) - {"standard"}
        trials += [each for each in others if each.game(horizon, means).facts.setting in own]
    reasons = {trial: fit.refusal(agent, trial.game(horizon, means)) for trial in trials}
    if all(reasons.values()):
        raise InputError(
            f"{type(agent).__name__} refuses every problem that check_agent has, such as "
            f"{trials[-1].name}: {reasons[trials[-1]]}. Try it with fbg_agents.compare."
        )
    return [trial for trial, reason in reasons.items() if reason is None]


def watch(agent: Agent, game: Game, seed: int, where: str, agent_seed: int | None = None) -> Played:
    """Reset the agent and play run ``seed``. A crash or an invalid arm is a :class:`Fault`."""
    episode, arms = game.run(seed), np.empty(game.horizon, np.int64)
    rng = agent_rng(seed if agent_seed is None else agent_seed)
    _call(agent.reset, where, game.problem, rng)
    for i in range(game.horizon):
        context = episode.context()
        choice = _call(agent.choose, where, context)
        arms[i] = arm = _valid(choice, context, game.n_arms, where)
        _call(agent.update, where, episode.play(arm)[0])
    return Played(arms, episode.ledger.add(arms))


@functools.lru_cache(maxsize=256)
def _game(trial: Trial, horizon: int, means: tuple[float, ...]) -> Game:
    given = {"n_arms": len(means), "losses": f"bernoulli:{','.join(map(str, means))}"}
    if trial.graph is not None:
        given |= {"graph": trial.graph, "reveal": trial.reveal}
    try:
        return Task.create(trial.env, {"horizon": horizon, **given}).game
    except InputError:
        return Task.create(trial.env, {"horizon": horizon}).game


def _valid(choice: Any, context: Context, n_arms: int, where: str) -> int:
    try:
        arm = check_arm(choice, n_arms, "")
    except InputError:
        fix = "Arms are whole numbers, counted from 0, and problem.n_arms says how many there are."
        if choice is None:
            fix = "Is a `return` missing?"
        elif np.ndim(choice):
            fix = "Return one arm, not an array."
    else:
        if context.awake is None or arm in context.awake:
            return arm
        fix = f"That arm is asleep: choose from context.awake, here {context.awake.tolist()}."
    raise Fault(
        f"Invalid action: choose returned {choice!r} in round {context.t} on {where}, which has "
        f"the arms 0 to {n_arms - 1}. {fix}"
    )


def _call(method: Callable[..., Any], where: str, *arguments: Any) -> Any:
    try:
        return method(*arguments)
    except Exception as error:
        record = arguments[0]
        when = f" in round {record.t}" if isinstance(record, Context | Feedback) else ""
        frames = traceback.extract_tb(error.__traceback__)[1:2]
        place = "".join(f" ({Path(at.filename).name}, line {at.lineno})" for at in frames)
        raise Fault(
            f"Crash: {getattr(method, '__name__', 'it')}{place} failed{when} on {where}, with "
            f"{type(error).__name__}: {str(error).rstrip('.')}. {_hint(error, record)}".strip()
        ) from error


def _hint(error: Exception, record: Any) -> str:
    """The usual cause of such an error."""
    text = str(error)
    if isinstance(error, AttributeError) and error.name in ("rng", "problem"):
        return "Begin your reset with super().reset(problem, rng), which sets it."
    if "NoneType" in text and getattr(record, "graph", True) is None:
        when = "before" if isinstance(record, Context) else "after"
        return f"The graph is None here. To be given it, declare needs = Needs(graph={when!r})."
    if isinstance(record, Feedback):
        if record.arm not in record.arms:
            return (
                "The played arm's own loss was not revealed. If you rely on it, declare "
                "needs = Needs(self_loops=True)."
            )
        if isinstance(error, IndexError) or "broadcast" in text:
            return (
                "feedback.losses holds only the revealed losses: losses[j] belongs to the arm "
                "feedback.arms[j]. If you need all of them, declare "
                "needs = Needs(full_information=True)."
            )
    if "nan" in text.lower().split():
        return "Look for a division by zero, or for weights that overflow: keep their logarithms."
    return ""
