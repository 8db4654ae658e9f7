"""Edge lists: SNAP, KONECT, networkx's own, and tables of names such as Gephi's."""

import re
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.graphs.readers._edge_columns import ROW_LABEL, WEIGHT_NAME, edge_table, named_ends
from fbg_gym.graphs.readers._listing import ASK_DIRECTION, Listing, check_header
from fbg_gym.io.cells import ERROR, is_missing, is_number, is_word
from fbg_gym.io.sheet import Column, Sheet, as_labels

_KONECT = re.compile(r"(?m)^%\s*(sym|asym|bip)\b")
_KONECT_COUNTS = re.compile(r"(?m)^%\s*(\d{1,99})[ \t]+(\d{1,99})[ \t]+(\d{1,99})$")
_COUNTS = [
    re.compile(rf"(?im)\b{word}\s*[:=]\s*(\d[\d,]{{0,99}})|{before}(\d[\d,]{{0,99}}) {word}\b")
    for word, before in (("(?:nodes|vertices)", r"^\W*"), ("edges", r"(?:es,|es and|^\W) "))
]
# A statement, such as "Directed graph" or "directed: false", and not prose such as "directed by".
_STATED = re.compile(
    r"(?im)(?:^\W*(?:(?:this is )?an? |(?:the |this )?(?:graph|network|edges) (?:is|are) "
    r"|\w+ ?[:=] ?)?|(?=\b\S*directed (?:graph|network|edge)))"
    r"\b(un|non-?|not )?directed\b(?! by)(\W*(?:false|no|0)\b)?"
)
_HEDGED = re.compile(
    r"(?im)^.*\b(original|convert|symmetri[sz]|(not|from|of|was) an? \w*directed).*"
)
_KINDS = {"directed": True, "->": True, "-->": True, "undirected": False, "--": False, "<->": False}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_edge_list(
    sheet: Sheet,
    header: bool | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | Literal[False] | None = None,
    ignore_case: bool | None = None,
) -> Listing:
    """Read one edge a row. The options are those of ``read_graph``."""
    comments, notes, declared = "\n".join(sheet.comments), sheet.notes, None
    konect = match[1] if (match := _KONECT.search(comments)) else None
    if konect and (match := _KONECT_COUNTS.search(comments)):
        declared = int(match[2]) + int(match[3]) * (konect == "bip"), int(match[1])
    elif all(found := [pattern.search(comments) for pattern in _COUNTS]):
        n_arms, n_edges = (int((m[1] or m[2]).replace(",", "")) for m in found if m)
        declared = n_arms, n_edges
    elif header is not False and (counted := _counts_row(sheet)):
        declared, sure = counted
        if not (sure or header):
            raise InputError(
                f"{sheet.name}: line {sheet.rows[0]} may count the nodes and edges, or be an edge. "
                f"Set header=true or header=false. Unless it is given or stated: {ASK_DIRECTION}"
            )
        notes.append(f"Read line {sheet.rows[0]} as the numbers of nodes and edges.")
        sheet, header = sheet.take(slice(1, None)), False
        sheet.cells = sheet.cells[:, (sheet.cells != "").any(axis=0)]
    sheet, ends, about_header = edge_table(sheet, header, source, target)
    questions = {"header": about_header[0]} if about_header else {}
    if declared:
        notes += check_header(sheet.name, *declared, len(sheet.rows))
    edges, names = sheet.names(ends, ignore_case)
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
    weights = None if weight is False else _weights(sheet, others, weight, questions)
    return Listing(
        labels, edges, weights, stated if directed is None else directed, False, notes, questions
    )


def stated_direction(comments: str) -> bool | None:
    """What comments such as SNAP's ``# Directed graph`` say, unless they contradict each other."""
    statements = _STATED.findall(_HEDGED.sub("", comments))
    stated = {bool(negated) == bool(denied) for negated, denied in statements}
    return stated.pop() if len(stated) == 1 else None


def _counts_row(sheet: Sheet) -> tuple[tuple[int, int], bool] | None:
    """The numbers in a first row that may be ``n m`` or ``n n m``, and whether that is sure."""
    top, below = [cell for cell in sheet.cells[0] if cell], sheet.cells[1:200]
    ids = [*top, *below[:, :2].flat]
    if not len(below) or not all(cell.isdecimal() and len(cell) < 99 for cell in ids):
        return None
    n_arms, n_edges, found = int(top[0]), int(top[-1]), len(sheet.rows) - 1
    shaped = len(top) == 2 or (len(top) == 3 and top[0] == top[1])
    if not shaped or n_arms < 2 or max(map(int, ids[len(top) :])) > n_arms or n_edges < found:
        return None
    unlike = bool(np.count_nonzero(below[0] != "") != len(top))
    if unlike or n_edges == found:  # Among a handful of edges, the first may fit by chance.
        return (n_arms, n_edges), unlike or n_edges >= 10
    cut = found > 2 and n_arms <= 10 * found and n_edges < n_arms**2
    return ((n_arms, n_edges), False) if cut and top[-1] not in sheet.cells[1:, :2] else None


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
    if re.fullmatch(r"(?i)totals?:?", sheet.cells[-1, 0]) and is_number(sheet.cells[-1, 1]):
        raise sheet.error(-1, 0, f"starts a total, which is no edge. Remove the row. {fix}")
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
    sheet: Sheet, others: list[int], given: Column | None, questions: dict[str, str]
) -> Floats | None:
    """The column with a name such as weight, or else the numbers that follow the ends."""
    if given is not None:
        return sheet.numbers([sheet.find("weight", given)], missing=1.0)[:, 0]
    named = [at for at in others if WEIGHT_NAME.fullmatch(sheet.keys[at])]
    unsure = bool(sheet.header) and not named
    after = [at for at in others if at > 1 and not ROW_LABEL.fullmatch(sheet.keys[at])]
    if not (named := named or (after if unsure and len(after) == 1 else after[:1] * (not unsure))):
        return None
    cells = sheet.texts(named[0], None)
    plain = {cell: cell.lower().replace(",", ".") for cell in set(cells)}
    plain |= {cell: "0" for cell in plain if plain[cell] == "false" and not unsure}
    # Only a zero changes the graph, so a stray word or a doubt about thousands does not refuse it.
    number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    values = {cell: float(text) if number.fullmatch(text) else 1.0 for cell, text in plain.items()}
    values |= {cell: float(cell[:-1]) / 100 for cell in plain if re.fullmatch(r"\d+\.?\d*%", cell)}
    # SNAP's temporal networks have seconds there, which start at 0.
    unsure |= not sheet.header and all(map(str.isdecimal, plain)) and max(values.values()) > 999
    if unsure and 0 in values.values():
        name = sheet.called(named[0])
        questions["weight"] = (
            f"If 0 in column {name!r} means no edge, set weight={name}; else weight=false."
        )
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
