"""Edge lists: SNAP, KONECT, networkx's own, and tables of names such as Gephi's."""

import re
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import AmbiguousInput, InputError, check_choice
from fbg_gym.graphs.readers._comments import declared_in
from fbg_gym.graphs.readers._edge_columns import ROW_LABEL, WEIGHT_NAME, edge_table, named_ends
from fbg_gym.graphs.readers._listing import ASK_DIRECTION, Listing, check_header
from fbg_gym.io.cells import is_missing, is_number, is_word
from fbg_gym.io.sheet import MISSING, Column, Missing, Sheet, as_labels

_WEIGHT = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(%?)")
_KINDS = {"directed": True, "->": True, "-->": True, "undirected": False, "--": False, "<->": False}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_IF_NODES = "If these are names of nodes, set source= and target=."


def read_edge_list(
    sheet: Sheet,
    header: bool | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | Literal[False] | None = None,
    ignore_case: bool | None = None,
    missing: Missing = "error",
) -> Listing:
    """Read one edge a row. The options are those of ``read_graph``."""
    sheet.missing = check_choice("missing", missing, MISSING)
    sheet.missing_names += ("None",)
    notes = sheet.notes
    declared = declared_in(sheet.comments)
    counts = declared.counts
    if counts is None and not declared.konect and header is not False:
        counts = _counts_in_first_row(sheet, confirmed=bool(header))
        if counts is not None:
            notes.append(f"Read line {sheet.rows[0]} as the numbers of nodes and edges.")
            sheet = sheet.take(slice(1, None))
            sheet.cells = sheet.cells[:, (sheet.cells != "").any(axis=0)]
            header = False
    if declared.konect and source is None and target is None:
        source, target = 1, 2
        header = bool(header)
    sheet, ends, about_header = edge_table(sheet, header, source, target)
    questions = {"header": about_header[0]} if about_header else {}
    if counts:
        notes += check_header(sheet.name, *counts, len(sheet.rows))
    if source is None:
        _refuse_total(sheet)
    if missing == "drop":
        sheet = sheet.complete(ends)
    edges, names = sheet.names(ends, ignore_case)
    labels = as_labels(names)
    numbered = labels is not names
    if source is None:
        _check_widths(sheet, numbered)
        if not numbered:
            _check_names(sheet, ends, names)
    if numbered:
        ids = np.array(labels)
        if declared.konect == "bip":
            shift = int(ids[edges[:, 0]].max())
            ids = (ids[edges] + [0, shift]).ravel()
            edges = np.arange(edges.size).reshape(-1, 2)
            notes.append(f"The graph is bipartite: node j of column 2 is named {shift} + j.")
        edges, labels = _number_arms(ids, edges, counts, notes)
    others = [at for at in range(sheet.width) if at not in ends]
    if others:
        first, second = map(sheet.called, ends)
        notes.append(f"Edges run from column {first!r} to column {second!r}.")
    weights = None
    if weight is not False:
        weights = _weights(sheet, others, weight, bool(declared.konect), questions)
    each_directed = _directions(sheet, others)
    return Listing(
        labels,
        edges,
        weights,
        directed=declared.directed if each_directed is None else each_directed,
        maybe_undirected=declared.mention_undirected,
        notes=notes,
        questions=questions,
    )


def _counts_in_first_row(sheet: Sheet, confirmed: bool) -> tuple[int, int] | None:
    """The numbers of nodes and edges, if the first row is ``n m`` or ``n n m``.

    If it may as well be an edge, the user is asked, unless they have ``confirmed`` a header.
    """
    top = [cell for cell in sheet.cells[0] if cell]
    below = sheet.cells[1:200]
    ids = list(below[:, :2].flat)
    if not ids or not all(cell.isdecimal() and len(cell) < 99 for cell in top + ids):
        return None
    n_arms = int(top[0])
    n_edges = int(top[-1])
    n_listed = len(sheet.rows) - 1
    shaped = len(top) == 2 or (len(top) == 3 and top[0] == top[1])
    if not shaped or n_arms < 2 or max(map(int, ids)) > n_arms or n_edges < n_listed:
        return None
    other_width = np.count_nonzero(below[0] != "") != len(top)
    if other_width or n_edges == n_listed > max(n_arms, 9):  # As an edge, it would end at no node.
        return n_arms, n_edges
    plausible = n_listed > 2 and n_arms <= 10 * n_listed and n_edges < n_arms**2
    cut_short = plausible and top[-1] not in sheet.cells[1:, :2]
    if n_edges != n_listed and not cut_short:
        return None
    if confirmed:
        return n_arms, n_edges
    raise AmbiguousInput(
        f"{sheet.name}: line {sheet.rows[0]} may count the nodes and edges, or be an edge. Set "
        f"header=true or header=false. Unless it is given or stated: {ASK_DIRECTION}",
        ["header"],
    )


def _refuse_total(sheet: Sheet) -> None:
    first, second = sheet.cells[-1, :2]
    if re.fullmatch(r"(?i)totals?:?", first) and not is_word(second):
        problem = "starts a total, which is no edge. Remove the row."
        raise sheet.error(-1, 0, f"{problem} {_IF_NODES}")


def _check_widths(sheet: Sheet, numbered: bool) -> None:
    """Refuse a row with another number of cells, as when a name holds the separator."""
    filled = sheet.cells[:, 2:].astype(bool)
    widths = (filled * np.arange(3, sheet.width + 1)).max(axis=1, initial=2)
    width = max((at + 1 for at, name in enumerate(sheet.header) if name), default=widths[0])
    odd = widths > width if sheet.header else widths != width
    if not (sheet.header or numbered) and sheet.separator is not None:
        # Between names, a weight may come and go.
        odd[odd] = [not all(is_number(c) or is_missing(c) for c in r) for r in sheet.cells[odd, 2:]]
        if not is_number(sheet.cells[0, -1]):
            odd |= widths < width
    if odd.any():
        row = odd.argmax()
        raise InputError(
            f"{sheet.name}, line {sheet.rows[row]}: expected {width} columns as in the first row, "
            f"got {widths[row]}. Quote names that hold a space or the separator. If each row "
            "lists a node's neighbours, set format=adjlist."
        )


def _check_names(sheet: Sheet, ends: list[int], names: list[str]) -> None:
    """Refuse names that betray a misreading."""
    words = [name for name in names if not name.isdecimal()]
    if words and all(map(is_number, words)) and not named_ends(sheet.header):
        raise InputError(
            f"{sheet.name}: {words[0]!r} is no node number. Is this a table of losses? {_IF_NODES}"
        )
    if " " in names[0] and all(map(is_number, names[0].split())):
        raise sheet.error(0, ends[0], f"mixes spaces with another separator. {_IF_NODES}")
    stems = {name.partition(" # ")[0]: name for name in words if " # " in name}
    if twice := stems.keys() & names:
        raise InputError(
            f"{sheet.name}: {stems[min(twice)]!r} seems to be the node {min(twice)!r} and a "
            f"comment. Put comments on lines of their own. {_IF_NODES}"
        )
    if words and 2 * len(words) < len(names):
        found = f"Most nodes are numbers, but {words[0]!r} is not"
        is_units_row = set(words) == set(sheet.cells[0, ends])
        is_gap = not is_word(words[0]) and sheet.missing != "keep"
        if is_units_row or is_gap:
            raise InputError(f"{sheet.name}: {found}. {_IF_NODES}")
        sheet.notes.append(f"{found}; all were read as names.")


def _directions(sheet: Sheet, others: list[int]) -> Flags | None:
    """Each edge's direction, from Gephi's Type column, one named directed, or arrows."""
    for at in others:
        words = _KINDS | _FLAGS if sheet.keys[at] in ("directed", "isdirected") else _KINDS
        if not words.keys().isdisjoint(map(str.lower, sheet.texts(at, 20))):
            words = words | {"mutual": False}
            flags = [words.get(cell.lower()) for cell in sheet.texts(at, None)]
            if None in flags:
                raise sheet.error(flags.index(None), at, "must say Directed or Undirected.")
            return np.array(flags, bool)
    return None


def _weights(
    sheet: Sheet, others: list[int], given: Column | None, declared: bool, questions: dict[str, str]
) -> Floats | None:
    """The column with a name such as weight, or else the numbers that follow the ends.

    Only a zero changes the graph, so a cell that is no number is not refused: its weight is NaN.
    ``declared`` says that the format keeps its weights in the third column.
    """
    if given is not None:
        return sheet.numbers([sheet.find("weight", given)], gap=np.nan)[:, 0]
    named = [at for at in others if WEIGHT_NAME.fullmatch(sheet.keys[at])]
    later = [at for at in others if at > 1 and not ROW_LABEL.fullmatch(sheet.keys[at])]
    if not named and (not later or (sheet.header and len(later) > 1)):
        return None
    column = (named or later)[0]
    cells = sheet.texts(column, None)
    value_of = {cell: _weight(cell) for cell in set(cells)}
    numbers = [cell for cell in value_of if is_number(cell)]
    other_name = bool(sheet.header) and not named
    if not named and (not numbers or (other_name and all(map(str.isalpha, numbers)))):
        return None  # It holds words, or flags about something else.
    # SNAP's temporal networks have seconds there, which start at 0.
    maybe_times = all(map(str.isdecimal, value_of)) and max(value_of.values()) > 999
    unsure = other_name or (maybe_times and not (named or declared))
    if unsure and 0 in value_of.values():
        questions["weight"] = (
            f"If 0 in column {sheet.called(column)!r} means no edge, set "
            f"weight={sheet.as_option([column])}; else weight=false."
        )
    return np.fromiter(map(value_of.__getitem__, cells), float)


def _weight(cell: str) -> float:
    text = cell.lower().replace(",", ".")
    if found := _WEIGHT.fullmatch(text):
        return float(found[1]) / (100 if found[2] else 1)
    return {"true": 1.0, "false": 0.0}.get(text, np.nan)


def _number_arms(
    ids: Ints, edges: Ints, declared: tuple[int, int] | None, notes: list[str]
) -> tuple[Ints, Sequence[Hashable]]:
    """Give arms to the ids in increasing order, and to the unlinked nodes that a header counts."""
    low = int(ids.min())
    high = int(ids.max())
    first = int(low > 0)
    if declared and declared[1] == len(edges) and first <= low and high < first + declared[0]:
        return ids[edges] - first, range(first, first + declared[0])
    labels, arms = np.unique(ids, return_inverse=True)
    if len(labels) <= high - low:
        notes.append(
            f"Node numbers run from {low} to {high} with gaps; the {len(labels):,} that occur in "
            "an edge are the arms."
        )
    return arms[edges], labels.tolist()
