"""``jit``: an agent's class, compiled."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, overload
from weakref import WeakKeyDictionary

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.planning import disclose as disclose
from fbg_agents.core.planning import forget_plans, prepare_choice
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.view import GRAPH
from fbg_gym.kernels.jit import JIT_ENABLED
from fbg_gym.kernels.methods import keep_source
from fbg_gym.kernels.programs import Program
from fbg_gym.kernels.structs import kind_of
from fbg_gym.kernels.types import BOOL, whole
from fbg_gym.record_checks import checked_context, checked_feedback
from fbg_gym.records import Context, Feedback, Problem

Class = TypeVar("Class", bound=type[Agent])

_ENTERED = "choose", "update", "needs_replan", "answer"
_CONTEXT, _FEEDBACK = (kind_of(Context),), (kind_of(Feedback),)
_PROGRAMS: WeakKeyDictionary[type, list[tuple[Program, bool]]] = WeakKeyDictionary()
"""For each class, the latest forms that its objects had, and whether each is to be compiled."""


@overload
def jit(cls: Class, /, *, checked: bool = True) -> Class: ...
@overload
def jit(*, checked: bool = True) -> Callable[[Class], Class]: ...
def jit(cls: Any = None, /, *, checked: bool = True) -> Any:
    """Compile an agent's class. It plays the same runs as in Python, many times faster.

    ``__init__`` and ``reset`` stay Python. ``choose``, ``update`` and whatever they call are
    compiled on first use, for the attributes that ``reset`` has left: numbers, NumPy arrays,
    tuples of these, ``rng``, ``problem``, and objects that hold such attributes themselves.
    Between calls those are ordinary attributes, which you can read and change.

    Args:
        cls: A subclass of :class:`Agent`. It is left as it is, and the result is a subclass.
        checked: False is for a class that has been well tested, as the built-in ones are. Its
            indices are not checked, it cannot create arrays in a round, and its machine code is
            kept on disk. Its subclasses are checked again.

    Raises:
        InputError: On first use, if a line cannot be compiled. The message shows that line.

    Example:
        >>> @jit
        ... class RoundRobin(Agent):
        ...     def choose(self, context):
        ...         return context.t % self.problem.n_arms
        >>> agent = RoundRobin()
        >>> agent.reset(Problem(n_arms=3), np.random.default_rng(0))
        >>> agent.choose(Context(t=5))
        2
    """
    if cls is None:
        return functools.partial(jit, checked=checked)
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise InputError(f"jit takes a subclass of fbg_agents.Agent, got {cls!r}.")
    for member in (member for owner in cls.__mro__ for member in vars(owner).values()):
        keep_source(member)
    shown = {name: member for name, member in vars(cls).items() if not name.startswith("_")}
    members = {
        **shown,
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__doc__": cls.__doc__,
        "__reduce_ex__": _reduce,
        "_checked": checked,
        "reset": _entry(_reset, cls.reset),
        "choose": _entry(_choose, cls.choose),
        "update": _entry(_update, cls.update),
    }
    metaclass: Any = type(cls)
    return metaclass(cls.__name__, (cls,), members)


def program_of(agent: Agent) -> Program | None:
    """The compiled form of an agent that has been reset, or None if it plays in Python.

    A subclass of a compiled class is compiled too, unless it brings Python methods of its own
    into the rounds.
    """
    if not JIT_ENABLED or not hasattr(agent, "_checked"):
        return None
    known = _PROGRAMS.setdefault(type(agent), [])
    for program, compiles in known:
        if program.fits(agent):
            return program if compiles and vars(agent).keys().isdisjoint(_ENTERED) else None
    checked = vars(type(agent)).get("_checked", True)
    program = Program(agent, _ENTERED, checked, {FeedbackGraph: GRAPH})
    agents = [cls for cls, _ in program.methods if issubclass(cls, Agent)]
    if not checked and any(vars(cls).get("_checked", True) for cls in agents):  # It holds one.
        program = Program(agent, _ENTERED, True, {FeedbackGraph: GRAPH})
    compiles = all(
        any(found.owner in each.__mro__ for each in cls.__mro__ if "_checked" in vars(each))
        for cls, methods in program.methods
        if issubclass(cls, Agent)
        for found in methods.values()
    )
    known[:] = [(program, compiles), *known[:31]]
    return program if compiles and vars(agent).keys().isdisjoint(_ENTERED) else None


def plays_as(agent: Agent, cls: type[Agent]) -> bool:
    """Whether ``agent`` has the very rule of its ancestor ``cls``, with at most other options."""

    def rule(owner: type[Agent]) -> list[Any]:
        methods = owner.reset, owner.choose, owner.update, owner.metrics
        return [getattr(method, "_plain", method) for method in methods]

    return rule(type(agent)) == rule(cls)


def _entry(enter: Callable[..., Any], method: Any) -> Any:
    """What Python calls in place of ``method``."""
    plain = getattr(method, "_plain", method)

    @functools.wraps(plain)
    def entry(self: Agent, *arguments: Any, **named: Any) -> Any:
        return enter(self, plain, *arguments, **named)

    vars(entry).update(_plain=plain, runs_hooks=True)
    return entry


def _reset(agent: Agent, plain: Any, problem: Problem, rng: np.random.Generator) -> None:
    name, own = type(agent).__name__, agent.settings
    for unmet in agent.needs.unmet(problem)[:1]:
        # The promises about a hidden graph are checked by make and compare, which know them.
        if problem.reveal != "hidden" or agent.needs.graph != "never" or not problem.horizon:
            raise InputError(f"{name} needs {unmet}.")
    if problem.setting not in own and "standard" not in own:
        raise InputError(f"{name} plays the {' or '.join(own)} setting, not {problem.setting}.")
    vars(agent)["_problem"] = problem
    forget_plans(agent)
    plain(agent, problem, rng)


def _choose(agent: Agent, plain: Any, context: Context) -> Any:
    context = checked_context(context, _problem(agent))
    if agent.needs.graph == "before":
        disclose(agent, context.graph)
    if (program := _program_for(agent, "choose", plain)) is None:
        prepare_choice(agent, context)
        return plain(agent, context)
    replan, arm = program.call(_choose_once, agent, context, True, kinds=(*_CONTEXT, BOOL))
    if replan:
        agent.replan(context)
        program = _program_for(agent, "choose", plain)
        assert program is not None
        _, arm = program.call(_choose_once, agent, context, False, kinds=(*_CONTEXT, BOOL))
    return arm


def _update(agent: Agent, plain: Any, feedback: Feedback) -> None:
    feedback = checked_feedback(feedback, _problem(agent))
    if agent.needs.graph != "never":
        disclose(agent, feedback.graph)
    if (program := _program_for(agent, "update", plain)) is None:
        plain(agent, feedback)
    else:
        program.call(_update_once, agent, feedback, kinds=_FEEDBACK)


def _problem(agent: Agent) -> Problem:
    problem: Problem | None = vars(agent).get("_problem") or vars(agent).get("problem")
    if problem is None:
        raise InputError(f"Call reset before {type(agent).__name__} plays.")
    return problem


def _program_for(agent: Agent, name: str, plain: Any) -> Program | None:
    """None too if the method was called on a parent class, past the agent's own."""
    own = getattr(getattr(agent, name), "_plain", None) is plain
    return program_of(agent) if own else None


def _choose_once(agent: Agent, context: Context, may_replan: bool) -> tuple[bool, int]:
    if may_replan and agent.needs_replan(context):
        return True, 0
    return False, whole(agent.choose(context))


def _update_once(agent: Agent, feedback: Feedback) -> None:
    agent.update(feedback)


def _reduce(agent: Agent, protocol: int) -> Any:
    """After ``Fast = jit(Mine)``, the name of the class leads pickle to ``Mine``."""
    cls = type(agent)
    found = getattr(sys.modules.get(cls.__module__), cls.__qualname__, None)
    if "_checked" in vars(cls) and found is cls.__base__:
        return _new, (found, vars(cls)["_checked"]), agent.__getstate__()
    return object.__reduce_ex__(agent, protocol)


_jit_once = functools.cache(lambda cls, checked: jit(cls, checked=checked))


def _new(cls: type, checked: bool) -> Any:
    return object.__new__(_jit_once(cls, checked))
