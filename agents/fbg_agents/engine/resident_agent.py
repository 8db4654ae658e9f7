"""A compiled agent that stays in native memory, and the calls that play it by address."""

import functools
from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.engine import round_words
from fbg_agents.engine.compiled_loop import NO_ARM, arm_if_any
from fbg_gym.kernels.function_pointers import by_address
from fbg_gym.kernels.hints import scratch
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.programs import Functions, Program, Resident
from fbg_gym.kernels.structs import kind_of
from fbg_gym.kernels.types import BOOL, INT, NOTHING, whole
from fbg_gym.records import Context, Feedback

_CHOOSE = INT(INT, INT, BOOL)
_UPDATE = NOTHING(INT, INT)
_ANSWER = INT(INT)
_, call_choose = by_address(_CHOOSE)
_, call_update = by_address(_UPDATE)
_, call_answer = by_address(_ANSWER)


class ResidentAgent:
    """An agent's compiled form. It trusts the records that it is given: check them first.

    Attributes:
        program: The agent's program.
        until: The first round that it may not play.
        addresses: Those of the agent's struct, and of the functions that ``call_choose``,
            ``call_update`` and ``call_answer`` call on it.
    """

    def __init__(self, program: Program, agent: Agent, until: int) -> None:
        self.program = program
        self.until = until
        self._resident = Resident(program, agent, _FUNCTIONS)
        self._struct = self._resident.address
        self._choose, self._update, self._answer = self._resident.functions
        self.addresses = self._struct, *self._resident.functions
        self._choose_at, self._update_at = _entry_points()

    def choose(self, context: Context, may_replan: bool) -> int:
        """The agent's choice, or ``NO_ARM`` if it may replan and asks to."""
        arm: int = self._choose_at(self._choose, self._struct, context, may_replan)
        return arm

    def update(self, feedback: Feedback) -> None:
        """Let the agent learn from a round."""
        self._update_at(self._update, self._struct, feedback)

    def answer(self) -> int | None:
        """The agent's answer, if it has one."""
        arm = _answer_at(self._answer, self._struct)
        return None if arm == NO_ARM else arm

    def write_back(self) -> None:
        """Bring the agent's attributes up to date. This object must not be used again."""
        self._resident.write_back()


# Compiled for each agent's struct. ``words`` is the address of a round's words.


def _choose(agent: Agent, words: int, may_replan: bool) -> int:
    context = round_words.context_in(words)
    if may_replan and agent.needs_replan(context):
        return NO_ARM
    return whole(agent.choose(context))


def _update(agent: Agent, words: int) -> None:
    agent.update(round_words.feedback_in(words))


def _answer(agent: Agent) -> int:
    return arm_if_any(agent.answer())


_FUNCTIONS = Functions((_choose, _CHOOSE), (_update, _UPDATE), (_answer, _ANSWER))


# Compiled once, for Python to call those through.


@kernel
def _choose_at(function: int, struct: int, context: Context, may_replan: bool) -> Any:
    words = scratch(np.int64)
    round_words.put_context(words, context)
    return call_choose(function, (struct, round_words.address_of(words), may_replan))


@kernel
def _update_at(function: int, struct: int, feedback: Feedback) -> None:
    words = scratch(np.int64)
    round_words.put_feedback(words, feedback)
    call_update(function, (struct, round_words.address_of(words)))


@kernel
def _answer_at(function: int, struct: int) -> int:
    arm: int = call_answer(function, (struct,))
    return arm


@functools.cache
def _entry_points() -> tuple[Any, Any]:
    """The kernels that take records, compiled for their types so that no call looks those up."""
    kernels: tuple[Any, Any] = _choose_at, _update_at
    choose = kernels[0].compile((INT, INT, kind_of(Context), BOOL))
    return choose, kernels[1].compile((INT, INT, kind_of(Feedback)))
