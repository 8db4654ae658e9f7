"""A policy's fast path: one compiled call checks a batch of observations and advances each agent.

It plays only the usual round, in which a valid observation follows the last one. It leaves a row
to Python at an episode's start, for a plan or an answer, and for anything that fails a check, so
that Python alone words the errors.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine.compiled_loop import NO_ARM
from fbg_agents.engine.masks import SPARE, nonzero, read_rows
from fbg_agents.engine.resident_agent import (
    ResidentAgent,
    call_answer,
    call_choose,
    call_update,
)
from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.envs.observations import Bits
from fbg_gym.envs.vector.setting_rounds import field_keys
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.view import GraphView
from fbg_gym.kernels.hints import only_if, part
from fbg_gym.kernels.jit import compile_now, inlined, kernel
from fbg_gym.kernels.programs import Program, array_at
from fbg_gym.record_checks import MAX_FEATURE, is_loss
from fbg_gym.records import Context, Feedback, Problem, Readings
from fbg_gym.setting import Setting

BLANK: dict[str, NDArray[Any]] = {
    "progress": np.zeros(0, np.float32),
    "played": np.zeros(0, np.int8),
    "observed": np.zeros(0, np.int8),
    "losses": np.zeros(0, np.float32),
    "graph": np.zeros(0, np.int8),
    "awake": np.zeros(0, np.int8),
    "features": np.zeros(0, np.float32),
    "readings": np.zeros(0, np.float32),
    "read": np.zeros(0, np.int8),
}
"""All that it can read of an observation, in the kernel's order, with the dtypes that it takes."""
IN_PYTHON = -1
"""In place of an arm: the row is left to Python."""

_NO_GRAPH, _FIXED_GRAPH, _OBSERVED_GRAPH = range(3)
_ROW = np.dtype(
    [
        ("until", np.int64),  # The first round that needs Python; 0 if the row is not here.
        ("t", np.int64),  # The number of rounds that the agent has learnt from.
        ("arm", np.int64),  # Its choice for the next round, or NO_ARM.
        ("struct", np.int64),  # These four are ResidentAgent.addresses.
        ("choose", np.int64),
        ("update", np.int64),
        ("answer", np.int64),
        ("graph", np.int64),  # Which graph it is shown: one of the three constants above.
        ("indptr", np.int64),  # The addresses of that graph's arrays,
        ("indices", np.int64),
        ("n_edges", np.int64),  # and how many of its indices are in use.
    ]
)
_EMPTY = Rows(np.zeros(0, np.int64), np.zeros(0, np.int32))


class CompiledRows:
    """The rows of a policy that are now played in compiled code.

    A row must be withdrawn before anything else touches its agent.
    """

    def __init__(self, problem: Problem, setting: Setting) -> None:
        self._problem = problem
        self._setting = setting
        self._constants = (
            problem.n_arms,
            problem.horizon,
            bool(problem.unit_losses),
            bool(problem.self_loops),
            bool(problem.takes_answers),
            problem.reveal == "informed",
        )
        self._table = np.zeros(0, _ROW)
        self._held: dict[int, tuple[ResidentAgent, Rows]] = {}  # What the addresses point to.
        self._user_programs: set[Program] = set()
        base = problem.base_arms
        self._n_sources = problem.n_arms if base is None else len(base.labels)
        width = max(problem.n_arms, problem.n_features, self._n_sources) + SPARE
        self._indices = np.empty((3, width), np.int32)  # Room for the arrays of the records.
        self._values = np.empty((3, width))
        self._advance: Any = None

    def keys_to_read(self, batch: Mapping[str, NDArray[Any]]) -> list[str]:
        """The keys that it reads of observations like this one; none if it cannot take them."""
        keys = ["progress", "played", "observed", "losses", *field_keys(self._setting)]
        if "graph" in batch:
            keys.append("graph")
        if self._setting.has_own_decoding or not all(len(batch.get(key, ())) for key in keys):
            return []
        k = self._problem.n_arms
        sizes = {"progress": 1, "graph": k * k, "features": self._problem.n_features}
        if "read" in keys:
            sizes["readings"] = sizes["read"] = min(batch["read"][0].size, self._n_sources)
        for key in keys:  # The kernel checks no index, and a wrapper may have changed the space.
            if batch[key].shape[1:] != (sizes.get(key, k),) or batch[key].dtype != BLANK[key].dtype:
                return []
        return keys

    def grow(self, n_rows: int) -> None:
        """Make room for that many rows."""
        if n_rows > len(self._table):
            self._table = np.append(self._table, np.zeros(n_rows - len(self._table), _ROW))

    def admit(
        self,
        e: int,
        agent: ResidentAgent,
        t: int,
        arm: int,
        graph: FeedbackGraph | None,
        changing: bool,
    ) -> None:
        """Take row e over, whose agent has learnt from t rounds and has then chosen ``arm``.

        Args:
            graph: The graph that was last disclosed, if the agent reads graphs.
            changing: Whether each observation brings it a new graph.
        """
        kind = _NO_GRAPH if graph is None else _FIXED_GRAPH
        rows = _EMPTY if graph is None else graph.rows
        n_edges = len(rows.indices)
        if changing:
            kind = _OBSERVED_GRAPH
            k = self._problem.n_arms
            room = Rows(np.zeros(k + 1, np.int64), np.empty(k * k + SPARE, np.int32))
            room.indptr[: len(rows.indptr)] = rows.indptr
            room.indices[:n_edges] = rows.indices
            rows = room
        arrays = (0, 0) if kind == _NO_GRAPH else [array.ctypes.data for array in rows]
        self._held[e] = agent, rows
        self._table[e] = (agent.until, t, arm, *agent.addresses, kind, *arrays, n_edges)
        if agent.program.checked:
            self._user_programs.add(agent.program)

    def withdraw(self, e: int) -> tuple[int, int, FeedbackGraph | None] | None:
        """Give row e back, if it is here.

        Returns:
            Its t; its arm, which is unchecked and may be ``NO_ARM``; and the graph of the coming
            round if that was read here, else None.
        """
        if e not in self._held:
            return None
        row = self._table[e]
        row["until"] = 0
        _, (indptr, indices) = self._held.pop(e)
        graph = None
        if row["graph"] == _OBSERVED_GRAPH and self._problem.reveal == "informed":
            k = self._problem.n_arms
            sources = np.arange(k).repeat(np.diff(indptr))
            targets = indices[: row["n_edges"]]
            graph = FeedbackGraph.from_edges(
                k, sources, targets, directed=not self._problem.undirected, self_loops="as-given"
            )
        return int(row["t"]), int(row["arm"]), graph

    def advance(self, arrays: dict[str, NDArray[Any]], arms: Ints) -> bool:
        """Write each row's next arm, or ``IN_PYTHON``, and return whether every row has an arm.

        ``arrays`` is ``BLANK`` with the flattened values of :meth:`keys_to_read` put in.
        """
        for program in self._user_programs:
            if not program.is_current():  # A notebook has changed a method, or what it reads.
                self._user_programs = set()
                self._table["until"] = 0
        if not self._held:
            arms.fill(IN_PYTHON)
            return False
        arguments = (
            self._table,
            *self._constants,
            *arrays.values(),
            self._indices,
            self._values,
            arms,
        )
        if self._advance is None:  # The types never change, so later calls skip looking at them.
            compile_now(_advance, *arguments)
            dispatcher: Any = _advance
            self._advance = dispatcher.compile(dispatcher.signatures[0])
        done: bool = self._advance(*arguments)
        return done


@kernel
def _advance(
    table: Any,
    k: int,
    horizon: int,
    unit_losses: bool,
    self_loops: bool,
    takes_answers: bool,
    informed: bool,
    progress: Losses,
    played: Bits,
    observed: Bits,
    losses: Losses,
    flat_graphs: Bits,
    awake: Bits,
    features: Losses,
    readings: Losses,
    read: Bits,
    indices: Arms,
    values: Floats,
    actions: Ints,
) -> bool:
    for e in range(len(actions)):
        actions[e] = IN_PYTHON
    valid = _are_within(losses, np.inf) and _are_within(readings, np.inf)
    if not (valid and _are_within(features, MAX_FEATURE)):
        return False
    n_features = len(features) // len(actions)
    n_sources = len(read) // len(actions)
    n_done = 0
    for e in range(len(actions)):
        row = table[e]
        t = row["t"] + 1
        if t + 1 >= row["until"] or not 0 <= row["arm"] < k:
            continue
        if progress[e] != np.float32(t / horizon):
            if t > 1 and progress[e] == np.float32((t - 1) / horizon):  # The same one again.
                actions[e] = row["arm"]
                n_done += 1
            continue

        # Read the feedback of round t and the context of the next, and check them.
        arm = _arm_played(part(played, e * k, e * k + k), row["arm"])
        arms, revealed = _marked(observed, losses, e, k, indices[0], values[0])
        if not _are_valid(arms, revealed, arm if self_loops else -1, unit_losses):
            continue
        if row["graph"] == _FIXED_GRAPH and not _reveals(_graph(row, k), arm, arms):
            continue
        reads_graph = row["graph"] == _OBSERVED_GRAPH
        if reads_graph and not len(flat_graphs):
            continue
        sources, read_values = _marked(read, readings, e, n_sources, indices[1], values[1])
        n_awake = nonzero(awake, e * k, k, indices[2]) if len(awake) else 0
        if len(awake) and not n_awake:
            continue
        for j in range(n_features):
            values[2, j] = features[e * n_features + j]

        # Learn. The observation's graph is that of round t, or if informed that of the next.
        shown = row["graph"] != _NO_GRAPH
        if reads_graph and not informed:
            _read_graph(row, k, flat_graphs, e)
        graph = only_if(shown, GraphView(_graph(row, k)))
        noted = only_if(n_sources > 0, Readings(sources, read_values))
        call_update(row["update"], (row["struct"], Feedback(t, arm, arms, revealed, graph, noted)))
        row["t"] = t
        if reads_graph and informed:
            _read_graph(row, k, flat_graphs, e)

        # Choose, unless the episode is over.
        if t < horizon:
            row["arm"] = NO_ARM
            if takes_answers and call_answer(row["answer"], (row["struct"],)) != NO_ARM:
                continue
            context = Context(
                t + 1,
                only_if(shown and informed, GraphView(_graph(row, k))),
                only_if(n_awake > 0, part(indices[2], 0, n_awake)),
                only_if(n_features > 0, part(values[2], 0, n_features)),
            )
            row["arm"] = call_choose(row["choose"], (row["struct"], context, True))
            if not 0 <= row["arm"] < k:
                continue
        actions[e] = row["arm"]
        n_done += 1
    return n_done == len(actions)


@inlined
def _are_within(numbers: Losses, limit: float) -> bool:
    """Whether all are smaller in size than ``limit``, which NaN is not."""
    within = True
    for j in range(len(numbers)):
        within &= abs(numbers[j]) < np.float32(limit)
    return within


@inlined
def _marked(
    masks: Bits, dense: Losses, e: int, size: int, indices: Arms, values: Floats
) -> tuple[Arms, Floats]:
    """The indices that the mask of env e marks, and its values there, in the two buffers."""
    count = nonzero(masks, e * size, size, indices)
    for j in range(count):
        values[j] = dense[np.uint64(e * size + indices[j])]
    return part(indices, 0, count), part(values, 0, count)


@inlined
def _are_valid(arms: Arms, losses: Floats, needed: int, unit_losses: bool) -> bool:
    """Whether the losses are valid, and the arm ``needed`` is among ``arms`` unless it is -1."""
    valid = True
    found = needed == -1
    for j in range(len(arms)):
        valid &= is_loss(losses[j], unit_losses)
        found |= arms[j] == needed
    return valid and found


@inlined
def _arm_played(mask: Bits, chosen: int) -> int:
    """The arm that a one-hot mask marks. That is the one chosen, unless the caller overruled it."""
    if mask[np.uint64(chosen)] == 1:
        return chosen
    arm = 0
    for other in range(len(mask)):
        if mask[other] > mask[arm]:
            arm = other
    return arm


@inlined
def _graph(row: Any, n_arms: int) -> Rows:
    indptr = array_at(row["indptr"], n_arms + 1, np.int64)
    return Rows(indptr, array_at(row["indices"], row["n_edges"], np.int32))


@inlined
def _read_graph(row: Any, n_arms: int, flat_graphs: Bits, e: int) -> None:
    """Replace the row's graph by that of env e."""
    size = n_arms * n_arms
    room = Rows(_graph(row, n_arms).indptr, array_at(row["indices"], size + SPARE, np.int32))
    row["n_edges"] = read_rows(flat_graphs, e * size, room)


@inlined
def _reveals(graph: Rows, arm: int, arms: Arms) -> bool:
    """Whether ``arms`` are just those that ``arm`` reveals."""
    due = part(graph.indices, graph.indptr[arm], graph.indptr[arm + 1])
    same = len(due) == len(arms)
    for j in range(min(len(due), len(arms))):
        same &= due[j] == arms[j]
    return same
