"""Edge lists: SNAP, KONECT, networkx's own, and tables of names such as Gephi's."""

import re
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Literal

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.graphs.readers._edge_columns import ID_NAME, WEIGHT_NAME, edge_table, named_ends
from fbg_gym.graphs.readers._listing import Listing, check_header
from fbg_gym.io.cells import ERROR, is_missing, is_number, is_word
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import Column, Sheet, as_labels
from fbg_gym.io.tables import TIME_NAME

HEAD_LINES = 1000
_ID = "(?:[1-9][0-9]{0,17}+|0)"
_KONECT = re.compile(r"(?m)^%\s*(sym|asym|bip)\b")
_KONECT_COUNTS = re.compile(r"(?m)^%\s*(\d{1,99})[ \t]+(\d{1,99})[ \t]+(\d{1,99})$")
_SNAP_COUNTS = re.compile(r"(?i)Nodes:\s*(\d[\d,]{0,99}?),?\s+(?:# )?Edges:\s*(\d[\d,]{0,99})")
# A statement, such as "Directed graph" or "directed: false", and not prose such as "directed by".
_STATED = re.compile(
    r"(?im)(?:^\W*(?:(?:this is )?an? |(?:the |this )?(?:graph|network) is |\w+ ?[:=] ?)?"
    r"|(?=\b\S*directed (?:graph|network|edge)))"
    r"\b(un|non-?|not )?directed\b(?! by)(\W*(?:false|no|0)\b)?"
)
_KINDS = {"directed": True, "undirected": False, "mutual": False}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def plain_tail(file: InputFile) -> Ints | None:
    """The edges below line ``HEAD_LINES``, if all are bare pairs of numbers, as SNAP's are.

    As integers they take a fraction of the time and memory that cells of text do.
    """
    with file.text() as stream:
        head = list(islice(stream, HEAD_LINES))
        if len(head) < HEAD_LINES or not (last := re.fullmatch(r"\d+([ \t,;])\d+\n", head[-1])):
            return None
        pairs, blocks = re.compile(rf"(?:{_ID}{last[1]}{_ID}(?:\n+|\Z))++"), []
        while text := stream.read(2**20) + stream.readline():
            if not pairs.fullmatch(text):
                return None
            blocks.append(np.fromstring(text.replace(last[1], " "), np.int64, sep=" "))
    return np.concatenate(blocks).reshape(-1, 2) if blocks else None


def read_edge_list(
    sheet: Sheet,
    tail: Ints | None,
    header: bool | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | Literal[False] | None = None,
    ignore_case: bool | None = None,
) -> Listing:
    """Read one edge a row, then the ``tail``. The options are those of ``read_graph``."""
    comments, notes, declared = "\n".join(sheet.comments), sheet.notes, None
    more = 0 if tail is None else len(tail)
    konect = match[1] if (match := _KONECT.search(comments)) else None
    if konect and (match := _KONECT_COUNTS.search(comments)):
        declared = int(match[2]) + int(match[3]) * (konect == "bip"), int(match[1])
    elif match := _SNAP_COUNTS.search(comments):
        declared = int(match[1].replace(",", "")), int(match[2].replace(",", ""))
    elif header is None and (declared := _counts_row(sheet, len(sheet.rows) + more - 1)):
        notes.append(f"Read line {sheet.rows[0]} as the numbers of nodes and edges.")
        sheet = sheet.take(slice(1, None))
        sheet.cells = sheet.cells[:, (sheet.cells != "").any(axis=0)]
    sheet, ends, questions = edge_table(sheet, header, source, target)
    if declared:
        notes += check_header(sheet.name, *declared, len(sheet.rows) + more)
    edges, names = sheet.names(ends, ignore_case)
    if tail is not None:
        edges, names = _with_tail(edges, names, tail[:, ends])
    labels = as_labels(names)
    if source is None and not konect:
        _check_rows(sheet, ends, names, numbered=labels is not names)
    if labels is not names:
        ids = np.array(labels)
        if konect == "bip":
            shift = int(ids[edges[:, 0]].max())
            ids, edges = (ids[edges] + [0, shift]).ravel(), np.arange(edges.size).reshape(-1, 2)
            notes.append(f"The graph is bipartite: node j of column 2 is named {shift} + j.")
        edges, labels = _number_arms(ids, edges, declared, notes)
    others = [at for at in range(sheet.width) if at not in ends]
    if others:
        first, second = map(sheet.called, ends)
        notes.append(f"Edges run from column {first!r} to column {second!r}.")
    directed = _directions(sheet, others)
    stated = konect == "asym" if konect else stated_direction(comments)
    weights = None if weight is False else _weights(sheet, others, weight)
    return Listing(
        labels, edges, weights, stated if directed is None else directed, False, notes, questions
    )


def _with_tail(edges: Ints, names: list[str], tail: Ints) -> tuple[Ints, list[str]]:
    if tail.max() < 4 * tail.size:  # A table lookup is linear in the edges; sorting is not.
        occurs = np.bincount(tail.ravel()) > 0
        ids, places = np.flatnonzero(occurs), (occurs.cumsum() - 1)[tail]
    else:
        ids, places = np.unique(tail, return_inverse=True)
    number_of = {name: at for at, name in enumerate(names)}
    numbers = np.array([number_of.setdefault(str(node), len(number_of)) for node in ids.tolist()])
    return np.concatenate([edges, numbers[places].reshape(-1, 2)]), list(number_of)


def stated_direction(comments: str) -> bool | None:
    """What comments such as SNAP's ``# Directed graph`` say, unless they contradict each other."""
    stated = {bool(negated) == bool(denied) for negated, denied in _STATED.findall(comments)}
    return stated.pop() if len(stated) == 1 else None


def _counts_row(sheet: Sheet, found: int) -> tuple[int, int] | None:
    """The numbers in a first row ``n m`` or ``n n m``, if the rest of the file bears them out."""
    top, below = [cell for cell in sheet.cells[0] if cell], sheet.cells[1:200]
    ids = [*top, *below[:, :2].flat]
    if not len(below) or not all(cell.isdecimal() and len(cell) < 99 for cell in ids):
        return None
    n_arms, n_edges = int(top[0]), int(top[-1])
    shaped = len(top) == 2 or (len(top) == 3 and top[0] == top[1])
    unlike = np.count_nonzero(below[0] != "") != len(top)
    # Among a handful of edges, a first one that fits by chance is likelier than a header.
    counted = n_edges == found and (unlike or n_edges >= 10)
    cut = unlike and len(top) == 3 and n_edges > found
    fits = shaped and (counted or cut) and max(map(int, ids[len(top) :])) <= n_arms
    return (n_arms, n_edges) if fits else None


def _check_rows(sheet: Sheet, ends: list[int], names: list[str], numbered: bool) -> None:
    """Refuse rows and names that betray a misreading."""
    widths = (sheet.cells[:, 2:].astype(bool) * np.arange(3, sheet.width + 1)).max(1, initial=2)
    width = max((at + 1 for at, name in enumerate(sheet.header) if name), default=widths[0])
    odd = widths > width if sheet.header else widths != width
    if not (sheet.header or numbered) and sheet.separator is not None:
        odd[odd] = [not all(is_number(c) or is_missing(c) for c in r) for r in sheet.cells[odd, 2:]]
        odd |= (widths < width) & (not is_number(sheet.cells[0, -1]))
    for row in np.flatnonzero(odd)[:1]:
        raise InputError(
            f"{sheet.name}, line {sheet.rows[row]}: expected {width} columns as in the first row, "
            f"got {widths[row]}. Quote names that hold a space or the separator. If each row "
            "lists a node's neighbours, set format=adjlist."
        )
    if numbered:
        return
    fix = "If these are names of nodes, set source= and target=."
    odd_names = [name for name in names if not name.isdecimal()]
    if odd_names and all(map(is_number, odd_names)) and not named_ends(sheet.header):
        raise InputError(
            f"{sheet.name}: {odd_names[0]!r} is no node number. Is this a table of losses? {fix}"
        )
    if " " in names[0] and all(map(is_number, names[0].split())):
        raise sheet.error(0, ends[0], f"mixes spaces with another separator. {fix}")
    if odd_names and len(odd_names) * 2 < len(names):
        found = f"Most nodes are numbers, but {odd_names[0]!r} is not"
        gap = not is_word(odd_names[0]) or ERROR.fullmatch(odd_names[0])
        if gap or set(odd_names) == set(sheet.cells[0, ends]):  # Such as a row of units.
            raise InputError(f"{sheet.name}: {found}. {fix}")
        sheet.notes.append(f"{found}; all were read as names.")


def _directions(sheet: Sheet, others: list[int]) -> Flags | None:
    """Each edge's direction, from Gephi's Type column or from one named directed."""
    for at in others:
        words = _KINDS | _FLAGS if sheet.keys[at] in ("directed", "isdirected") else _KINDS
        if sheet.texts(at, 1)[0].lower() in words.keys() - {"mutual"}:
            flags = [words.get(cell.lower()) for cell in sheet.texts(at, None)]
            if None in flags:
                raise sheet.error(flags.index(None), at, "must say Directed or Undirected.")
            return np.array(flags, bool)
    return None


def _weights(sheet: Sheet, others: list[int], given: Column | None) -> Floats | None:
    """The column with a name such as weight, or else the third if it holds numbers."""
    named = [at for at in others if WEIGHT_NAME.fullmatch(sheet.keys[at])]
    if not named and 2 in others[:1] and (not sheet.header or len(others) == 1):
        named = [2] * (not TIME_NAME.fullmatch(sheet.keys[2]) and not ID_NAME.match(sheet.keys[2]))
    if given is not None:
        return sheet.numbers([sheet.find("weight", given)], missing=1.0)[:, 0]
    if not named:
        return None
    cells = sheet.texts(named[0], None)
    plain = {cell: cell.replace(",", ".") for cell in set(cells)}
    if not all(is_number(cell) or is_missing(cell) for cell in plain):
        return None
    # Only a zero changes the graph, so a doubt about thousands must not refuse it.
    number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    values = {cell: float(text) if number.fullmatch(text) else 1.0 for cell, text in plain.items()}
    values |= {cell: float(cell[:-1]) / 100 for cell in plain if re.fullmatch(r"\d+\.?\d*%", cell)}
    return np.fromiter(map(values.__getitem__, cells), float)


def _number_arms(
    ids: Ints, edges: Ints, declared: tuple[int, int] | None, notes: list[str]
) -> tuple[Ints, Sequence[Hashable]]:
    """Give arms to the ids in increasing order, and to the unlinked nodes that a header counts."""
    low, high = int(ids.min()), int(ids.max())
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
