"""Files in other formats, and other tables, whose rows could pass for edges."""

import re

from fbg_gym.errors import AmbiguousInput, InputError
from fbg_gym.graphs.readers._edge_columns import WEIGHT_NAME, named_ends
from fbg_gym.graphs.readers._listing import ASK_DIRECTION
from fbg_gym.io.cells import is_word, name_key
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import Sheet

_FORMAT_BY_SUFFIX = {
    **{suffix: suffix[1:].upper() for suffix in (".dot", ".sif", ".tgf", ".lgl", ".gdf", ".yaml")},
    **dict.fromkeys((".g6", ".s6", ".d6"), "graph6"),
    **{suffix: suffix for suffix in (".xls", ".ods", ".npy", ".arff", ".pkl")},
    ".gv": "DOT",
    ".yml": "YAML",
}
_COMMENTS = r"(?i)(?:\s|(?:[%#]|//).*+|/\*(?s:.*?)\*/)*+"
_FORMAT_BY_START = {
    "DOT": _COMMENTS + r"(strict )?(di)?graph\b[^\n,;]*\s*\{",
    "UCINET's DL": _COMMENTS + r"dl(\s+n\w*\s*=|\s*\n)",
    "GDF": _COMMENTS + "nodedef>",
    "LEDA": _COMMENTS + r"leda\.graph",
    "graph6": _COMMENTS + r">>\w+6<<",
    "VNA": _COMMENTS + r"\*node data",
    "Tulip": _COMMENTS + r"\(tlp",
    "Mermaid": _COMMENTS + r"(graph|flowchart) (td|lr)\n",
    "Python's tuples or dicts": _COMMENTS
    + r"([(\[](\w+|'[^']*'), ?(\w+|'[^']*')[,)\]]|\{[^\s\"]+:)",
    "Prolog's facts": _COMMENTS + r"\w+\(\w+, ?\w+\)",
    "multiline adjacency lists": _COMMENTS + r"\S+ \d+\n\S+ \{",
    "libsvm": _COMMENTS + r"[-+\d.]+( \d+:[-+\d.e]+){2}",
    "LGL": r"(?i)(# \S+\n([a-z]\w* [\d.]+\n)+){2}",
}
_NEIGHBOURS = re.compile(r"neighbou?rs|adjacent|adjacency|friends|children|targets|reveals")
_SYNTAX = re.compile(r"[^\s:]+:( .*)?|([^\s\[]+ )?\[[^\]]*|:?-{3,}:?|<--?")
"""A cell such as ``a:`` or ``[b``, the rule of a Markdown table, or an arrow that points back."""


def refuse_other_formats(file: InputFile, start: str) -> None:
    """Refuse a format that is not read, by its suffix or by the ``start`` of its text."""
    matching = (name for name, pattern in _FORMAT_BY_START.items() if re.match(pattern, start))
    name = _FORMAT_BY_SUFFIX.get(file.suffix) or next(matching, "TGF" if _is_tgf(start) else None)
    if name is not None:
        raise file.error(
            f"graphs are not read from this format, {name}. Save it as a CSV edge list or as "
            "GraphML, or load it yourself and pass the networkx graph or the array. If it is an "
            "edge list after all, set format=edgelist."
        )


def _is_tgf(start: str) -> bool:
    """TGF declares each node once, and below a lone # it lists edges between them."""
    above, _, below = start.partition("\n#\n")
    nodes = [line.split()[0] for line in above.splitlines() if line]
    ends = {end for line in below.splitlines() for end in line.split()[:2]}
    declared = set(nodes)
    return len(ends) > 1 and ends <= declared and len(declared) == len(nodes) and "#" not in nodes


def refuse_other_tables(sheet: Sheet) -> None:
    """Refuse rows that are as likely to be something else as to be edges."""
    rows = sheet.cells[:200].tolist()
    keys = list(map(name_key, rows[0]))
    fix = "If each row is an edge, set format=edgelist."
    if keys[:2] in (["id", "label"], ["id", "name"]) and not named_ends(rows[0]):
        raise InputError(f"{sheet.name} looks like a table of nodes; give that of edges. {fix}")
    if keys[1:] == ["weight"]:
        raise InputError(f"{sheet.name} has one column of nodes, and an edge needs two. {fix}")
    for row, cells in enumerate(rows[:3]):
        for at, cell in enumerate(cells[:2]):
            if _SYNTAX.fullmatch(cell) and (not named_ends(rows[0]) or "---" in cell):
                lists = "If each line reads 'node: neighbours', set format=adjlist."
                raise sheet.error(row, at, f"holds {cell!r}, which is no plain name. {lists} {fix}")
    if sheet.width == 2 and _NEIGHBOURS.fullmatch(keys[1]):
        singles = {cells[0] for cells in rows}
        for row, (_, cell) in enumerate(rows):
            if len(parts := re.split(r"[,;| ]+", cell)) > 1 and singles.intersection(parts):
                raise sheet.error(row, 1, f"lists several nodes; give each edge a row. {fix}")
    names_weight = is_word(keys[0]) and any(map(WEIGHT_NAME.fullmatch, keys[2:]))
    if sheet.width > 2 and not (named_ends(rows[0]) or names_weight) and _lists_neighbours(sheet):
        raise AmbiguousInput(
            f"{sheet.name}: each node has one row, and all its cells could be nodes. If a row "
            f"lists a node's neighbours, remove any header and set format=adjlist. {fix} Unless "
            f"it is given or stated: {ASK_DIRECTION}",
            ["format"],
        )


def _lists_neighbours(sheet: Sheet) -> bool:
    """Whether each node has one row, of distinct nodes that have rows too or that form a tree."""
    firsts = set(sheet.texts(0, None))
    if not len(firsts) == len(sheet.rows) > 2:
        return False
    rows = [[cell for cell in row if cell] for row in sheet.cells[1:].tolist()]
    if any(len({*row}) < len(row) for row in rows) or max(map(len, rows)) < 3:
        return False
    listed = [cell for row in rows for cell in row[1:]]
    nodes = {*listed, *firsts, *sheet.cells[0]}
    counted = any(nodes == {*map(str, range(first, first + len(nodes)))} for first in (0, 1))
    return firsts.issuperset(listed) or (counted and len({*listed}) == len(listed))
