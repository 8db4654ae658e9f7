"""Which columns of an edge list hold the two ends, and whether its first row is a header."""

import re
from typing import NamedTuple

from fbg_gym.io.delimited import (
    COMMENT_MARKS,
    Delimited,
    filled_width,
    is_missing,
    is_number,
    name_key,
)

KINDS = {"directed": True, "undirected": False, "mutual": False}
"""Gephi's words for an edge, and whether each means one-way."""

_NOUN = r"(node|vertex)?(id|name|label)?"
_SOURCE = re.compile(rf"(source|src|from|origin|sender|start|ego){_NOUN}")
_TARGET = re.compile(rf"(target|tgt|dst|dest|destination|to|receiver|recipient|end|alter){_NOUN}")
_LETTER_PAIRS = (["u", "v"], ["i", "j"])
_END_WORDS = {"source": "target", "src": "dst", "from": "to"}
_ABOUT_EDGE = re.compile(r"(edge)?(id|index|weight)|edge|t|time|timestamp|date|year")


class Columns(NamedTuple):
    """The layout of an edge list.

    Attributes:
        header: The names of the columns; empty if the first row is an edge.
        width: The number of cells in a row.
        source: The position of the revealing end.
        target: The position of the revealed end.
        kind: The position of Gephi's column of ``Directed`` and ``Undirected``, if there is one.
    """

    header: list[str]
    width: int
    source: int = 0
    target: int = 1
    kind: int | None = None

    def is_comment(self, start: str) -> bool:
        """Whether a row that starts so is a comment. Below a header, ``#word`` is a name."""
        start = start.lstrip()
        return start.startswith(COMMENT_MARKS) and not (self.header and start[1:2].isalpha())

    def note(self) -> list[str]:
        """Say which columns were not read."""
        used = (self.source, self.target, self.kind)
        others = [at for at in range(self.width) if at not in used]
        if not others:
            return []
        if not self.header:
            return ["Edges are the first two columns; the rest, such as weights, were ignored."]
        source, target, *ignored = (
            repr(self.header[at]) for at in (*used[:2], *others) if at is not None
        )
        return [f"Edges run from {source} to {target}; ignored: {', '.join(ignored)}."]


def named_ends(cells: list[str]) -> tuple[int, int] | None:
    """The positions of columns with names such as Source and Target."""
    keys = [name_key(cell) for cell in cells]
    if "source" in keys and "target" in keys:
        return keys.index("source"), keys.index("target")
    sources = [at for at, key in enumerate(keys) if _SOURCE.fullmatch(key)]
    targets = [at for at, key in enumerate(keys) if _TARGET.fullmatch(key)]
    if len(keys) > 2 and [keys[at] for at in sources + targets] == ["start", "end"]:
        return None  # Beside other columns, these are times.
    if sources and targets:
        return sources[0], targets[0]
    # Such as source_user and target_user: the names differ in that one word.
    words = [re.split(r"[\W_]+", cell.lower()) for cell in cells] if len(cells) < 100 else []
    for at, name in enumerate(words):
        other = [_END_WORDS.get(word, word) for word in name]
        if len(name) > 1 and other != name and other in words:
            return at, words.index(other)
    return None


def find_columns(text: Delimited) -> Columns:
    """Work out the layout from the first rows."""
    top = text.sample[0].cells
    below = [row.cells for row in text.sample[1:] if not row.cells[0].startswith(COMMENT_MARKS)]
    width = filled_width(top)
    if width < 2:
        raise text.file.error(
            f"expected an edge, as two nodes in a row, got {top[0][:40]!r}.", text.sample[0].number
        )
    ends = named_ends(top)
    if ends is None and not _is_header(top, [cells for cells in below if cells != top]):
        for row in text.sample[1:4]:
            if named_ends(row.cells) and not any(map(is_number, top)):
                raise text.file.error(
                    "the header is not the first row. Remove the rows above it.", row.number
                )
        return Columns([], max(width, filled_width(below[0]) if below and text.separator else 0))
    # pandas and R write row numbers in a first column that has no name.
    keys = [name_key(cell) for cell in top]
    shifted = width > 2 and (not top[0] or (_ABOUT_EDGE.fullmatch(keys[0]) and _is_pair(keys[1:3])))
    source, target = ends or ((1, 2) if shifted else (0, 1))
    kinds = (
        at
        for at in range(width)
        if below
        and [cell.lower() for cell in below[0][at : at + 1]] in (["directed"], ["undirected"])
    )
    return Columns(top[:width], width, source, target, next(kinds, None))


def _is_header(top: list[str], below: list[list[str]]) -> bool:
    if not top[0] and filled_width(top) > 2:
        return True
    if any(map(is_number, top[:2])):
        return False
    nodes = {cell for cells in below for cell in cells[:2]}
    if nodes & set(top[:2]):
        return False
    for at, name in enumerate(top):
        column = [cells[at] for cells in below if at < len(cells) and cells[at]]
        worded = not (is_missing(name) or is_number(name) or name.lower() == "inf")
        if worded and column and all(map(is_number, column)):
            return True
    # node1, node2 heads a list of names, but not a list that goes on with node3, node4.
    keys = [name_key(cell) for cell in top[:2]]
    if keys in _LETTER_PAIRS:
        return any(len(node) > 1 for node in nodes)
    return _is_pair(keys) and not any(name_key(node).startswith(keys[0][:-1]) for node in nodes)


def _is_pair(keys: list[str]) -> bool:
    """Whether two names go together, as u and v or node1 and node2 do."""
    first, second = keys
    numbered = first[:-1] == second[:-1] != "" and first[-1] + second[-1] in ("12", "ab", "01")
    return numbered or keys in _LETTER_PAIRS
