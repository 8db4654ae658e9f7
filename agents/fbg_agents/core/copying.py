"""Copying agents quickly, and pickling what holds an agent whose class has no importable name."""

import copy
import pickle
from typing import Any, Self, SupportsIndex, TypeVar

import cloudpickle

from fbg_agents.core.needs import Needs
from fbg_agents.core.probe import Verdict

Item = TypeVar("Item")
_IMMUTABLE = {bool, int, float, str, type(None), Needs, Verdict}


def copy_of(agent: Item) -> Item:
    """A deep copy, made quickly if the agent holds nothing that can change, such as an array."""
    if hasattr(agent, "__deepcopy__") or getattr(agent, "__slots__", None):
        return copy.deepcopy(agent)
    if not _IMMUTABLE.issuperset(map(type, vars(agent).values())):
        return copy.deepcopy(agent)
    twin = object.__new__(type(agent))
    vars(twin).update(vars(agent))
    return twin


class PicklesCode:
    """Pickles as usual, but with the code of classes such as those of ``"file.py:Class"``."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        state = self.__getstate__()
        try:
            pickle.dumps(state)
        except (pickle.PicklingError, AttributeError):
            return _unpickled, (type(self), cloudpickle.dumps(state))
        return _with_state, (type(self), state)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return _with_state(type(self), copy.deepcopy(self.__getstate__(), memo))


def _unpickled(cls: type, state: bytes) -> Any:
    return _with_state(cls, pickle.loads(state))


def _with_state(cls: type, state: Any) -> Any:
    made: Any = object.__new__(cls)
    getattr(made, "__setstate__", vars(made).update)(state)
    return made
