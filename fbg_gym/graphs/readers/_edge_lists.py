"""Edge lists: SNAP, KONECT, networkx's own, and CSV files of names such as Gephi's."""

import re
from array import array
from collections.abc import Hashable, Sequence
from decimal import Decimal
from itertools import islice

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.graphs.readers._edge_columns import KINDS, Columns, find_columns, named_ends
from fbg_gym.graphs.readers._listing import Listing, as_edges, check_header
from fbg_gym.graphs.readers._numbered import whole_numbers
from fbg_gym.graphs.readers._regular import integer_edges, named_edges
from fbg_gym.io.delimited import (
    SAMPLE_ROWS,
    Delimited,
    clean_name,
    filled_width,
    is_number,
)
from fbg_gym.limits import check_graph_size

_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")
_KONECT_COUNTS = re.compile(r"%\s*(\d{1,99})\s+(\d{1,99})\s+(\d{1,99})")
_SNAP_COUNTS = re.compile(r"Nodes:\s*(\d{1,99})\s+Edges:\s*(\d{1,99})")
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d*)?([eE][-+]?\d{1,2})?", re.ASCII)


def read_edge_list(text: Delimited, *, guess_counts: bool = False) -> Listing:
    """Read one edge a row; with ``guess_counts``, a first row ``n m`` may count the others."""
    file = text.file
    check_graph_size(f"{file.name}, at one edge a line,", 1, file.n_lines - 1)
    konect = next((match[1] for line in text.comments if (match := _KONECT.match(line))), None)
    declared = _declared_counts(text, konect)
    if declared:
        check_header(file, *declared)
    notes = list(text.notes)
    if guess_counts and not declared and (declared := _counts_row(text)):
        notes.append(f"Read line {text.sample[0].number} as the numbers of nodes and edges.")
        text.sample = text.sample[1:]
    columns = find_columns(text)
    after = text.sample[0].number - (not columns.header)
    labels: Sequence[Hashable]
    one_way: list[bool] = []
    ids = integer_edges(text, columns, after)
    if ids is None:
        regular = named_edges(text, columns, after)
        edges, names, one_way = regular or _row_by_row(text, columns, after, ragged=bool(konect))
        if (numbers := _as_integers(names)) is not None:
            ids = numbers[edges]
        else:
            labels = names
            notes += _check_names(text, columns, edges, names)
    if ids is not None:
        if konect == "bip":
            ids[:, 1] += (shift := int(ids[:, 0].max()))
            notes.append(f"The graph is bipartite: node j of column 2 is named {shift} + j.")
        edges, labels = _number_arms(ids, declared, notes)
    if declared and declared[1] not in (len(edges), len(edges) / 2, len(edges) * 2):
        notes.append(
            f"The header declares {declared[1]:,} edges, but the file lists {len(edges):,}: "
            "check that it is whole."
        )
    directed = konect == "asym" if konect else _stated_direction(text.comments)
    listing = Listing(len(labels), edges, labels, directed, notes=notes + columns.note())
    if one_way:
        listing.set_directions(one_way)
    return listing


def _stated_direction(comments: list[str]) -> bool | None:
    """What comments such as SNAP's ``# Directed graph`` say; the first to speak decides."""
    pattern = r"\b(un|non-?|not )?directed\b(\W*(false|no|0)\b)?"
    match = re.search(pattern, "\n".join(comments), re.IGNORECASE)
    return None if match is None else bool(match[1]) == bool(match[2])


def _declared_counts(text: Delimited, konect: str | None) -> tuple[int, int] | None:
    """The numbers of nodes and edges, if a SNAP or KONECT comment gives them."""
    for line in text.comments:
        if konect and (match := _KONECT_COUNTS.fullmatch(line)):
            return int(match[2]) + int(match[3]) * (konect == "bip"), int(match[1])
        if match := _SNAP_COUNTS.search(line):
            return int(match[1]), int(match[2])
    return None


def _counts_row(text: Delimited) -> tuple[int, int] | None:
    """The numbers in a first row ``n m`` or ``n n m``, if the rest of the file bears them out."""
    top, *below = text.sample
    counts = whole_numbers(top.cells) or []
    ids = whole_numbers([cell for row in below for cell in row.cells[:2]])
    if not ids or not (len(counts) == 2 or (len(counts) == 3 and counts[0] == counts[1])):
        return None
    n_arms, n_edges = counts[0], counts[-1]
    # Among a handful of edges, a first one that fits by chance is likelier than a header.
    if max(ids) > n_arms or (len(below[0].cells) == len(counts) and n_edges < 10):
        return None
    if not n_edges < text.file.n_lines < 2 * n_edges + SAMPLE_ROWS:
        return None
    if sum(1 for _ in islice(text.plain_rows(top.number), n_edges + 1)) != n_edges:
        return None
    check_header(text.file, n_arms, n_edges)
    return n_arms, n_edges


def _row_by_row(
    text: Delimited, columns: Columns, after: int, ragged: bool
) -> tuple[Ints, list[str], list[bool]]:
    """The edges, the names in order of appearance, and each edge's direction if it has one."""
    header, width, source, target, kind = columns
    file, needed = text.file, max(source, target, kind or 0) + 1
    seen: dict[str, int] = {}
    arm_of: dict[str, int] = {}
    ends, one_way = array("q"), []
    for number, cells in text.plain_rows(after):
        if cells == header or columns.is_comment(cells[0]):
            continue
        if len(cells) != width:
            short = len(cells) < (needed if ragged or header else width)
            if short or (filled_width(cells) > width and not ragged):
                raise file.error(
                    f"expected {width} columns as in the first row, got {len(cells)}. Give one "
                    "edge a line, and quote names that hold a space or the separator.",
                    number,
                )
        for at in (source, target):
            arm = seen.get(cells[at])
            if arm is None:
                name = clean_name(cells[at])
                if not name:
                    raise file.error(f"column {at + 1} is empty; an edge needs two nodes.", number)
                arm = seen[cells[at]] = arm_of.setdefault(name, len(arm_of))
                check_graph_size(file.name, len(arm_of))
            ends.append(arm)
        if kind is not None:
            word = cells[kind].strip().lower()
            if word not in KINDS:
                found = f"column {kind + 1} holds {cells[kind]!r}"
                raise file.error(f"{found}; write Directed or Undirected.", number)
            one_way.append(KINDS[word])
    if not ends:
        raise file.error("it has a header but no edges.")
    return as_edges(ends), list(arm_of), one_way


def _as_integers(names: list[str]) -> Ints | None:
    """The names as integers, if all are whole numbers such as 7, 7.0 or 7.0e+00."""
    if not all(map(_DECIMAL.fullmatch, names)):
        return None
    numbers = [Decimal(name) for name in names]
    if any(abs(number) >= 2**62 or number != int(number) for number in numbers):
        return None
    return np.array([int(number) for number in numbers], np.int64)


def _check_names(text: Delimited, columns: Columns, edges: Ints, names: list[str]) -> list[str]:
    """Refuse names that betray a misreading, and note those that may."""
    words = [name for name in names if not is_number(name)]
    top = text.sample[0]
    fix = "If these are names of nodes, add a header such as 'Source,Target'."
    odd = [name for name in names if not name.isdigit()]
    if odd and not words and not named_ends(columns.header):
        raise text.file.error(f"{odd[0]!r} is not a node number. Is this a table of losses? {fix}")
    if not columns.header and " " in names[0] and all(map(is_number, names[0].split())):
        raise text.file.error(f"it mixes spaces with another separator. {fix}", top.number)
    if not columns.header and text.separator is None and words:
        extra = top.cells[2:3]
        if extra and extra[0][:1].isalpha():
            raise text.file.error(
                f"cannot tell the two nodes in {' '.join(top.cells)[:60]!r}. Separate them with "
                "a comma or a tab, or name the columns in a header such as 'source target kind'.",
                top.number,
            )
    if words and len(words) * 2 < len(names):
        return [f"Most nodes are numbers, but {words[0]!r} is not; all were read as names."]
    if words and not columns.header and not np.any(edges[1:] < 2) and len(edges) > 1:
        return [
            f"Read the first row ({', '.join(top.cells[:2])}) as an edge. If it is a header, "
            "rename its columns Source and Target."
        ]
    return []


def _number_arms(
    ids: Ints, declared: tuple[int, int] | None, notes: list[str]
) -> tuple[Ints, Sequence[int]]:
    """Give arms to the ids in increasing order, and to the unlinked nodes that a header counts."""
    low, high = int(ids.min()), int(ids.max())
    if declared and declared[1] == len(ids):
        first = int(low > 0)
        if first <= low and high < first + declared[0]:
            return ids - first, range(first, first + declared[0])
    if high - low < 4 * ids.size:  # A table lookup is linear in the edges; sorting is not.
        ids -= low
        occurs = np.zeros(high - low + 1, bool)
        occurs[ids] = True
        labels, edges = np.flatnonzero(occurs) + low, (np.cumsum(occurs) - 1)[ids]
    else:
        labels, edges = np.unique(ids, return_inverse=True)
    if len(labels) <= high - low:
        notes.append(
            f"Node numbers run from {low} to {high} with gaps; the {len(labels):,} that occur in "
            "an edge are the arms."
        )
    return edges.reshape(-1, 2), labels.tolist()
