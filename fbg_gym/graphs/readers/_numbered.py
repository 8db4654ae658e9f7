"""Formats that declare their size and number their nodes from 1: DIMACS, PACE and METIS."""

from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fbg_gym.errors import InputError
from fbg_gym.graphs.readers._listing import Listing, as_edges, check_edge_count, check_header
from fbg_gym.io.delimited import SAMPLE_ROWS
from fbg_gym.io.files import InputFile

_DIRECTED_PROBLEMS = ("sp", "max", "min", "asn", "arc", "dfvs")
_NOT_GRAPHS = ("cnf", "wcnf", "sat", "hs", "htd")


def whole_numbers(words: list[str]) -> list[int] | None:
    """The words as counts, or None if one of them is something else."""
    plain = all(word.isascii() and word.isdigit() and len(word) < 100 for word in words)
    return [int(word) for word in words] if plain else None


def node(file: InputFile, line: int, word: str, n_arms: int) -> int:
    """The arm that a node number stands for."""
    if word.isdecimal() and len(word) < 19 and 1 <= (number := int(word)) <= n_arms:
        return number - 1
    raise file.error(f"{word[:40]!r} is not a node: by the header, they run 1 to {n_arms}.", line)


def read_dimacs(file: InputFile) -> Listing:
    """Read ``p <problem> n m``, then ``e u v`` (edge), ``a u v`` (arc) or PACE's bare ``u v``."""
    records = (
        (number, words)
        for number, line in file.lines(errors="replace")  # Old comments are not always UTF-8.
        if (words := line.split()) and words[0][0] not in "c#%"
    )
    number, words = next(records, (1, [""]))
    counts = whole_numbers(words[2:] if words[1:2] and words[1].isalpha() else words[1:])
    if words[0] != "p" or counts is None or len(counts) < 2:
        raise file.error("expected the DIMACS problem line, 'p edge <nodes> <edges>'.", number)
    problem = words[1].lower()
    if problem in _NOT_GRAPHS:
        raise file.error(f"'p {problem}' is a formula or a hypergraph, not a graph.", number)
    # A crossing-minimisation file gives the sizes of the two sides of a bipartite graph.
    two_sides = problem == "ocr" and len(counts) > 2
    n_arms, n_edges = (sum(counts[:2]), counts[2]) if two_sides else counts[:2]
    check_header(file, n_arms, n_edges)
    ends, one_way = array("q"), array("b")
    for number, words in records:
        kind = words.pop(0) if words[0].isalpha() else ""
        if kind in ("n", "v", "d", "x", "f") or (two_sides and counts[3:] and len(words) == 1):
            continue  # Weights, positions, colours or an ordering of the nodes.
        if kind not in ("", "e", "a") or len(words) < 2:
            found = " ".join([kind, *words]).strip()[:40]
            raise file.error(f"expected an edge such as 'e 1 2', got {found!r}.", number)
        ends.extend((node(file, number, words[0], n_arms), node(file, number, words[1], n_arms)))
        one_way.append(kind == "a" or (not kind and problem in _DIRECTED_PROBLEMS))
    notes = check_edge_count(file, n_edges, len(one_way))
    listing = Listing(n_arms, as_edges(ends), range(1, n_arms + 1), notes=notes)
    listing.set_directions(one_way)
    return listing


def read_steiner(file: InputFile) -> Listing:
    """Read the ``SECTION Graph`` of a SteinLib or PACE 2018 file; terminals are ignored."""
    counts = {"nodes": 0, "edges": 0, "arcs": 0}
    ends, one_way, inside = array("q"), array("b"), False
    for number, line in file.lines(errors="replace"):
        key, *words = line.lower().split() or [""]
        if key in ("section", "end"):
            inside = words == ["graph"]
        elif inside and key in counts and (count := whole_numbers(words)):
            counts[key] = count[0]
            check_header(file, counts["nodes"], counts["edges"] + counts["arcs"])
        elif inside and key in ("e", "a") and len(words) > 1:
            ends.extend(node(file, number, word, counts["nodes"]) for word in words[:2])
            one_way.append(key == "a")
        elif inside and key:
            raise file.error(f"expected an edge such as 'E 1 2 5', got {line[:40]!r}.", number)
    n_arms = counts["nodes"]
    check_header(file, n_arms, 0)
    notes = check_edge_count(file, counts["edges"] + counts["arcs"], len(one_way))
    listing = Listing(n_arms, as_edges(ends), range(1, n_arms + 1), notes=notes)
    listing.set_directions(one_way)
    return listing


def read_metis(file: InputFile) -> Listing:
    """Read ``n m [weights]``, then one line per node with its neighbours; blank lines count.

    METIS lists an undirected edge at both ends and counts it once. PACE 2022 has the same layout
    for directed graphs and counts every entry, so the count tells the two apart.
    """
    records = _metis_records(file)
    number, words = next((record for record in records if record[1]), (1, []))
    counts = whole_numbers(words)
    if counts is None or not 2 <= len(counts) <= 4 or not _is_weight_code(counts[2:3]):
        raise file.error("expected the METIS header, '<nodes> <edges> [weights]'.", number)
    n_arms, n_edges, code, n_weights = counts + [0, 1][len(counts) - 2 :]
    check_header(file, n_arms, n_edges)
    first, step = code // 100 + code // 10 % 10 * n_weights, 1 + code % 10
    targets, degrees = array("q"), array("q")
    for number, words in records:
        if len(degrees) < n_arms:
            neighbours = words[first::step]
            targets.extend(node(file, number, word, n_arms) for word in neighbours)
            degrees.append(len(neighbours))
        elif words:
            raise file.error(f"the header declares {n_arms:,} nodes, but more follow.", number)
    if len(targets) not in (n_edges, 2 * n_edges):
        raise file.error(
            f"its METIS header declares {n_edges:,} edges, and the file lists {len(targets):,} "
            "neighbours. It may be cut short; if it is whole, correct the header."
        )
    edges = np.column_stack([np.repeat(np.arange(len(degrees)), degrees), np.asarray(targets)])
    directed = len(targets) == n_edges > 0
    if not directed and not np.array_equal(*np.sort(edges, axis=0).T):
        raise file.error("by its METIS header it is undirected, but some edges lack a reverse.")
    notes = ["Weights were ignored."] if code else []
    return Listing(n_arms, edges, range(1, n_arms + 1), directed, notes=notes)


def try_metis(file: InputFile, header: list[str]) -> Listing | None:
    """Read the file as METIS if it bears out that reading of its first line.

    Nothing else marks the format: its header looks like an edge. If the lines below cannot be
    edges either, the METIS error is the useful one.
    """
    counts = whole_numbers(header)
    if counts is None or not 2 <= len(counts) <= 4 or not _is_weight_code(counts[2:3]):
        return None
    body = [words for _, words in islice(_metis_records(file), SAMPLE_ROWS)]
    body = body[body.index(header) + 1 :] if header in body else body
    if any(whole_numbers(words) is None for words in body):
        return None
    widths = {len(words) for words in body if words}
    ragged = len(widths) > 2 or (1 in widths and 3 not in widths and len(counts) == 3)
    if len(widths) == 1 and not ragged and abs(file.n_lines - counts[0]) > SAMPLE_ROWS:
        return None  # Spares a long edge list a slow and futile pass.
    try:
        listing = read_metis(file)
    except InputError:
        if ragged:
            raise
        return None
    if widths <= {len(header)} and (
        listing.directed or len(body) < min(counts[0], SAMPLE_ROWS - 1)
    ):
        return None  # Every line is as good an edge as the first.
    if widths == {2} and len(header) == 2 and np.any(listing.edges[:, 0] == listing.edges[:, 1]):
        return None
    listing.notes.append(
        f"Read as METIS adjacency lists: '{' '.join(header)}' counts the nodes and edges, and "
        "each further line lists what one node reveals."
    )
    return listing


def _metis_records(file: InputFile) -> Iterator[tuple[int, list[str]]]:
    return ((number, line.split()) for number, line in file.lines() if not line.startswith("%"))


def _is_weight_code(code: list[int]) -> bool:
    return set(code) <= {0, 1, 10, 11, 100, 101, 110, 111}
