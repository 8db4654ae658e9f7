"""Networks to route on: their links, mean delays and paths."""

import itertools
import os
from collections.abc import Hashable
from typing import Any

import networkx as nx

from fbg_gym.errors import InputError, check_flag, check_int, check_real, unknown
from fbg_gym.graphs.readers import edge_table
from fbg_gym.io.delimited import read_cells
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import Column
from fbg_gym.limits import check_table_size
from fbg_gym.strings import call, parse_path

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
            rows = _read(network)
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
        too_many = InputError(
            f"More than {limit:,} paths lead from {source!r} to {target!r}. Keep those with the "
            "fewest links, as in n_paths=50."
        )
        wanted = limit + 1 if count is None else check_int("n_paths", count, 1)
        sure = min(wanted, self._fewest_paths(*ends))
        if count is None and sure > limit:
            raise too_many
        check_table_size("The table of paths by links", sure * len(self.links))
        paths = list(itertools.islice(nx.shortest_simple_paths(self._graph, *ends), wanted))
        if count is None and len(paths) > limit:
            raise too_many
        return paths

    def _fewest_paths(self, source: Hashable, target: Hashable) -> int:
        """A lower bound in linear time: the paths that only go forward in an order of the nodes."""
        counts = []
        for order in (
            [source, *(v for _, v in nx.bfs_edges(self._graph, source))],
            list(nx.dfs_postorder_nodes(self._graph, source))[::-1],
        ):
            ways = dict.fromkeys(order, 0) | {source: 1}
            for node in order:
                if node != target:
                    arrived = min(ways.pop(node), 2**62)
                    for after in filter(ways.__contains__, self._graph[node]):
                        ways[after] += arrived
            counts.append(ways[target])
        return max(counts)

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


def _read(path: Any) -> list[tuple[str, str, float | None]]:
    """An edge list. The delays are the column of that name, or else the only other one."""
    name, _, options = parse_path(path) if isinstance(path, str) else (path, [], {})
    return call(_read_links, "a file of links", [name], options)


def _read_links(
    path: Any,
    header: bool | None = None,
    source: Column | None = None,
    target: Column | None = None,
    ignore_case: bool | None = None,
) -> list[tuple[str, str, float | None]]:
    sheet, ends, questions = edge_table(read_cells(InputFile(path)), header, source, target)
    others = [at for at in range(sheet.width) if at not in ends]
    others = [at for at in others if sheet.keys[at] == "delay"] or others
    if len(others) > 1:
        questions.append("Several columns could hold the mean delays. Name one 'delay'.")
    if questions:
        raise InputError(f"{sheet.name} can be read in several ways. {' '.join(questions)}")
    links, names = sheet.names(ends, ignore_case)
    delays = sheet.numbers(others)[:, 0].tolist() if others else [None] * len(links)
    return [(names[u], names[v], delay) for (u, v), delay in zip(links, delays, strict=True)]
