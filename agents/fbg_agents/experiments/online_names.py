"""Turns the names that a caller of ``online`` uses, for arms and for features, into numbers."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fbg_gym.errors import InputError, check_choice, check_real, unknown
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.labels import pandas_labels
from fbg_gym.limits import MAX_ARMS

_WHOLE = frozenset([int, np.int64, np.int32])
_REAL = _WHOLE | {float, np.float64, np.float32, bool, np.bool_}
"""The usual types, which spare a value the slower general checks."""


class ArmNames:
    """Finds arms by their numbers or by their ``labels``."""

    def __init__(self, labels: Sequence[Hashable]) -> None:
        self.labels = labels
        self._n_arms = len(labels)
        self._by_name: dict[Hashable, int] = {}
        if not isinstance(labels, range):
            self._by_name = {name: arm for arm, name in enumerate(labels)}

    def number(self, key: Any, by: str | None) -> int:
        """The arm that ``key`` names or numbers. ``by`` says which, if it could be either."""
        try:
            named = self._by_name.get(key)
        except TypeError:
            raise InputError(f"{key!r} is neither the name nor the number of an arm.") from None
        whole = isinstance(key, int | np.integer) and not isinstance(key, bool)
        numbered = int(key) if whole and 0 <= key < self._n_arms else None
        if by == "name" and self._by_name:
            numbered = None
        elif by == "number":
            named = None
        if named is not None and numbered not in (None, named):
            raise InputError(
                f"{key!r} is the name of arm {named} and the number of another. Pass by='name' or "
                "by='number'."
            )
        arm = named if numbered is None else numbered
        if arm is not None:
            return arm
        if self._by_name and by != "number" and (by == "name" or not whole):
            raise unknown("arm", key, map(str, self.labels[:50]))
        last = self._n_arms - 1
        raise InputError(f"There is no arm {key!r}; the arms' numbers run from 0 to {last}.")

    def awake(self, given: Any, by: str | None) -> list[int]:
        """The numbers of a collection of arms, in increasing order."""
        _check_by(by)
        if isinstance(given, str | Mapping) or not np.iterable(given):
            raise InputError(f"awake= takes a list of arms, by name or number; got {given!r}.")
        keys = list(given)
        if any(isinstance(key, bool | np.bool_) for key in keys):
            raise InputError("awake= takes a list of arms, not a mask; pass np.flatnonzero(mask).")
        return sorted(self.number(key, by) for key in keys)

    def losses(self, given: Any, by: str | None) -> dict[int, Any]:
        """The checked losses of a dict or a Series, by the arms' numbers."""
        _check_by(by)
        if not hasattr(given, "items"):
            raise InputError(f"observe takes a dict such as {{0: 0.3}}, got {given!r}.")
        by_name, n_arms = self._by_name, self._n_arms
        losses = {}
        for key, loss in given.items():
            if not by_name and type(key) in _WHOLE and 0 <= key < n_arms:
                arm = key
            elif by != "number" and type(key) is str and key in by_name:
                arm = by_name[key]
            else:
                arm = self.number(key, by)
            if arm in losses:
                raise InputError(f"Arm {self.labels[arm]!r} is given twice; give it one loss.")
            if type(loss) in _REAL and 0 <= loss <= 1:
                losses[arm] = loss
            else:
                losses[arm] = check_real(f"The loss of arm {key!r}", loss, 0, 1)
        return losses


def listed_labels(labels: Iterable[Hashable]) -> list[Hashable]:
    """``labels`` as a list, if they are a collection of names."""
    if not np.iterable(labels):
        raise InputError(
            f"labels= takes a name for each arm, got {labels!r}. For a number of arms, use n_arms=."
        )
    if isinstance(labels, set | frozenset) and any(isinstance(each, str) for each in labels):
        labels = sorted(labels, key=str)  # Such a set has another order in each process.
    names = list(itertools.islice(labels, MAX_ARMS + 1))
    try:
        hash(tuple(names))
    except TypeError as error:
        raise InputError(f"Each label must be text, a number or a tuple ({error}).") from None
    return names


def in_order(graph: FeedbackGraph, labels: Sequence[Hashable]) -> FeedbackGraph:
    """``graph`` with its arms in the order of ``labels``. One without names goes by number."""
    if isinstance(graph.labels, range):
        return graph
    own = list(graph.labels)
    if own in (list(labels), list(range(len(own)))):
        return graph
    arm_of = {label: arm for arm, label in enumerate(labels)}
    strangers = [label for label in own if label not in arm_of]
    if strangers:
        raise InputError(f"The graph has an arm {strangers[0]!r}, which is not among the labels.")
    arms = np.array([arm_of[label] for label in own])
    sources, targets = graph.edges()
    options: Any = {"directed": graph.directed, "labels": labels, "self_loops": "as-given"}
    return FeedbackGraph.from_edges(len(own), arms[sources], arms[targets], **options)


def feature_names(features: Any) -> tuple[Hashable, ...] | None:
    """The names in a dict, a Series or a named tuple of features; None for a plain list."""
    if isinstance(features, Mapping):
        return tuple(features)
    if isinstance(features, tuple):
        return getattr(features, "_fields", None)
    return pandas_labels(features)


def feature_values(features: Any, names: tuple[Hashable, ...] | None) -> Any:
    """``features`` as a new array, in the order of the first round's ``names``, if it had any."""
    own = feature_names(features)
    if (own is None) != (names is None):
        first, now = ("without", "with") if names is None else ("with", "without")
        raise InputError(
            f"The first round's features came {first} names, and these come {now}, so they cannot "
            "be matched. Give them in one form throughout."
        )
    given = list(features.values()) if isinstance(features, Mapping) else features
    try:
        is_real = np.asarray(given).dtype.kind not in "cmM"  # NumPy would cast these, too.
        values = np.array(given if is_real else [], np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.zeros(0)
    if values.ndim != 1 or not len(values):
        raise InputError(f"The features must be a list or a dict of numbers, got {features!r}.")
    if np.ma.is_masked(given):
        raise InputError("Some features are masked, so they have no value. Fill them in.")
    if own is None or names is None or own == names:
        return values
    index = {name: j for j, name in enumerate(own)}
    if strangers := [name for name in own if name not in names]:
        raise unknown("feature", strangers[0], map(str, names))
    if missing := [name for name in names if name not in index]:
        raise InputError(f"The feature {missing[0]!r} is missing; the first round had it.")
    return values[[index[name] for name in names]]


def _check_by(by: Any) -> None:
    if by is not None:
        check_choice("by", by, ("name", "number"))
