"""Files in other formats, and other tables, whose rows could pass for edges."""

import re

from fbg_gym.errors import InputError
from fbg_gym.graphs.readers._edge_columns import WEIGHT_NAME, named_ends
from fbg_gym.graphs.readers._listing import ASK_DIRECTION
from fbg_gym.io.cells import is_word, name_key
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import Sheet

_SUFFIX = re.compile(r"\.(xls|ods|np[yz]|dot|gv|sif|[gsd]6|tgf|lgl|gdf|parquet|pkl|ya?ml)")
_SIGNATURE = re.compile(
    r"(?i)(?:\s|(?:[%#]|//).*+)*+(dl\s+n\w*\s*=|dl\s*\n|nodedef>|leda\.graph|>>\w+6<<|\*node data"
    r"|\(tlp|(strict )?(di)?graph\b[^\n,;]*\s*\{|(graph|flowchart) (td|lr)\n"
    r"|[(\[](\w+|'[^']*'), ?(\w+|'[^']*')[,)\]]"
    r"|\{[^\s\"]+:|\w+\(\w+, ?\w+\)|\S+ \d+\n\S+ \{)"
    r"|(# \S+\n([a-z]\w* [\d.]+\n)+){2}"  # LGL
)
_NEIGHBOURS = re.compile(r"neighbou?rs|adjacent|adjacency|friends|children|targets|reveals")
_SYNTAX = re.compile(r"[^\s:]+:( .*)?|([^\s\[]+ )?\[[^\]]*|:?-{3,}:?|<--?")
"""A cell such as ``a:`` or ``[b``, the rule of a Markdown table, or an arrow that points back."""


def refuse_other_formats(file: InputFile, start: str) -> None:
    """Refuse a format that is not read, by its suffix or by the ``start`` of its text."""
    # TGF declares each node once, and below a lone # it lists edges between them.
    above, _, below = start.partition("\n#\n")
    nodes = [line.split()[0] for line in above.splitlines() if line]
    ends = {end for line in below.splitlines() for end in line.split()[:2]}
    tgf = len(ends) > 1 and ends <= {*nodes} and len({*nodes}) == len(nodes) and "#" not in nodes
    if tgf or _SUFFIX.fullmatch(file.suffix) or _SIGNATURE.match(start):
        raise file.error(
            "graphs are not read from this format. Save it as a CSV edge list or as GraphML, "
            "or load it yourself and pass the networkx graph or the array. If it is an edge list "
            "after all, set format=edgelist."
        )


def refuse_other_tables(sheet: Sheet) -> None:
    """Refuse rows that are as likely to be something else as to be edges."""
    rows = sheet.cells[:200].tolist()
    keys, fix = list(map(name_key, rows[0])), "If each row is an edge, set format=edgelist."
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
    labelled = named_ends(rows[0]) or any(map(WEIGHT_NAME.fullmatch, keys[2:] * is_word(keys[0])))
    if sheet.width > 2 and not labelled and _lists_neighbours(sheet):
        raise InputError(
            f"{sheet.name}: each node has one row, and all its cells could be nodes. If a row "
            f"lists a node's neighbours, remove any header and set format=adjlist. {fix} Unless "
            f"it is given or stated: {ASK_DIRECTION}"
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
