"""The fast path for an edge list whose rows are all alike, through NumPy's compiled parser.

It never reports a fault. On anything unusual it gives up, and the row-by-row reader takes over.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Ints
from fbg_gym.graphs.readers._edge_columns import KINDS, Columns
from fbg_gym.graphs.readers._listing import as_edges
from fbg_gym.io.delimited import Delimited, clean_name
from fbg_gym.limits import MAX_ARMS

_LEADING_ZERO = re.compile(r"0(?<![\w.:/-]0)\d")


def integer_edges(text: Delimited, columns: Columns, after: int) -> Ints | None:
    """The node numbers in the rows below line ``after``, if that is what they hold."""
    if columns.kind is not None:
        return None
    try:
        blocks = [_ends(block, columns) for block in _blocks(text, columns, after, "i8")]
        return np.concatenate(blocks)
    except (ValueError, OverflowError, Warning):
        return None


def named_edges(
    text: Delimited, columns: Columns, after: int
) -> tuple[Ints, list[str], list[bool]] | None:
    """The edges, the names in order of appearance, and each edge's direction if it has one."""
    arm_of: defaultdict[str, int] = defaultdict(count().__next__)
    blocks, one_way = [], list[bool]()
    try:
        for block in _blocks(text, columns, after, "O"):
            blocks.append(as_edges(list(map(arm_of.__getitem__, _ends(block, columns).flat))))
            if columns.kind is not None:
                one_way += [KINDS[word.lower()] for word in block[f"f{columns.kind}"]]
            if len(arm_of) > MAX_ARMS:
                return None
        edges = np.concatenate(blocks)
    except (ValueError, KeyError, Warning):
        return None
    if any(name != clean_name(name) or not name or '"' in name for name in arm_of):
        return None
    if columns.header and columns.header[columns.source] in arm_of:  # The header may recur.
        return None
    return edges, list(arm_of), one_way


def _ends(block: NDArray[Any], columns: Columns) -> NDArray[Any]:
    return np.column_stack([block[f"f{columns.source}"], block[f"f{columns.target}"]])


def _blocks(text: Delimited, columns: Columns, after: int, dtype: str) -> Iterator[NDArray[Any]]:
    """Rows with a field per column, so that one of another width is an error."""
    wanted = (columns.source, columns.target, columns.kind)
    fields = np.dtype([(f"f{at}", dtype if at in wanted else "U1") for at in range(columns.width)])
    with text.file.text() as stream:
        next(islice(stream, after, after), None)
        while lines := stream.readlines(2**20):
            joined = "".join(lines)
            if dtype == "i8" and _LEADING_ZERO.search(joined):
                raise ValueError("007 is a name, not the number 7")
            if '"' in joined and any(line.count('"') % 2 for line in lines):
                raise ValueError("a quote runs past the end of a line")
            if "%" in joined or "#" in joined:
                lines = [line for line in lines if not columns.is_comment(line)]
                if text.separator is None and any("#" in line for line in lines):
                    raise ValueError("a line may end in a comment")
            with warnings.catch_warnings():
                # NumPy only warns of no rows and, before 2.3, of reading 0.5 as the integer 0.
                warnings.simplefilter("error")
                block = np.loadtxt(
                    lines, fields, comments=None, delimiter=text.separator, quotechar='"', ndmin=1
                )
            yield block
