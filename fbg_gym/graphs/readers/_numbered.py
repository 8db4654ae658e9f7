"""Formats that declare their size and number their nodes from 1: DIMACS, STP, METIS and Pajek."""

import re
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from fbg_gym.arrays import Ints
from fbg_gym.graphs.readers._listing import Listing, check_header
from fbg_gym.io.cells import clean_name
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import as_labels

_EDGE = r"[ \t]*+([ea]?)[ \t]*+(\d++)[ \t]++(\d++)(?!\S)"
_METIS_HEADER = re.compile(r"\s*(\d{1,99})\s+(\d{1,99})(?:\s+([01]{1,3})(?:\s+(\d{1,9}))?)?\s*")


def _arms(file: InputFile, numbers: Iterable[str], n_arms: int) -> Ints:
    """The arms that node numbers stand for."""
    words = list(numbers)
    arm_of = {
        word: int(word) - 1 if word.isdecimal() and len(word) < 19 else -1 for word in {*words}
    }
    stray = min((word for word, arm in arm_of.items() if not 0 <= arm < n_arms), default=None)
    if stray is not None:
        raise file.error(f"{stray[:40]!r} is not a node: by the header, they run 1 to {n_arms}.")
    return np.fromiter(map(arm_of.__getitem__, words), np.int64)


def _edge_lines(
    file: InputFile, text: str, n_arms: int, n_edges: int, others: str, bare_arcs: bool = False
) -> Listing:
    """Read ``e u v`` (edge), ``a u v`` (arc) and bare ``u v``, among lines that match ``others``.

    What follows the ends is a length or a cost, so a 0 there is still an edge.
    """
    check_header(file.name, n_arms, n_edges)
    if stray := re.search(rf"(?m)^(?!{_EDGE}|[ \t]*+(?:{others}|$)).*", text):
        raise file.error(f"expected an edge such as 'e 1 2', got {stray[0][:40]!r}.")
    words = list(chain.from_iterable(map(re.Match.groups, re.finditer(f"(?m)^{_EDGE}", text))))
    kinds = np.array(words[::3], "U1")
    del words[::3]
    one_way = (kinds == "a") | ((kinds == "") & bare_arcs)
    doubled = n_edges == 2 * len(kinds) and (kinds == "e").all()  # As some colouring files count.
    notes = check_header(file.name, n_arms, n_edges // 2 if doubled else n_edges, len(kinds))
    if doubled and n_edges:
        notes.append("The header was taken to count each edge twice.")
    edges = _arms(file, words, n_arms).reshape(-1, 2)
    return Listing(range(1, n_arms + 1), edges, directed=one_way, notes=notes)


def read_dimacs(file: InputFile) -> Listing:
    """Read ``p <problem> n m`` and then the edges, as DIMACS and PACE write them."""
    text = "".join(file.lines("replace")).lower()  # Old comments are not always UTF-8.
    found = re.search(r"(?m)^[ \t]*p[ \t]+([a-z]*)((?:[ \t]*\b\d{1,99}){2,})", text)
    if not found:
        raise file.error("expected the DIMACS problem line, 'p edge <nodes> <edges>'.")
    problem = found[1]
    counts = list(map(int, found[2].split()))
    if problem in ("cnf", "wcnf", "sat", "hs", "htd"):
        raise file.error(f"'p {problem}' is a formula or a hypergraph, not a graph.")
    others = r"[c#%]|[pnvdxf]\s"  # Comments, and the nodes' weights, positions or colours.
    if problem == "ocr" and len(counts) > 2:  # The sizes of two sides, and then an ordering.
        counts, others = [sum(counts[:2]), counts[2]], rf"{others}|\d+\s*$"
    bare_arcs = problem in ("sp", "max", "min", "asn", "arc", "dfvs")
    return _edge_lines(file, text, counts[0], counts[1], others, bare_arcs)


def read_steiner(file: InputFile) -> Listing:
    """Read the ``SECTION Graph`` of a SteinLib or PACE 2018 file; terminals are ignored."""
    text = "".join(file.lines("replace")).lower().partition("section graph")[2].partition("end")[0]
    n_arms, n_edges = (
        sum(map(int, re.findall(rf"\b(?:{word})\s+(\d{{1,99}})", text)))
        for word in ("nodes", "edges|arcs")
    )
    return _edge_lines(file, text, n_arms, n_edges, "nodes|edges|arcs")


def read_metis(file: InputFile) -> Listing:
    """Read ``n m [weights]``, then one line per node with its neighbours; blank lines count.

    METIS lists an undirected edge at both ends and counts it once. PACE 2022 has the same layout
    for directed graphs and counts every entry, so the count tells the two apart.
    """
    if not (found := _metis_rows(file)):
        raise file.error("expected the METIS header, '<nodes> <edges> [weights]'.")
    n_arms, n_edges, rows = found
    check_header(file.name, n_arms, n_edges)
    targets = _arms(file, chain.from_iterable(rows), n_arms)
    if len(targets) not in (n_edges, 2 * n_edges) or any(rows[n_arms:]):
        raise file.error(
            f"its METIS header declares {n_arms:,} nodes and {n_edges:,} edges, and the file lists "
            f"{len(targets):,} neighbours in {len(rows):,} lines. It may be cut short; if it is no "
            "METIS file, set format=adjlist or format=edgelist."
        )
    edges = np.column_stack([np.repeat(np.arange(len(rows)), list(map(len, rows))), targets])
    directed = len(targets) == n_edges > 0
    if not directed and not np.array_equal(*np.sort(edges, axis=0).T):
        raise file.error("by its METIS header it is undirected, but some edges lack a reverse.")
    notes = ["Read as METIS: each line below the counts lists what one node reveals."]
    return Listing(range(1, n_arms + 1), edges, directed=directed, notes=notes)


def looks_like_metis(file: InputFile) -> bool:
    """Nothing marks the format, whose header looks like an edge, so the rest must bear it out."""
    lines = (line.split() for line in file.lines() if not line.startswith("%"))
    top, *body = list(islice(filter(None, lines), 200)) or [[]]
    if not _METIS_HEADER.fullmatch(" ".join(top)) or not "".join(chain(*body)).isdecimal():
        return False
    widths = set(map(len, body))
    if len(widths) > 2 or (1 in widths and 3 not in widths and len(top) == 3):
        return True  # These are no edges, so a METIS error is the useful one.
    if file.n_lines > 2 * int(top[0]) + 200 or not (found := _metis_rows(file)):
        return False
    n_arms, n_edges, rows = found
    pairs = [(u, int(v)) for u, row in enumerate(rows, 1) for v in row if v.isdecimal()]
    if any(rows[n_arms:]) or not all(0 < v <= n_arms and u != v for u, v in pairs):
        return False
    if len(pairs) == 2 * n_edges:
        return {*pairs} == {(v, u) for u, v in pairs}
    return len(pairs) == n_edges and widths != {len(top)} and (len(top) == 3 or 1 in widths)


def _metis_rows(file: InputFile) -> tuple[int, int, list[list[str]]] | None:
    lines = (line for line in file.lines() if not line.startswith("%"))
    if not (header := _METIS_HEADER.fullmatch(next(filter(str.strip, lines), ""))):
        return None
    code = int(header[3] or 0)  # Its digits: whether there are sizes, node and edge weights.
    n_weights = int(header[4] or 1)
    neighbours = slice(code // 100 + code // 10 % 10 * n_weights, None, 1 + code % 10)
    return int(header[1]), int(header[2]), [line.split()[neighbours] for line in lines]


def read_pajek(file: InputFile) -> Listing:
    """Read ``*Vertices``, and then arcs and edges as pairs, as lists or as a matrix."""
    n_arms = 0
    section = ""
    row = 0  # Of a matrix.
    one_mode = True
    names: dict[str, str] = {}
    found: list[tuple[str, str, float, bool]] = []
    with file.parsing("Pajek"):
        for line in file.lines():
            words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
            if not words or line.lstrip().startswith(("%", "#")):
                continue
            if words[0].startswith("*"):
                # The *Vertices of a *Partition or a *Vector go on with that section.
                after_values = section in ("partition", "vector", "permutation", "cluster")
                section, row = words[0][1:].lower(), 0
                if section == "vertices" and after_values:
                    section = "vector"
                elif section == "vertices" and n_arms:
                    raise file.error("it holds several networks; keep one per file.")
                elif section == "vertices":
                    check_header(file.name, n_arms := int(words[1]))
                    one_mode = not "".join(words[2:3]).isdigit()
            elif section == "vertices":
                names[words[0]] = clean_name(words[min(1, len(words) - 1)])
            elif section in ("arcs", "edges"):
                weight = float(words[2]) if re.match(r"[-.\d]", "".join(words[2:3])) else 1.0
                found.append((words[0], words[1], weight, section == "arcs"))
            elif section in ("arcslist", "edgeslist"):
                found += [(words[0], v, 1.0, section == "arcslist") for v in words[1:]]
            elif section == "matrix":
                if len(words) != n_arms or not one_mode:
                    raise file.error(f"each row of its *Matrix needs {n_arms} cells.")
                cells = enumerate(map(float, words), 1)
                row += 1
                found += [(str(row), str(v), weight, True) for v, weight in cells if weight]
    check_header(file.name, n_arms)
    if section == "vertices" and 0 < len(names) < n_arms:
        raise file.error(f"it ends after {len(names)} of {n_arms} vertices. It may be cut short.")
    if section == "matrix" and row < n_arms:
        raise file.error(f"its *Matrix has {row} of {n_arms} rows. It may be cut short.")
    edges = _arms(file, (end for edge in found for end in edge[:2]), n_arms).reshape(-1, 2)
    spelled = [names.get(str(node), str(node)) for node in range(1, n_arms + 1)] if names else []
    labels = as_labels(spelled) if len({*spelled}) == n_arms else range(1, n_arms + 1)
    return Listing(labels, edges, np.array([e[2] for e in found]), [e[3] for e in found])
