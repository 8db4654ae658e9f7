"""Adjacency matrices: as a grid of cells, with or without names, and in Matrix Market form."""

import math
from array import array

import numpy as np

from fbg_gym.arrays import Flags
from fbg_gym.graphs.readers._listing import Listing, as_edges, as_labels, check_header
from fbg_gym.graphs.readers._numbered import node, whole_numbers
from fbg_gym.io.delimited import Delimited, Row, clean_name, filled_width, is_number
from fbg_gym.io.files import InputFile
from fbg_gym.limits import check_dense_size

_WORDS = {"true": 1.0, "false": 0.0, "": 0.0}
_WEIGHTS = "Weights were ignored: every cell other than 0 is an edge."


def looks_like_matrix(text: Delimited) -> bool:
    """Whether the rows are those of an adjacency matrix, even a faulty one, and not edges."""
    top, *below = (row.cells for row in text.sample)
    width = max(filled_width(cells) for cells in (top, *below))
    if not below or width < 2:
        return False
    has_header, has_names = _margins(text)
    heads = {name for name in top[1:] if name and (not top[0] or _value(name) is None)}
    heads_rows = len(heads & {cells[0] for cells in below})
    numeric = sum(len(cells) > 1 and is_number(cells[1]) for cells in below)
    if heads_rows > 1 and 2 * numeric > len(below):
        return True
    body = [cells[has_names:width] for cells in (below if has_header else [top, *below])]
    if not all(_value(cells[0]) is not None for cells in body if cells):
        return has_header and len(below) > 2 and _names_match(top, below)
    if has_header and has_names and _names_match(top, below):
        return True
    values = [[_value(cell) for cell in cells] for cells in body]
    size = width - has_names
    if all(value in (0, 1) for row in values for value in row[:3]):
        return size > 2 or len(body) == size == 2
    if size > 4:
        return len(body) == size or not top[0] or size > (50 if has_header else 8)
    if size < 3 or any(len(row) != size for row in values) or len(body) != size:
        return False
    return not any(row[at] for at, row in enumerate(values)) or not top[0]


def read_adjacency(text: Delimited) -> Listing:
    """Read a square grid in which the cell in row u and column v says whether u reveals v."""
    file, top = text.file, text.sample[0]
    has_header, has_names = _margins(text)
    width = max(filled_width(row.cells) for row in text.sample)
    n_arms = width - has_names
    check_dense_size(file.name, n_arms, "Save the graph as an edge list.")
    columns = [clean_name(cell) for cell in top.cells[: filled_width(top.cells)][-n_arms:]]
    not_square = (
        "An adjacency matrix must be square; an edge list needs a header such as 'Source,Target'."
    )
    names: list[str] = []
    targets, weighted, blanks = [], False, False
    for row in text.rows(top.number - (not has_header)):
        if len(row.cells) < width or filled_width(row.cells) > width:
            found = f"expected {width} cells, got {len(row.cells)}."
            raise file.error(f"{found} {not_square}", row.number)
        if len(names) == n_arms:
            raise file.error(f"there are more rows than {n_arms} columns. {not_square}", row.number)
        cells = row.cells[has_names:width]
        linked, other = _linked(file, Row(row.number, cells), has_names)
        names.append(clean_name(row.cells[0]))
        targets.append(np.flatnonzero(linked))
        weighted, blanks = weighted or other, blanks or "" in cells
    if len(names) != n_arms:
        raise file.error(f"it has {len(names)} rows and {n_arms} columns. {not_square}")
    sources = np.repeat(np.arange(n_arms), [len(row) for row in targets])
    edges = np.column_stack([sources, np.concatenate(targets)])
    notes = [*text.notes, *[_WEIGHTS] * weighted, *["Empty cells were read as 0."] * blanks]
    if not has_header and not has_names and n_arms < 5:
        notes.append("Read as an adjacency matrix. For edges, add the header 'source target'.")
    labels = names if has_names else columns if has_header else None
    if labels is not None and len(set(labels)) < n_arms:
        twice = next(name for name in labels if labels.count(name) > 1)
        raise file.error(f"the name {twice!r} is given to two nodes; names must differ.")
    if has_header and has_names and columns != names:
        arm_of = {name: arm for arm, name in enumerate(names)}
        if sorted(columns) == sorted(names):
            edges[:, 1] = np.array([arm_of[name] for name in columns])[edges[:, 1]]
        elif all(arm_of.get(name, at) == at for at, name in enumerate(columns)):
            notes.append("Rows and columns have different names; they were paired in order.")
            labels = columns if all(map(is_number, names)) else names
        else:
            stray = next((name for name in names if name not in columns), names[0])
            raise file.error(f"the row {stray!r} has no column of that name.")
    return Listing(n_arms, edges, labels and as_labels(labels), matrix=True, notes=notes)


def _margins(text: Delimited) -> tuple[bool, bool]:
    """Whether there are names above the columns, and names before the rows."""
    top, *below = (row.cells for row in text.sample)
    if not below:
        return False, False
    firsts, named = [cells[0] for cells in below], top[: filled_width(top)]
    distinct = len(set(firsts)) == len(firsts) and all(firsts)
    worded = distinct and all(_value(cell) is None for cell in firsts)
    if not top[0] and all(named[1:]) and distinct:
        return True, True
    if distinct and _names_match(top, below) and (len(below) > 2 or _value(top[0]) is None):
        return True, True
    if sum(_value(cell) is None for cell in named[1:]) * 2 > len(named[1:]):
        return True, worded or (len(below) == len(named) - 1 > 2 and distinct)
    # Numbers as names make one row too many, and differ from each other as no row of 0 and 1 can.
    numbered = len(set(named)) == len(named) > 2 and all(
        _value(cell) in (0, 1) for cells in below for cell in cells[:3]
    )
    return numbered and not worded, worded


def _names_match(top: list[str], below: list[list[str]]) -> bool:
    """Whether the rows start with the names that head the columns, corner cell or not."""
    size = max(map(filled_width, below)) - 1
    names = top[: filled_width(top)]
    names = names if len(names) == size else names[1:]
    firsts = {cells[0] for cells in below}
    enough = len(firsts) == len(below) >= min(len(names), 100)
    return enough and len(set(names)) == len(names) > 1 and firsts <= set(names)


def _value(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return _WORDS.get(cell.strip().lower())
    return value if math.isfinite(value) else None


def _linked(file: InputFile, row: Row, offset: int) -> tuple[Flags, bool]:
    """Which cells are edges, and whether any holds a weight."""
    values = {cell: _value(cell) for cell in set(row.cells)}
    if None in values.values():
        at = next(at for at, cell in enumerate(row.cells) if values[cell] is None)
        raise file.error(
            f"column {at + offset + 1} holds {row.cells[at][:40]!r}; write 1 for an edge and 0 "
            "for none.",
            row.number,
        )
    linked = np.fromiter(map(values.__getitem__, row.cells), float, len(row.cells)) != 0
    return linked, not set(values.values()) <= {0, 1}


def read_matrix_market(file: InputFile) -> Listing:
    """Read a Matrix Market file, in coordinate or array form.

    SciPy's reader allocates what the header claims, and refuses the banner with a single ``%``
    that Network Repository writes.
    """
    lines = (
        (number, words) for number, line in file.lines(errors="replace") if (words := line.split())
    )
    number, banner = next(lines, (1, [""]))
    banner = [word.lower() for word in banner]
    if "matrixmarket" not in "".join(banner[:2]):
        raise file.error("expected a first line that starts with '%%MatrixMarket'.", number)
    records = (record for record in lines if not record[1][0].startswith("%"))
    number, words = next(records, (number, []))
    dense, counts = "array" in banner, whole_numbers(words)
    if counts is None or len(counts) != 3 - dense:
        raise file.error("expected the size of the matrix, '<rows> <columns> <entries>'.", number)
    n_arms = counts[0]
    if counts[1] != n_arms:
        raise file.error(f"the matrix is {n_arms:,} x {counts[1]:,}; it must be square.", number)
    skew = "skew-symmetric" in banner
    mirrored = skew or "symmetric" in banner or "hermitian" in banner
    if dense:
        check_dense_size(file.name, n_arms, "Save the matrix in coordinate form.")
        counts.append(n_arms * (n_arms + 1 - 2 * skew) // 2 if mirrored else n_arms**2)
    check_header(file, n_arms, counts[2])
    cells = ((u, v) for v in range(n_arms) for u in range((v + skew) * mirrored, n_arms))
    ends, found, weighted = array("q"), 0, False
    for found, (number, words) in enumerate(records, 1):
        values = [_value(word) for word in words[0 if dense else 2 :]]
        if found > counts[2]:
            raise file.error(f"the header declares {counts[2]:,} entries, but more follow.", number)
        if None in values or len(words) < 2 - dense:
            raise file.error(f"{' '.join(words)[:40]!r} is not an entry of a matrix.", number)
        edge = next(cells) if dense else [node(file, number, word, n_arms) for word in words[:2]]
        if any(values) or not values or "pattern" in banner:
            ends.extend(edge)
            weighted = weighted or values not in ([], [1])
    if found < counts[2]:
        raise file.error(
            f"its header declares {counts[2]:,} entries, and the file lists {found:,}. "
            "It may be cut short; if it is whole, correct the header."
        )
    edges = as_edges(ends)
    notes = [_WEIGHTS] if weighted or (len(edges) < found and not dense) else []
    directed = False if mirrored else None
    return Listing(n_arms, edges, range(1, n_arms + 1), directed, matrix=True, notes=notes)
