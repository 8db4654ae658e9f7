"""A round's records as a few words of memory, whose address is all that a call has to pass.

Passing a ``Feedback`` itself would copy some fifty words for each agent of a batch. Here a caller
writes only the fields that change, and an agent reads only those that it uses. Each array is its
address and its length, and the address 0 stands for None.
"""

from typing import Any

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import GraphView
from fbg_gym.kernels.hints import only_if
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.programs import array_at
from fbg_gym.records import Context, Feedback, Readings

T, ARM = 0, 1
"""The places of the two numbers."""
ARMS, LOSSES, INDPTR, INDICES, SOURCES, READINGS, AWAKE, FEATURES, _SIZE = range(2, 20, 2)
"""The places of the arrays."""


@inlined
def clear(words: Ints) -> None:
    """Make every array None."""
    for place in range(_SIZE):
        words[place] = 0


@inlined
def address_of(array: Any) -> int:
    """Where the first element lies."""
    return int(np.int64(array.ctypes.data))


@inlined
def put(words: Ints, place: int, array: Any) -> None:
    """Point to a contiguous array, which must outlive the call that reads it."""
    words[place] = address_of(array)
    words[place + 1] = len(array)


@inlined
def put_context(words: Ints, context: Any) -> None:
    """Write a whole ``Context``."""
    clear(words)
    words[T] = context.t
    _put_graph(words, context.graph)
    if context.awake is not None:
        put(words, AWAKE, context.awake)
    if context.features is not None:
        put(words, FEATURES, context.features)


@inlined
def put_feedback(words: Ints, feedback: Any) -> None:
    """Write a whole ``Feedback``."""
    clear(words)
    words[T] = feedback.t
    words[ARM] = feedback.arm
    put(words, ARMS, feedback.arms)
    put(words, LOSSES, feedback.losses)
    _put_graph(words, feedback.graph)
    if feedback.readings is not None:
        put(words, SOURCES, feedback.readings.sources)
        put(words, READINGS, feedback.readings.values)


@inlined
def context_in(address: int) -> Context:
    """The context that the words at ``address`` hold."""
    words = array_at(address, _SIZE, np.int64)
    awake = only_if(words[AWAKE] != 0, _array(words, AWAKE, np.int32))
    features = only_if(words[FEATURES] != 0, _array(words, FEATURES, np.float64))
    return Context(words[T], _graph(words), awake, features)


@inlined
def feedback_in(address: int) -> Feedback:
    """The feedback that the words at ``address`` hold."""
    words = array_at(address, _SIZE, np.int64)
    arms = _array(words, ARMS, np.int32)
    losses = _array(words, LOSSES, np.float64)
    read = Readings(_array(words, SOURCES, np.int32), _array(words, READINGS, np.float64))
    readings = only_if(words[SOURCES] != 0, read)
    return Feedback(words[T], words[ARM], arms, losses, _graph(words), readings)


@inlined
def _put_graph(words: Ints, graph: Any) -> None:
    if graph is not None:
        put(words, INDPTR, graph.rows.indptr)
        put(words, INDICES, graph.rows.indices)


@inlined
def _graph(words: Ints) -> Any:
    rows = Rows(_array(words, INDPTR, np.int64), _array(words, INDICES, np.int32))
    return only_if(words[INDPTR] != 0, GraphView(rows))


@inlined
def _array(words: Ints, place: int, dtype: Any) -> Any:
    return array_at(words[place], words[place + 1], dtype)
