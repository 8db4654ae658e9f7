"""Checks on records that come from outside. Compiled code trusts what these return."""

import operator
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.errors import InputError, check_int
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.records import Context, Feedback, Problem, Readings

_LAST_ROUND = 2**62
MAX_FEATURE = 1e30
"""The greatest size of a feature: it must fit float32, and its square float64."""


def check_arm(action: Any, n_arms: int, what: str) -> int:
    """Return ``action`` as an int if it is an arm."""
    try:
        arm = operator.index(action)
    except TypeError:
        arm = -1
    if not 0 <= arm < n_arms:
        raise InputError(f"{what} must be an integer from 0 to {n_arms - 1}, got {action!r}.")
    return arm


@inlined
def is_loss(value: float, unit: bool) -> bool:
    """Whether ``value`` is finite, and with ``unit`` whether it lies in [0, 1]."""
    if unit:
        return (value >= 0) & (value <= 1)
    return abs(value) < np.inf


def checked_context(context: Context, problem: Problem) -> Context:
    """A copy of ``context`` whose fields have their usual types and suit ``problem``."""
    awake = None if context.awake is None else _awake(context.awake, problem.n_arms)
    features = _features(context.features, problem.n_features)
    return Context(_round(context.t), _graph(context.graph, problem), awake, features)


def checked_feedback(feedback: Feedback, problem: Problem) -> Feedback:
    """A copy of ``feedback`` whose fields have their usual types and suit ``problem``."""
    k = problem.n_arms
    arm = check_arm(feedback.arm, k, "The arm played")
    arms, losses = _listed("revealed arms", feedback.arms, feedback.losses, k, problem.unit_losses)
    readings = feedback.readings
    if readings is not None:
        n_sources = k if problem.base_arms is None else len(problem.base_arms.labels)
        readings = Readings(*_listed("sources read", *readings, n_sources, False))
    graph = _graph(feedback.graph, problem)
    return Feedback(_round(feedback.t), arm, arms, losses, graph, readings)


def _round(t: Any) -> int:
    if type(t) is int and 1 <= t <= _LAST_ROUND:
        return t
    return check_int("The round t", t, 1, _LAST_ROUND)


def _graph(graph: Any, problem: Problem) -> FeedbackGraph | None:
    if graph is None or (isinstance(graph, FeedbackGraph) and graph.n_arms == problem.n_arms):
        return graph
    raise InputError(f"The graph must be a FeedbackGraph on {problem.n_arms} arms, got {graph!r}.")


def _awake(given: Any, n_arms: int) -> Arms:
    try:
        zeros = np.zeros(len(given))
    except TypeError:
        raise InputError(f"The awake arms must be a list of numbers, got {given!r}.") from None
    if not len(zeros):
        raise InputError("No arm is awake; list at least one.")
    return _listed("awake arms", given, zeros, n_arms, True)[0]


def _features(given: Any, count: int) -> Floats | None:
    if given is None and not count:
        return None
    if given is None:
        raise InputError("The round's features are missing: this problem has some in every round.")
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The features must be a list of numbers, got {given!r}.") from None
    if values.shape != (count,):
        raise InputError(f"The features must be {count} numbers, got the shape {values.shape}.")
    j = _first_too_large(values)
    if j >= 0:
        raise InputError(f"Feature {j} must be finite, within {MAX_FEATURE:g}; got {values[j]}.")
    return values


def _listed(what: str, indices: Any, numbers: Any, size: int, unit: bool) -> tuple[Arms, Floats]:
    """Distinct ``indices`` below ``size``, sorted, and a valid loss for each."""
    try:
        arms = np.asarray(indices)
        values = np.asarray(numbers)
    except ValueError:
        arms = values = np.array(None)
    if arms.ndim != 1 or values.shape != arms.shape or values.dtype.kind not in "biuf":
        raise InputError(f"The {what} {indices!r} need one number each, got {numbers!r}.")
    if len(arms) and arms.dtype.kind not in "iu":
        raise InputError(f"The {what} must be whole numbers, got {indices!r}.")
    arms = arms.astype(np.int64, copy=False)
    values = values.astype(np.float64)
    if not _are_sorted_and_valid(arms, values, size, unit):
        order = arms.argsort()
        arms = arms[order]
        values = values[order]
        if not _are_sorted_and_valid(arms, values, size, unit):
            raise _fault(what, arms, values, size, unit)
    return arms.astype(np.int32), values


def _fault(what: str, arms: Ints, values: Floats, size: int, unit: bool) -> InputError:
    """The error for sorted arms and their values, of which some are not valid."""
    outside = arms[(arms < 0) | (arms >= size)]
    if len(outside):
        return InputError(f"The {what} must be from 0 to {size - 1}, got {outside[0]}.")
    repeated = arms[1:][arms[1:] == arms[:-1]]
    if len(repeated):
        return InputError(f"The {what} list {repeated[0]} twice.")
    j = next(j for j, value in enumerate(values) if not is_loss(value, unit))
    wanted = "lie in [0, 1]" if unit else "be finite"
    return InputError(f"The loss of arm {arms[j]} must {wanted}, got {values[j]}.")


@kernel
def _are_sorted_and_valid(arms: Ints, values: Floats, size: int, unit: bool) -> bool:
    last = -1
    valid = True
    for j in range(len(arms)):
        valid &= last < arms[j] < size and is_loss(values[j], unit)
        last = arms[j]
    return valid


@kernel
def _first_too_large(features: Floats) -> int:
    """The index of the first feature that is NaN or too large, or -1."""
    for j in range(len(features)):
        if not abs(features[j]) <= MAX_FEATURE:
            return j
    return -1
