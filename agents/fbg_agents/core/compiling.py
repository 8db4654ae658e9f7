"""``jit``: an agent's class, compiled."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, overload
from weakref import WeakKeyDictionary

import numpy as np

from fbg_agents.core import probe
from fbg_agents.core.agent import Agent, is_built_in
from fbg_agents.core.planning import disclose, forget_plans, mark_prepared, prepare_choice
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.view import GRAPH
from fbg_gym.kernels.jit import JIT_ENABLED
from fbg_gym.kernels.programs import Program, keep_source
from fbg_gym.kernels.structs import kind_of
from fbg_gym.kernels.types import BOOL, whole
from fbg_gym.record_checks import checked_context, checked_feedback
from fbg_gym.records import Context, Feedback, Problem

Class = TypeVar("Class", bound=type[Agent])
Reset = Callable[[Agent, np.random.Generator], None]

_ENTERED = {
    "choose": (kind_of(Context),),
    "update": (kind_of(Feedback),),
    "needs_replan": (kind_of(Context),),
    "answer": (),
}
"""The methods that a round calls, with the types of their arguments."""
_CHOOSE_ONCE = kind_of(Context), BOOL
_UPDATE_ONCE = (kind_of(Feedback),)
_MOST_PROGRAMS = 32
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

    Some rounds are also played in Python, on a copy. If the two differ by more than rounding, the
    class plays in Python, and a note or a warning says where they parted.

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
        raise InputError(
            f"jit takes a subclass of fbg_agents.Agent, got {cls!r}. In any other class, such as "
            "an MDPAgent, put the slow loops in functions under numba.njit."
        )
    for owner in cls.__mro__:
        for member in vars(owner).values():
            keep_source(member)
    members = {
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__doc__": cls.__doc__,
        "__reduce_ex__": _reduce,
        "_python_class": cls,  # Through this, IPython's %autoreload finds the methods to update.
        "_checked": checked,
        "reset": _entry(_reset, cls, "reset"),
        "choose": _entry(_choose, cls, "choose"),
        "update": _entry(_update, cls, "update"),
    }
    if is_built_in(cls):  # The API pages and doctests look only at a class's own members.
        shown = {name: member for name, member in vars(cls).items() if not name.startswith("_")}
        members = shown | members
    metaclass: Any = type(cls)
    return metaclass(cls.__name__, (cls,), members)


def may_compile(agent: Agent) -> bool:
    """Whether its class, or a parent, is under ``@jit``, and the compiler is on."""
    return JIT_ENABLED and hasattr(agent, "_checked")


def program_of(agent: Agent) -> Program | None:
    """The compiled form of an agent that has been reset, or None if it plays in Python.

    A subclass of a compiled class is compiled too, unless it brings Python methods of its own
    into the rounds.
    """
    if not may_compile(agent) or probe.plays_in_python(agent):
        return None
    known = _PROGRAMS.get(type(agent)) or _PROGRAMS.setdefault(type(agent), [])
    for program, compiles in known:  # noqa: B007
        # The code of a well-tested class is looked at only by reset, which keeps its calls quick.
        if program.fits(agent) and (not program.checked or program.is_current()):
            break
    else:
        program = _new_program(agent)
        compiles = _is_all_under_jit(program)
        known[:] = [(program, compiles), *known][:_MOST_PROGRAMS]
    _, methods = program.methods[0]
    return program if compiles and vars(agent).keys().isdisjoint(methods.keys()) else None


def batch_reset(agent: Agent, problem: Problem) -> Reset:
    """A function that resets copies of ``agent`` on ``problem``, for use straight away.

    It does what their ``reset`` does. For a built-in class, what that checks is checked here, once.
    """
    if is_users_jit_class(agent) or not hasattr(agent.reset, "is_jit_entry"):
        return lambda copy, rng: copy.reset(problem, rng)
    _admit(agent, problem)
    method = python_method(type(agent).__mro__, "reset")

    def reset(copy: Agent, rng: np.random.Generator) -> None:
        _begin(copy, problem)
        method(copy, problem, rng)

    return reset


def next_due(agent: Agent, program: Program, t: int) -> int:
    """The first round from t on in which the agent, whose program this is, checks itself.

    In that round it must be called through its own ``choose`` and ``update``.
    """
    if not program.has_user_code:
        return probe.NEVER
    if not all(hasattr(method, "is_jit_entry") for method in (agent.choose, agent.update)):
        return t  # A function that was assigned in place of an entry cannot check itself.
    return _next_check(agent, t)


def _next_check(agent: Agent, t: int) -> int:
    first = max(t, probe.verdict_of(agent).checked_until + 1)
    return probe.first_due(first, _problem(agent).horizon)


def is_users_jit_class(agent: Agent) -> bool:
    """Whether it is of a user's ``@jit`` class, or is a built-in agent that holds such a one."""
    if not hasattr(agent, "_checked"):
        return False
    held = (value for value in vars(agent).values() if isinstance(value, Agent))
    return not is_built_in(type(agent)) or any(map(is_users_jit_class, held))


def python_method(classes: tuple[type, ...], name: str) -> Any:
    """The first function of that name in ``classes``, such as an MRO, as its author wrote it."""
    for owner in classes:
        method = vars(owner).get(name)
        if method is not None and not hasattr(method, "is_jit_entry"):
            return method
    raise AttributeError(name)


def _new_program(agent: Agent) -> Program:
    """Checked, unless every agent in it is of a class that is itself marked ``checked=False``."""
    records: dict[type, Any] = {FeedbackGraph: GRAPH}
    if not vars(type(agent)).get("_checked", True):
        program = Program(agent, _ENTERED, False, records)
        agents = [cls for cls, _ in program.methods if issubclass(cls, Agent)]
        if not any(vars(cls).get("_checked", True) for cls in agents):
            return program
    return Program(agent, _ENTERED, True, records)


def _is_all_under_jit(program: Program) -> bool:
    """Whether each method of its agents comes from a ``@jit`` class, or from a parent of one."""
    for cls, methods in program.methods:
        if issubclass(cls, Agent):
            marked = [each for each in cls.__mro__ if "_checked" in vars(each)]
            covered = {parent for each in marked for parent in each.__mro__}
            if any(found.owner not in covered for found in methods.values()):
                return False
    return True


def _entry(enter: Callable[..., Any], cls: type, name: str) -> Any:
    """What Python calls in place of the method ``name`` of ``cls``.

    ``enter`` gets the agent, ``cls``, and whether this is the agent's own method, and not one
    that ``super()`` has reached.
    """
    # IPython's %autoreload puts an edited method's code into this function. Its super() then
    # finds the right class under this name.
    __class__ = cls

    @functools.wraps(python_method(cls.__mro__, name))
    def entry(self: Agent, *arguments: Any, **named: Any) -> Any:
        return enter(self, __class__, getattr(type(self), name) is entry, *arguments, **named)

    vars(entry)["is_jit_entry"] = True
    return entry


def _reset(
    agent: Agent, cls: type, is_own: bool, problem: Problem, rng: np.random.Generator
) -> None:
    _admit(agent, problem)
    _begin(agent, problem)
    _call_python(agent, cls, "reset", problem, rng)


def _admit(agent: Agent, problem: Problem) -> None:
    """Refuse a problem that the agent cannot play, and drop the programs of code that is gone."""
    name = type(agent).__name__
    unmet = agent.needs.unmet(problem)
    # The promises about a hidden graph are checked by make and compare, which know them.
    is_hidden = problem.reveal == "hidden" and agent.needs.graph == "never" and problem.horizon
    if unmet and not is_hidden:
        raise InputError(f"{name} needs {unmet[0]}.")
    if problem.setting not in agent.settings and "standard" not in agent.settings:
        own = " or ".join(agent.settings)
        raise InputError(f"{name} plays the {own} setting, not {problem.setting}.")
    if reason := agent.size_refusal(problem):
        raise InputError(f"{name} cannot play this problem: {reason}.")
    if known := _PROGRAMS.get(type(agent)):
        known[:] = [each for each in known if each[0].is_current()]


def _begin(agent: Agent, problem: Problem) -> None:
    vars(agent)["_problem"] = problem
    forget_plans(agent)
    probe.start_episode(agent, problem)


def _choose(agent: Agent, cls: type, is_own: bool, context: Context) -> Any:
    context = checked_context(context, _problem(agent))
    if agent.needs.graph == "before":
        disclose(agent, context.graph)
    program = program_of(agent) if is_own else None
    if program is None:
        prepare_choice(agent, context)
        return _call_python(agent, cls, "choose", context)
    if program.has_user_code:
        mark_prepared(agent, context)  # _choose_once asks needs_replan, in Python too.
    replan, arm = _call(program, _choose_once, _CHOOSE_ONCE, agent, context, True)
    if replan:
        agent.replan(context)
        _, arm = _call(program_of(agent), _choose_once, _CHOOSE_ONCE, agent, context, False)
    return arm


def _update(agent: Agent, cls: type, is_own: bool, feedback: Feedback) -> None:
    feedback = checked_feedback(feedback, _problem(agent))
    if agent.needs.graph != "never":
        disclose(agent, feedback.graph)
    program = program_of(agent) if is_own else None
    if program is None:
        _call_python(agent, cls, "update", feedback)
    else:
        _call(program, _update_once, _UPDATE_ONCE, agent, feedback)


def _call_python(agent: Agent, cls: type, name: str, *arguments: Any) -> Any:
    classes = type(agent).__mro__
    method = python_method(classes[classes.index(cls) :], name)
    if probe.verdict_of(agent).difference is None:
        return method(agent, *arguments)
    with probe.in_python():  # The agents that it holds follow it.
        return method(agent, *arguments)


def _call(
    program: Program | None, function: Any, kinds: Any, agent: Agent, record: Any, *more: Any
) -> Any:
    """``function(agent, record, *more)``: compiled, unless the probe finds that this differs."""
    if program is not None and not program.has_user_code:
        return program.call(function, agent, record, *more, kinds=kinds)

    def python(agent: Agent, record: Any) -> Any:
        return function(agent, record, *more)

    def compiled(agent: Agent, record: Any) -> Any:
        assert program is not None
        return program.call(function, agent, record, *more, kinds=kinds)

    if program is None:
        return python(agent, record)
    if _next_check(agent, record.t) == record.t:
        probe.update_verdict(agent, problem=_problem(agent))
        probe.check_call(agent, record, python, compiled, program.names)
        if probe.plays_in_python(agent):
            return python(agent, record)
        if function is _update_once:
            probe.update_verdict(agent, checked_until=record.t)
    try:
        return compiled(agent, record)
    except Exception as error:
        raise probe.with_users_line(error, agent, python, record) from None


def _problem(agent: Agent) -> Problem:
    problem: Problem | None = vars(agent).get("_problem") or vars(agent).get("problem")
    if problem is None:
        raise InputError(f"Call reset before {type(agent).__name__} plays.")
    return problem


def _choose_once(agent: Agent, context: Context, may_replan: bool) -> tuple[bool, int]:
    if may_replan and agent.needs_replan(context):
        return True, 0
    return False, whole(agent.choose(context))


def _update_once(agent: Agent, feedback: Feedback) -> None:
    agent.update(feedback)


def _reduce(agent: Agent, protocol: int) -> Any:
    """After ``Fast = jit(Mine)``, the name of the class leads pickle to ``Mine``.

    So the copy is of ``jit(Mine)`` made again, unless ``Fast`` itself has been edited.
    """
    cls = type(agent)
    found = getattr(sys.modules.get(cls.__module__), cls.__qualname__, None)
    if "_checked" in vars(cls) and found is cls.__base__:
        arguments = found, vars(cls)["_checked"]
        if _members(cls) == _members(_jit_once(*arguments)):
            return _new, arguments, agent.__getstate__()
    return object.__reduce_ex__(agent, protocol)


def _members(cls: type) -> dict[str, bool]:
    own = (name for name in vars(cls) if not name.startswith("__"))
    return {name: hasattr(vars(cls)[name], "is_jit_entry") for name in own}


_jit_once = functools.cache(lambda cls, checked: jit(cls, checked=checked))


def _new(cls: type, checked: bool) -> Any:
    return object.__new__(_jit_once(cls, checked))
