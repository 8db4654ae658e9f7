"""A policy's fast path: one compiled call checks a batch of observations and advances each agent.

It plays only the usual round, in which a valid observation follows the last one. It leaves a row
to Python at an episode's start, for a plan or an answer, and for anything that fails a check, so
that Python alone words the errors.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine import round_words
from fbg_agents.engine.compiled_loop import NO_ARM
from fbg_agents.engine.resident_agent import (
    ResidentAgent,
    call_answer,
    call_choose,
    call_update,
)
from fbg_gym.arrays import Arms, Bits, Floats, Ints, Losses
from fbg_gym.envs.vector.setting_rounds import field_keys
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.graphs.masks import SPARE, read_marked, read_rows
from fbg_gym.kernels.hints import part, scratch
from fbg_gym.kernels.jit import compile_now, inlined, kernel
from fbg_gym.kernels.programs import Program, array_at
from fbg_gym.record_checks import MAX_FEATURE, is_loss
from fbg_gym.records import Problem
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
"""In place of an arm: the row is left to Python. So is one with any other negative number."""

_TO_CHOOSE = -2
_MOST_CELLS = 2**30
"""A batch's cells are numbered in 32 bits."""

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
        self._width = max(problem.n_arms, problem.n_features, self._n_sources)
        self._room: tuple[NDArray[Any], ...] = ()  # For the masks and values of all rows, as lists.
        self._advance: Any = None

    def keys_to_read(self, batch: Mapping[str, NDArray[Any]]) -> list[str]:
        """The keys that it reads of observations like this one; none if it cannot take them."""
        keys = ["progress", "played", "observed", "losses", *field_keys(self._setting)]
        if "graph" in batch:
            keys.append("graph")
        if self._setting.has_own_decoding or not all(len(batch.get(key, ())) for key in keys):
            return []
        if len(batch["progress"]) * self._width > _MOST_CELLS:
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
            shape = 3, n_rows * self._width + SPARE
            indptrs = np.empty((3, n_rows + 1), np.int64)
            self._room = indptrs, np.empty(shape, np.int32), np.empty(shape)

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
        """Write each row's next arm, or a negative number, and return whether every row has an arm.

        ``arrays`` is ``BLANK`` with the flattened values of :meth:`keys_to_read` put in.
        """
        for program in self._user_programs:
            if not program.is_current():  # A notebook has changed a method, or what it reads.
                self._user_programs = set()
                self._table["until"] = 0
        if not self._held:
            arms.fill(IN_PYTHON)
            return False
        arguments = self._table, *self._constants, *arrays.values(), *self._room, arms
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
    indptrs: Ints,
    indices: Arms,
    values: Floats,
    actions: Ints,
) -> bool:
    n_rows = len(actions)
    for e in range(n_rows):
        actions[e] = IN_PYTHON
    valid = _are_within(losses, np.inf) and _are_within(readings, np.inf)
    if not (valid and _are_within(features, MAX_FEATURE)):
        return False

    # List what the masks mark, for all rows at once.
    revealed = Rows(part(indptrs[0], 0, n_rows + 1), indices[0])
    sources = Rows(part(indptrs[1], 0, n_rows + 1), indices[1])
    awake_arms = Rows(part(indptrs[2], 0, n_rows + 1), indices[2])
    count = read_marked(observed, losses, k, revealed, values[0])
    if not _are_losses(part(values[0], 0, count), unit_losses):
        return False
    if len(read):
        read_marked(read, readings, len(read) // n_rows, sources, values[1])
    if len(awake):
        read_rows(awake, 0, k, awake_arms)
    for j in range(len(features)):
        values[2, j] = features[j]
    n_features = len(features) // n_rows
    words = scratch(np.int64)
    round_words.clear(words)
    address = round_words.address_of(words)

    # Learn from round t. The observation's graph is that of round t, or if informed of the next.
    n_done = 0
    for e in range(n_rows):
        row = table[e]
        t = row["t"] + 1
        if t + 1 >= row["until"] or not 0 <= row["arm"] < k:
            continue
        if progress[e] != np.float32(t / horizon):
            if t > 1 and progress[e] == np.float32((t - 1) / horizon):  # The same one again.
                actions[e] = row["arm"]
                n_done += 1
            continue
        arm = _arm_played(part(played, e * k, e * k + k), row["arm"])
        arms = _of_row(revealed, e, revealed.indices)
        if self_loops and not observed[np.uint64(e * k + arm)]:
            continue
        if row["graph"] == _FIXED_GRAPH and not _reveals(_graph(row, k), arm, arms):
            continue
        reads_graph = row["graph"] == _OBSERVED_GRAPH
        if reads_graph and not len(flat_graphs):
            continue
        if len(awake) and not len(_of_row(awake_arms, e, awake_arms.indices)):
            continue
        if reads_graph and not informed:
            _read_graph(row, k, flat_graphs, e)
        words[round_words.T] = t
        words[round_words.ARM] = arm
        round_words.put(words, round_words.ARMS, arms)
        round_words.put(words, round_words.LOSSES, _of_row(revealed, e, values[0]))
        if len(read):
            round_words.put(words, round_words.SOURCES, _of_row(sources, e, sources.indices))
            round_words.put(words, round_words.READINGS, _of_row(sources, e, values[1]))
        _put_graph(words, row, k)
        call_update(row["update"], (row["struct"], address))
        row["t"] = t
        if reads_graph and informed:
            _read_graph(row, k, flat_graphs, e)
        if t < horizon:
            row["arm"] = NO_ARM
            actions[e] = _TO_CHOOSE
        else:
            actions[e] = row["arm"]
            n_done += 1

    # Choose. In a loop of its own, no agent waits for what it has just written.
    round_words.clear(words)
    for e in range(n_rows):
        row = table[e]
        if actions[e] != _TO_CHOOSE:
            continue
        if takes_answers and call_answer(row["answer"], (row["struct"],)) != NO_ARM:
            continue
        words[round_words.T] = row["t"] + 1
        if informed:
            _put_graph(words, row, k)
        if len(awake):
            round_words.put(words, round_words.AWAKE, _of_row(awake_arms, e, awake_arms.indices))
        if n_features:
            own = part(values[2], e * n_features, (e + 1) * n_features)
            round_words.put(words, round_words.FEATURES, own)
        row["arm"] = call_choose(row["choose"], (row["struct"], address, True))
        if 0 <= row["arm"] < k:
            actions[e] = row["arm"]
            n_done += 1
    return n_done == n_rows


@inlined
def _are_within(numbers: Losses, limit: float) -> bool:
    """Whether all are smaller in size than ``limit``, which NaN is not."""
    within = True
    for j in range(len(numbers)):
        within &= abs(numbers[j]) < np.float32(limit)
    return within


@inlined
def _of_row(rows: Rows, e: int, entries: Any) -> Any:
    """The part that belongs to row e, of an array with an entry for each of ``rows.indices``."""
    return part(entries, rows.indptr[np.uint64(e)], rows.indptr[np.uint64(e + 1)])


@inlined
def _are_losses(losses: Floats, unit_losses: bool) -> bool:
    valid = True
    for j in range(len(losses)):
        valid &= is_loss(losses[j], unit_losses)
    return valid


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
def _put_graph(words: Ints, row: Any, n_arms: int) -> None:
    """A row that is shown no graph has the addresses 0, which stand for None."""
    indptr, indices = _graph(row, n_arms)
    round_words.put(words, round_words.INDPTR, indptr)
    round_words.put(words, round_words.INDICES, indices)


@inlined
def _read_graph(row: Any, n_arms: int, flat_graphs: Bits, e: int) -> None:
    """Replace the row's graph by that of env e."""
    size = n_arms * n_arms
    room = Rows(_graph(row, n_arms).indptr, array_at(row["indices"], size + SPARE, np.int32))
    row["n_edges"] = read_rows(flat_graphs, e * size, n_arms, room)


@inlined
def _reveals(graph: Rows, arm: int, arms: Arms) -> bool:
    """Whether ``arms`` are just those that ``arm`` reveals."""
    due = part(graph.indices, graph.indptr[arm], graph.indptr[arm + 1])
    same = len(due) == len(arms)
    for j in range(min(len(due), len(arms))):
        same &= due[j] == arms[j]
    return same
