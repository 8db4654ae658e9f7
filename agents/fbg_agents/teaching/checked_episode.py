"""One closely watched episode, in which a crash or an invalid arm is put into words."""

import copy
import dataclasses
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fbg_agents.core import probe
from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.core.compiling import is_users_jit_class
from fbg_agents.engine import loop
from fbg_agents.engine.probe_episode import verdict_on
from fbg_agents.experiments.user_code import is_installed
from fbg_agents.teaching import watchdog
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.record_checks import check_arm
from fbg_gym.records import Context, Feedback, Problem

_NOT_A_NUMBER = (
    "Look for a division by zero, or for weights that overflow or all round to zero: keep their "
    "logarithms."
)


class Fault(Exception):
    """Something that an agent does wrong, in words for its author."""


@dataclass
class History:
    """What an agent was told in each round of an episode, and what it did.

    Attributes:
        where: The problem, in words.
        stated: The ``probabilities`` that it had once it had chosen, if they were asked for.
        crash: The fault that ended the episode early, if any.
        is_long: Whether it is the long game, which is played once the short ones have passed.
    """

    where: str
    problem: Problem
    rounds: list[tuple[Context, Feedback]] = field(default_factory=list)
    stated: list[Floats] = field(default_factory=list)
    crash: Fault | None = None
    is_long: bool = False

    @property
    def arms(self) -> Ints:
        """The arm of each round."""
        return np.array([feedback.arm for _, feedback in self.rounds], np.int64)


def fresh(agent: Agent, problem: Problem) -> Agent:
    """A copy of the agent, in the form that plays ``problem``."""
    try:
        twin = copy.deepcopy(agent)
    except Exception as error:
        raise Fault(
            f"It cannot be copied ({error}), and every run plays a copy. Keep files, locks and "
            "the like out of its attributes."
        ) from error
    return twin.suited_to(problem)


def probed(agent: Agent, game: Game, problem: Problem) -> Agent:
    """A fresh copy that the compiled loop may play: in Python, if ``@jit`` changes its run."""
    twin = fresh(agent, problem)
    if is_users_jit_class(twin):
        verdict = verdict_on(twin, game, game.horizon)
        probe.update_verdict(twin, **verdict._replace(problem=problem)._asdict())
    return twin


def watch(
    agent: Agent,
    game: Game,
    seed: int,
    where: str,
    agent_seed: int | None = None,
    problem: Problem | None = None,
) -> Ints:
    """Reset the agent, play run ``seed`` and return its arms. A failure is a :class:`Fault`."""
    history = History(where, problem or game.problem)
    watch_into(history, agent, game, seed, seed if agent_seed is None else agent_seed)
    return history.arms


def watch_into(
    history: History, agent: Agent, game: Game, seed: int, agent_seed: int, ask: bool = False
) -> None:
    """As :func:`watch`, but fill ``history``, which keeps the rounds before a fault.

    With ``ask``, the agent's probabilities are recorded too.
    """
    watched = _Watched(agent, history, ask)
    watched.reset(history.problem, agent_rng(agent_seed))
    for _ in loop.play(watched, game.run(seed)):
        pass


class _Watched(Agent):
    """Stands between the engine and an agent, and writes down what passes."""

    def __init__(self, agent: Agent, history: History, ask: bool) -> None:
        self.agent = agent
        self.history = history
        self.ask = ask

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        self._call("reset", problem, rng)
        if is_users_jit_class(self.agent):  # It checks itself against Python, and the report tells.
            probe.update_verdict(self.agent, problem=problem, warns=False)

    def answer(self) -> int | None:
        answer: int | None = self._call("answer")
        return answer

    def choose(self, context: Context) -> int:
        where, n_arms = self.history.where, self.history.problem.n_arms
        self.context = context
        arm = _valid(self._call("choose", context), context, n_arms, where)
        if self.ask and (stated := _probabilities(self.agent, context, n_arms, where)) is not None:
            self.history.stated.append(stated)
        return arm

    def update(self, feedback: Feedback) -> None:
        # The agent may well work on the arrays in place.
        arms = feedback.arms.copy()
        losses = feedback.losses.copy()
        kept = dataclasses.replace(feedback, arms=arms, losses=losses)
        self.history.rounds.append((self.context, kept))
        self._call("update", feedback)

    def _call(self, name: str, *arguments: Any) -> Any:
        record, where = arguments[0] if arguments else None, self.history.where
        when = f" in round {record.t}" if isinstance(record, Context | Feedback) else ""
        watchdog.begin(f"{name}{when} on {where}")
        try:
            return getattr(self.agent, name)(*arguments)
        except NotImplementedError:
            raise Fault(f"Its {name} is not written yet: it raises NotImplementedError.") from None
        except (Exception, SystemExit) as error:
            places = [
                f" ({Path(frame.f_code.co_filename).name}, line {line})"
                for frame, line in traceback.walk_tb(error.__traceback__)
                if not is_installed(frame.f_globals.get("__name__"))
            ]
            raise Fault(
                f"Crash: {name}{''.join(places[-1:])} failed{when} on {where}, with "
                f"{type(error).__name__}: {str(error).rstrip('.')}. {_hint(error, record)}".strip()
            ) from error


def _probabilities(agent: Agent, context: Context, n_arms: int, where: str) -> Floats | None:
    """The agent's attribute, property or method ``probabilities``, if it has one."""
    try:
        given = getattr(agent, "probabilities", None)
        if given is None:
            return None
        stated = np.array(given() if callable(given) else given, np.float64)
    except Exception as error:
        raise Fault(
            f"Crash: probabilities failed in round {context.t} on {where}, with "
            f"{type(error).__name__}: {str(error).rstrip('.')}."
        ) from error
    if stated.shape != (n_arms,) or not abs(stated.sum() - 1) < 1e-3:
        hint = f" {_NOT_A_NUMBER}" if np.isnan(stated).any() else ""
        raise Fault(
            f"Its probabilities in round {context.t} on {where} are {stated.round(3).tolist()}. "
            f"They must be {n_arms} numbers that add up to 1.{hint}"
        )
    return stated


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


def _hint(error: BaseException, record: Any) -> str:
    """The usual cause of such an error."""
    if isinstance(error, AttributeError) and error.name in ("rng", "problem"):
        return "Begin your reset with super().reset(problem, rng), which sets it."
    asked_of_none = isinstance(error, AttributeError) and error.name and error.obj is None
    if asked_of_none and getattr(record, "graph", True) is None:
        when = "before" if isinstance(record, Context) else "after"
        return f"The graph is None here. To be given it, declare needs = Needs(graph={when!r})."
    if isinstance(record, Feedback):
        if record.arm not in record.arms:
            return (
                "The played arm's own loss was not revealed. If you rely on it, declare "
                "needs = Needs(self_loops=True)."
            )
        if isinstance(error, IndexError | ValueError):  # NumPy's errors for arrays of two lengths.
            return (
                "feedback.losses holds only the revealed losses: losses[j] belongs to the arm "
                "feedback.arms[j]. If you need all of them, declare "
                "needs = Needs(full_information=True)."
            )
    if isinstance(error, ArithmeticError | ValueError):  # NumPy refuses to draw from NaN.
        return _NOT_A_NUMBER
    return ""
