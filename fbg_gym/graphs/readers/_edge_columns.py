"""Which columns of an edge list hold the two ends, and whether its first row is a header."""

import re
from itertools import combinations, pairwise

from fbg_gym.errors import AmbiguousInput, InputError, check_flag
from fbg_gym.graphs.readers._listing import ASK_DIRECTION
from fbg_gym.io.cells import DATE, TIME_NAME, counts, is_missing, is_number, is_word, name_key
from fbg_gym.io.sheet import Column, Sheet

WEIGHT_NAME = re.compile(r"(edge)?weights?|w|value|strength|prob|probability|p|count|freq")
ROW_LABEL = re.compile(rf"(edge|row)?(id|index|no|nr|number)|edge|row|{TIME_NAME.pattern}")
_ABOUT_EDGE = re.compile(
    rf"{WEIGHT_NAME.pattern}|{TIME_NAME.pattern}|type|kind|relation|directed|edge(id)?|index|row"
)
_NOUN = r"(node|vertex)?(id|name|label)?"
_SOURCE = re.compile(rf"(source|src|from|origin|sender|start|ego){_NOUN}")
_TARGET = re.compile(rf"(target|tgt|dst|dest|destination|to|receiver|recipient|end|alter){_NOUN}")
_END_WORDS = {"source": "target", "src": "dst", "from": "to"}
_ROLE = re.compile(
    r"(parent|child|children|user|person|friend|follower|followee|following|manager|employee|boss"
    r"|caller|callee|word|next|node|vertex|neighbou?r|arm|action|reveal|item|name|head|tail|left"
    r"|right|first|second|input|output|cause|effect|teacher|student|winner|loser|buyer|seller"
    r"|source|target|subject|object|package|dependency|category|subcategory|author|actor)s?"
)
"""Words that head columns of nodes, and that can be nodes too."""
_CYTOSCAPE = re.compile(r"(.+?) \([^()]+\) (.+)")


def named_ends(cells: list[str]) -> tuple[int, int] | None:
    """The positions of columns with names such as Source and Target."""
    keys = [name_key(cell) for cell in cells[:100]]
    if "source" in keys and "target" in keys:
        return keys.index("source"), keys.index("target")
    sources = [at for at, key in enumerate(keys) if _SOURCE.fullmatch(key)]
    targets = [at for at, key in enumerate(keys) if _TARGET.fullmatch(key)]
    if len(keys) > 2 and [keys[at] for at in sources + targets] == ["start", "end"]:
        return None  # Beside other columns, these are times.
    if sources and targets:
        return sources[0], targets[0]
    # Such as source_user and target_user: the names differ in that one word.
    words = [re.split(r"[\W_]+", cell.lower()) for cell in cells[:100]]
    for at, name in enumerate(words):
        other = [_END_WORDS.get(word, word) for word in name]
        if len(name) > 1 and other != name and other in words:
            return at, words.index(other)
    return None


def edge_table(
    sheet: Sheet, header: bool | None, source: Column | None, target: Column | None
) -> tuple[Sheet, list[int], list[str]]:
    """The rows that are edges, the positions of their ends, and any question about the header."""
    top = sheet.cells[0].tolist()
    questions = []
    if (source is None) != (target is None):
        raise InputError("Give both source= and target=, the columns of an edge's two ends.")
    if sheet.width < 2:
        raise sheet.error(0, 0, f"holds {top[0][:40]!r}; expected an edge, as two nodes in a row.")
    if header is None:
        by_name = isinstance(source, str) and name_key(source) in map(name_key, top)
        header = by_name or _is_header(sheet)
    if header is None:
        questions.append(
            f"Its first row ({', '.join(top)[:60]!r}) may name the columns or be an edge. Set "
            "header=true or header=false."
        )
    if header is None or check_flag("header", header):
        sheet = sheet.headed(top)
        name_missing = not top[-1] and all(sheet.cells[:, -1])
        if name_missing and len(sheet.rows) > 5 and counts(sheet.texts(0)):
            sheet = sheet.headed(["", *top[:-1]], 0)  # R writes no name above its row numbers.
    elif named_ends(sheet.commented_header()):
        sheet = sheet.headed(sheet.commented_header(), 0)
    if source is not None and target is not None:
        ends = sheet.find("source", source), sheet.find("target", target)
        if ends[0] == ends[1]:
            raise InputError("source= and target= name the same column; give the two ends.")
    elif found := named_ends(sheet.header) or _from_cytoscape(sheet) or _likely_ends(sheet):
        ends = found
    else:
        columns = ", ".join(sheet.header or top)[:80]
        raise AmbiguousInput(
            f"{sheet.name}: cannot tell the two nodes among the columns ({columns!r}). Set source= "
            "and target=, by name or by number from 1; if each row lists a node's neighbours, set "
            f"format=adjlist. {' '.join(questions)} Unless it is given or stated: {ASK_DIRECTION}",
            ["source", "target", "format"],
        )
    return sheet, list(ends), questions


def _is_header(sheet: Sheet) -> bool | None:
    """Whether the first row names the columns, or None if it may as well be an edge."""
    top, *below = sheet.cells[:200].tolist()
    if named_ends(top) or (top[0] in ("", "level_0") and sheet.width > 2):
        return True
    for row, cells in enumerate(below[:3], 1):
        if named_ends(cells) and cells != top and not any(map(is_number, top)):
            fix = f"Set skip={sheet.rows[row] - 1} to pass over the rows above it."
            raise sheet.error(row, 0, f"starts the header. {fix}")
    below = [cells for cells in below if cells != top]
    if top == list(map(str, range(len(top)))) and len(below) > 1:  # pandas numbers the columns.
        return all(is_word(cell) for cells in below for cell in cells[:2])
    if not below or any(is_number(cell) or DATE.fullmatch(cell) for cell in top):
        return False
    rest = sheet.headed(top).cells[:, :4]
    recurs = not set(filter(None, top[:4])).isdisjoint(rest.flat)
    for at, name in enumerate(top):
        column = [cells[at] for cells in below if not is_missing(cells[at])]
        plain = column and all(is_number(cell) or DATE.fullmatch(cell) for cell in column)
        if plain and not is_missing(name) and (at > 1 or not recurs):
            return True
    keys = [name_key(cell) for cell in top]
    if recurs:  # The row is an edge, unless it has the words or the capitals of a header.
        cases = {(name.islower(), name.isupper()) for name in rest[:200, :2].flat}
        unlike = len(cases) == 1 and any((n.islower(), n.isupper()) not in cases for n in top[:2])
        roles = any(map(_ROLE.fullmatch, keys[:2]))
        return None if roles or (unlike and len(below) > 2) else False
    # node1, node2 heads a list of names, but not a list that goes on with node3, node4.
    nodes = {name_key(cell) for cells in below for cell in cells[:2]}
    stems = {re.sub(r"\d+$", "#", key) for key in nodes}
    if all(re.sub(r"\d+$", "#", key) in stems for key in keys[:2]):
        return False
    paired = _pair(keys) and any(len(name) > 1 for name in (*nodes, keys[0]))
    return True if paired or any(map(_ABOUT_EDGE.fullmatch, keys[2:])) else None


def _pair(keys: list[str]) -> tuple[int, int] | None:
    """Neighbouring columns whose names go together, as u and v or node1 and node2 do."""
    for at, (first, second) in enumerate(pairwise(keys[:12])):
        numbered = first[:-1] == second[:-1] != "" and first[-1] + second[-1] in ("12", "ab", "01")
        if numbered or (first, second) in (("u", "v"), ("i", "j")):
            return at, at + 1
    return None


def _likely_ends(sheet: Sheet) -> tuple[int, int] | None:
    """The two columns that can hold nodes. Among more, the ends are those that share nodes."""
    if sheet.width == 2:
        return 0, 1
    if pair := _pair(sheet.keys):
        return pair
    free = {}  # The distinct cells of each column that is not known to hold something else.
    for at in range(min(sheet.width, 12)):
        cells = set(sheet.texts(at, 5000)) - {""}
        about = _ABOUT_EDGE.fullmatch(sheet.keys[at]) or (sheet.header and not sheet.header[at])
        amounts = at > 1 and any(is_number(cell) and not cell.isdigit() for cell in cells)
        if cells and not about and not amounts and not all(map(DATE.fullmatch, cells)):
            free[at] = cells
    words = {at: cells for at, cells in free.items() if any(map(is_word, cells))}
    nodes = words if len(words) > 1 else free
    shared = {(a, b): len(nodes[a] & nodes[b]) for a, b in combinations(nodes, 2)}
    if not shared:
        return None
    first = next(iter(shared))
    linked = [pair for pair in shared if shared[pair]]
    if len(shared) == 1 and list(first) == list(free)[:2]:
        return first
    if nodes is words or linked == [first]:
        return linked[0] if len(linked) == 1 else None
    if not sheet.header:  # Weights follow the ends by custom, but a time or an index may lead.
        alike = {(a, b): count / len(nodes[a] | nodes[b]) for (a, b), count in shared.items()}
        rival = any(shared[pair] > 4 and alike[pair] > 1.25 * alike[first] for pair in linked)
        return first if not rival and (shared[first] or shared.get((1, 2), 0) < 2) else None
    counter = ROW_LABEL.fullmatch(sheet.keys[first[0]]) or counts(sheet.texts(first[0]))
    return first if shared[first] == max(shared.values()) and not counter else None


def _from_cytoscape(sheet: Sheet) -> tuple[int, int] | None:
    """Split the name "a (pp) b", in which Cytoscape's edge table keeps both ends, in place."""
    if not {"name", "interaction"} <= set(sheet.keys):
        return None
    ends = sheet.keys.index("name"), sheet.keys.index("interaction")
    matches = [_CYTOSCAPE.fullmatch(cell) for cell in sheet.texts(ends[0], None)]
    if not all(matches):
        return None
    sheet.cells[:, ends] = [match.groups() for match in matches if match]
    return ends
