"""Networks to route on: their links, mean delays and paths."""

import itertools
import os
from collections.abc import Hashable, Iterator
from typing import Any

import networkx as nx

from fbg_gym.errors import InputError, check_flag, check_int, check_real, unknown
from fbg_gym.graphs.readers._edge_columns import find_columns
from fbg_gym.io.delimited import Delimited, is_number, name_key
from fbg_gym.io.files import InputFile

Link = tuple[Hashable, Hashable]


class Network:
    """The links of a networkx graph, of a list of ``(u, v)`` or ``(u, v, delay)``, or of a file.

    Attributes:
        links: In the order given. An undirected link is one base arm, whichever way it is used.
        delays: Their mean delays, or None if none were given.
    """

    def __init__(self, network: Any, directed: bool | None) -> None:
        if isinstance(network, nx.Graph):
            rows = list(network.edges(data="delay"))
            directed = network.is_directed() if directed is None else directed
        elif isinstance(network, str | os.PathLike):
            rows = list(_read(network))
        else:
            rows = _listed(network)
        self._directed = directed is None or check_flag("directed", directed)
        self._graph = nx.DiGraph() if self._directed else nx.Graph()
        for number, (u, v, _) in enumerate(rows):
            if self._graph.has_edge(u, v):
                raise InputError(f"The network lists the link ({u!r}, {v!r}) twice; keep one.")
            self._graph.add_edge(u, v, number=number)
        self.links: list[Link] = [(u, v) for u, v, _ in rows]
        self.delays = None
        if any(delay is not None for *_, delay in rows):
            self.delays = [
                check_real(f"The mean delay of the link ({u!r}, {v!r})", delay, 0, 1)
                for u, v, delay in rows
            ]

    def name(self, nodes: Any) -> str:
        """A link or a path as text."""
        return (">" if self._directed else "-").join(map(str, nodes))

    def paths(self, source: Any, target: Any, count: int | None, limit: int) -> list[list[Any]]:
        """The ``count`` simple paths with the fewest links; by default all, up to ``limit``."""
        ends = self._node("source", source), self._node("target", target)
        if ends[0] == ends[1] or not nx.has_path(self._graph, *ends):
            raise InputError(
                f"No path of links leads from {source!r} to {target!r}. Choose other ends"
                + (", or pass directed=False." if self._directed else ".")
            )
        wanted = limit + 1 if count is None else check_int("n_paths", count, 1)
        paths = list(itertools.islice(nx.shortest_simple_paths(self._graph, *ends), wanted))
        if count is None and len(paths) > limit:
            raise InputError(
                f"More than {limit:,} paths lead from {source!r} to {target!r}. Keep those with "
                "the fewest links, as in n_paths=50."
            )
        return paths

    def numbers(self, path: list[Any]) -> list[int]:
        """The places in ``links`` of a path's links."""
        return [self._graph.edges[link]["number"] for link in itertools.pairwise(path)]

    def _node(self, role: str, given: Any) -> Hashable:
        if given is None:
            raise InputError(f"Routing on your own network needs {role}=, one of its nodes.")
        if given in self._graph:
            return given  # type: ignore[no-any-return]
        by_text: dict[str, Hashable] = {str(node): node for node in self._graph}
        if str(given) not in by_text:
            raise unknown(f"{role} node", given, list(by_text)[:1000])
        return by_text[str(given)]


def _listed(network: Any) -> list[Any]:
    rows = network.itertuples(index=False) if hasattr(network, "iloc") else network
    try:
        links = [tuple(row) for row in rows]
        hash(tuple(links))
    except TypeError:
        links = []
    if not links or any(len(link) not in (2, 3) for link in links):
        raise InputError(
            "network= must be a networkx graph, a file of links, or a list of (u, v) or "
            f"(u, v, mean delay); got {repr(network)[:60]}."
        )
    return [(*link, None)[:3] for link in links]


def _read(path: Any) -> Iterator[tuple[str, str, float | None]]:
    """An edge list. The delays are the column of that name, or else the only other one."""
    text = Delimited(InputFile(path))
    columns = find_columns(text)
    others = [at for at in range(columns.width) if at not in (columns.source, columns.target)]
    named = [at for at, name in enumerate(columns.header) if name_key(name) == "delay"]
    if len(named or others) > 1:
        raise text.file.error("several columns could hold the mean delays. Name one 'delay'.")
    for number, cells in text.rows(text.sample[0].number - (not columns.header)):
        if columns.is_comment(cells[0]):
            continue
        cells = [cell.strip() for cell in cells]
        used = [columns.source, columns.target, *(named or others)]
        if (
            len(cells) <= max(used)
            or not all(cells[at] for at in used)
            or any(cells[columns.width :])
        ):
            raise text.file.error(f"expected a link in {columns.width} cells, got {cells}.", number)
        u, v, *delay = (cells[at] for at in used)
        if delay and not is_number(delay[0]):
            raise text.file.error(f"the mean delay {delay[0]!r} is not a number.", number)
        yield u, v, float(delay[0].replace(",", ".")) if delay else None
