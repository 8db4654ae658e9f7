"""Checks on records that come from outside. Compiled code trusts what these return."""

import operator
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import InputError, check_int
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import kernel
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


def checked_context(context: Context, problem: Problem) -> Context:
    """A copy of ``context`` whose fields have their usual types and suit ``problem``."""
    awake = context.awake
    if awake is not None:
        awake, _ = _listed("awake arms", awake, np.zeros(np.size(awake)), problem.n_arms, True)
        if not len(awake):
            raise InputError("No arm is awake; list at least one.")
    features = _features(context.features, problem.n_features)
    return Context(_round(context.t), _graph(context.graph, problem), awake, features)


def checked_feedback(feedback: Feedback, problem: Problem) -> Feedback:
    """A copy of ``feedback`` whose fields have their usual types and suit ``problem``."""
    k, readings = problem.n_arms, feedback.readings
    arm = check_arm(feedback.arm, k, "The arm played")
    arms, losses = _listed("revealed arms", feedback.arms, feedback.losses, k, problem.unit_losses)
    if readings is not None:
        sources = k if problem.base_arms is None else len(problem.base_arms.labels)
        readings = Readings(*_listed("sources read", *readings, sources, False))
    graph = _graph(feedback.graph, problem)
    return Feedback(_round(feedback.t), arm, arms, losses, graph, readings)


def _round(t: Any) -> int:
    plain = type(t) is int and 1 <= t <= _LAST_ROUND
    return t if plain else check_int("The round t", t, 1, _LAST_ROUND)


def _graph(graph: Any, problem: Problem) -> FeedbackGraph | None:
    if graph is None or (isinstance(graph, FeedbackGraph) and graph.n_arms == problem.n_arms):
        return graph
    raise InputError(f"The graph must be a FeedbackGraph on {problem.n_arms} arms, got {graph!r}.")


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
    for j in np.flatnonzero(~(np.abs(values) <= MAX_FEATURE))[:1]:
        raise InputError(f"Feature {j} must be finite, within {MAX_FEATURE:g}; got {values[j]}.")
    return values


def _listed(what: str, places: Any, numbers: Any, size: int, unit: bool) -> tuple[Arms, Floats]:
    """Distinct places below ``size`` in increasing order, and a finite number for each."""
    try:
        arms, values = np.asarray(places), np.asarray(numbers)
    except ValueError:
        arms = values = np.array(None)
    if arms.ndim != 1 or values.shape != arms.shape or values.dtype.kind not in "biuf":
        raise InputError(f"The {what} {places!r} need one number each, got {numbers!r}.")
    if len(arms) and arms.dtype.kind not in "iu":
        raise InputError(f"The {what} must be whole numbers, got {places!r}.")
    arms, values = arms.astype(np.int64), values.astype(np.float64)
    if not _are_sound(arms, values, size, unit):
        order = np.argsort(arms)
        arms, values = arms[order], values[order]
        for arm in arms[(arms < 0) | (arms >= size)][:1]:
            raise InputError(f"The {what} must be from 0 to {size - 1}, got {arm}.")
        for arm in arms[1:][arms[1:] == arms[:-1]][:1]:
            raise InputError(f"The {what} list {arm} twice.")
        for j in np.flatnonzero(~((values >= 0) & (values <= 1) if unit else np.isfinite(values))):
            wanted = "lie in [0, 1]" if unit else "be finite"
            raise InputError(f"The loss of arm {arms[j]} must {wanted}, got {values[j]}.")
    return arms.astype(np.int32), values


@kernel
def _are_sound(arms: Any, values: Floats, size: int, unit: bool) -> bool:
    last, sound = -1, True
    for j in range(len(arms)):
        sound &= last < arms[j] < size and (
            0 <= values[j] <= 1 if unit else abs(values[j]) < np.inf
        )
        last = arms[j]
    return sound
