"""The promises that several instances of a problem share, and which of them a new one breaks."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fbg_gym.records import Problem

_FLAGS = {
    "self_loops": "every arm has a self-loop",
    "full_information": "every arm reveals all losses",
    "undirected": "the graph is undirected",
    "fixed_graph": "the graph stays the same throughout an episode",
    "independent_graphs": "the graphs do not depend on the losses",
    "iid": "the losses are i.i.d.",
    "oblivious": "the losses do not react to the learner",
    "unit_losses": "the losses lie in [0, 1]",
    "independent_arms": "the arms' losses are independent",
}
_NO_PROMISE: dict[str, Any] = {
    **dict.fromkeys(_FLAGS),
    "unit_losses": False,
    "variance": math.inf,
    "edge_probabilities": None,
}
"""The fields in which instances may differ, each with its value where they do."""
_FIELDS = [field.name for field in dataclasses.fields(Problem)]


def shared_promises(problems: Sequence[Problem]) -> Problem:
    """The first problem, less the promises on which the others differ from it."""
    first = problems[0]
    dropped = {
        name: unknown
        for name, unknown in _NO_PROMISE.items()
        if not all(_same(getattr(first, name), getattr(other, name)) for other in problems)
    }
    return dataclasses.replace(first, **dropped)


def broken_promise(promised: Problem, found: Problem) -> str | None:
    """How ``found`` departs from what ``promised`` says, as a sentence; None if it does not."""
    for name in _FIELDS:
        wanted = getattr(promised, name)
        got = getattr(found, name)
        if wanted is got or _same(wanted, got):
            continue
        if name in ("n_arms", "horizon"):
            unit = "arms" if name == "n_arms" else "rounds"
            return f"It has {got:,} {unit}, but the problem has {wanted:,}."
        if name in _FLAGS:
            if wanted:
                return f"It breaks the problem's promise that {_FLAGS[name].rstrip('.')}."
        elif name == "variance":
            if got > wanted:
                return f"Its losses have variance {got:g}, but the problem promises {wanted:g}."
        elif wanted is not None:
            return f"It changes problem.{name}, which learners are told once for all episodes."
    return None


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    return one is other or bool(one == other)
