"""What the comments above a list of edges declare. Only exact forms count, never prose."""

import re
from typing import NamedTuple

_KONECT = re.compile(r"(?m)^%\s*(sym|asym|bip)\b")
_KONECT_COUNTS = re.compile(r"(?m)^%\s*(\d{1,99})[ \t]+(\d{1,99})[ \t]+(\d{1,99})$")
_NUMBER = r"(\d[\d,]{0,99})"
_NODES = re.compile(
    rf"(?im)\b(?:nodes|vertices)\s*[:=]\s*{_NUMBER}|^\W*{_NUMBER} (?:nodes|vertices)\b"
)
"""Such as "Nodes: 4", or "4 nodes" at the start of a line."""
_EDGES = re.compile(rf"(?im)\bedges\s*[:=]\s*{_NUMBER}|(?:es,|es and|^\W) {_NUMBER} edges\b")
_GRAPH = r"(?:graph|network|edge list|edges)"
_FLAG = re.compile(rf"(?:is.)?(un)?directed(?: {_GRAPH})?\W+(true|yes|1|false|no|0)\W*")
"""A whole comment such as "directed: false"."""
_STATEMENT = re.compile(
    rf"(?:(?:this is )?an? |(?:the |this )?{_GRAPH} (?:is|are) |(?:graph|type|direction) ?[:=] ?)?"
    r"(?:(?:(?:un)?weighted|simple),? )?(un)?directed"
    rf"(?: {_GRAPH}| (?:graph|network)(?::| of | with ).*)?(?:(?: ?[,.;(]| - ).*)?"
)
"""A whole comment such as "Directed graph: web.txt" or "Undirected, no self-loops"."""


class Declared(NamedTuple):
    """What comments declare.

    Attributes:
        directed: The direction, or None if they do not state it or contradict each other.
        mention_undirected: Whether they use that word at all.
        counts: The numbers of nodes and edges.
        konect: KONECT's ``"sym"``, ``"asym"`` or ``"bip"``. Its columns are the two ends, and then
            any weight and time.
    """

    directed: bool | None
    mention_undirected: bool
    counts: tuple[int, int] | None
    konect: str | None


def declared_in(comments: list[str]) -> Declared:
    """Read the comment lines, which still have their marks."""
    text = "\n".join(comments)
    found = _KONECT.search(text)
    konect = found[1] if found else None
    directed = konect == "asym" if konect else _direction(comments)
    return Declared(directed, "undirected" in text.lower(), _counts(text, konect), konect)


def _direction(comments: list[str]) -> bool | None:
    stated = set()
    for comment in comments:
        line = " ".join(comment.lstrip("#% \t").lower().split())
        if flag := _FLAG.fullmatch(line):
            stated.add((flag[1] is None) == (flag[2] in ("true", "yes", "1")))
        elif _STATEMENT.fullmatch(line):
            stated.update(not prefix for prefix in re.findall(r"\b(un)?directed\b", line))
    return stated.pop() if len(stated) == 1 else None


def _counts(text: str, konect: str | None) -> tuple[int, int] | None:
    if konect and (found := _KONECT_COUNTS.search(text)):
        n_edges, n_left, n_right = map(int, found.groups())
        return n_left + n_right if konect == "bip" else n_left, n_edges
    nodes = _NODES.search(text)
    edges = _EDGES.search(text)
    if not (nodes and edges):
        return None
    n_nodes, n_edges = (int((found[1] or found[2]).replace(",", "")) for found in (nodes, edges))
    return n_nodes, n_edges
