"""Formats that list nodes and then edges: GML, GraphML, GEXF, node-link JSON, adjacency lists."""

import json
import re
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fbg_gym.graphs.readers._edge_lists import stated_direction
from fbg_gym.graphs.readers._listing import Listing, check_header
from fbg_gym.io.cells import clean_name
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import as_labels

# Some writers escape a quote. At the end of a line or a block, it is a path's last backslash.
_GML_PART = re.compile(
    r'"(?:[^"\\]++|\\"(?![ \t]*[\n\]])|\\)*+"|#.*|\b(?i:graph\s*\[|directed\b|multigraph\b)'
    r"|(?<![\w.])\d+(?=[eE][-+]?\d)"
)
_Edge = tuple[Any, Any, Any, bool | None]
"""Two node ids, a weight or None, and whether the edge is one-way, if that is stated."""


def read_gml(file: InputFile) -> Listing:
    """Read GML. Without a ``directed`` key the graph is undirected, as the format has it."""
    import networkx as nx

    def respelled(match: re.Match[str]) -> str:
        """Have networkx keep every edge as it is listed, and leave its direction to us."""
        part = match[0]
        if part[0] == '"':
            return '"{}"'.format(" ".join(part[1:-1].replace('\\"', "&quot;").split()))
        if part[-1] == "[" and part[0] != "#":
            return "graph [ directed 1 multigraph 1 "
        return "" if part[0] == "#" else f"{part}.0" if part.isdigit() else f"stated{part.lower()}"

    with file.parsing("GML"):
        graph = nx.parse_gml(_GML_PART.sub(respelled, "".join(file.lines())), label=None)
        default = graph.graph.get("stateddirected", 0)
        nodes = [(node, own.get("label", own.get("name"))) for node, own in graph.nodes(data=True)]
        edges = (
            (
                u,
                v,
                own.get("weight", own.get("value")),
                _is_true(own.get("stateddirected", default)),
            )
            for u, v, own in graph.edges(data=True)
        )
        return _joined(file, nodes, edges)


def read_xml(file: InputFile) -> Listing:
    """Read GraphML or GEXF. Nested graphs are flattened.

    networkx refuses both if they mix directions, or for faults in attributes of no use here.
    """
    with file.binary() as stream, file.parsing("XML"):
        if b"<!ENTITY" in (data := stream.read()):
            raise file.error("it defines an XML entity, which could expand without bound.")
        root = ElementTree.fromstring(data)
        if (kind := root.tag.rpartition("}")[2]) not in ("graphml", "gexf"):
            raise file.error(f"it is XML of the kind <{kind}>. Export it as GraphML or GEXF.")
        if len(root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
            raise file.error("it must hold one graph, and no hyperedges.")
        keys = {key.get("id"): key.get("attr.name", "").lower() for key in root.findall("{*}key")}

        def value(item: ElementTree.Element, name: str) -> str | None:
            own = (d.text for d in item.findall("{*}data") if keys.get(d.get("key")) == name)
            return item.get(name) or next(own, None)

        nodes = [
            (
                node.attrib["id"],
                value(node, "label")
                or value(node, "name")
                or node.findtext("{*}data//{*}NodeLabel"),  # yEd's.
            )
            for node in root.iterfind(".//{*}node")
        ]
        edges: list[_Edge] = []
        for graph in root.iterfind(".//{*}graph"):
            default = (
                graph.get("defaultedgetype", "no") if kind == "gexf" else graph.get("edgedefault")
            )
            for edge in graph.iterfind(".//{*}edge" if kind == "gexf" else "{*}edge"):
                stated = edge.get("type" if kind == "gexf" else "directed", default)
                ends = edge.attrib["source"], edge.attrib["target"]
                edges.append((*ends, value(edge, "weight"), _is_true(stated)))
        return _joined(file, nodes, edges)


def read_node_link(file: InputFile) -> Listing:
    """Read JSON as networkx and d3 write it. Where nodes have no id, links give their positions."""
    with file.parsing("JSON"):
        data = json.loads("".join(file.lines()))
        if not isinstance(data, dict) or "nodes" not in data or not {"links", "edges"} & {*data}:
            raise file.error("expected node-link JSON, with the keys 'nodes' and 'links'.")
        links = data["links" if "links" in data else "edges"]
        nodes = [(n.get("id"), n.get("label", n.get("name"))) for n in data["nodes"]]
        nodes = [(name if node is None else node, name) for node, name in nodes]
        ends = [link[end] for link in links for end in ("source", "target")]
        numbered = all(type(node) is int for node, _ in nodes)
        if not numbered and all(type(end) is int for end in ends):
            nodes = [(at, name or node) for at, (node, name) in enumerate(nodes)]
        stated = _is_true(data.get("directed"))
        edges = ((e["source"], e["target"], e.get("weight", e.get("value")), stated) for e in links)
        return _joined(file, nodes, edges)


def read_adjacency_list(file: InputFile) -> Listing:
    """Read one line per node: its name, then those that it reveals."""
    import networkx as nx

    comments, lines = "", []
    for line in file.lines():
        if line.lstrip().startswith("#"):
            comments += line
        elif "{" in line:
            raise file.error("it is a multiline adjacency list. Save it as an edge list.")
        elif words := re.sub(r"\s#\s.*|[,;]|:(?!\S)", " ", line).split():
            lines.append(" ".join(words))
    graph = nx.parse_adjlist(lines, comments="\n", create_using=nx.DiGraph)
    names = list(dict.fromkeys([*(line.partition(" ")[0] for line in lines), *graph]))
    names = names if as_labels(names) is names else sorted(names, key=float)
    stated = stated_direction(comments)
    edges = ((u, v, None, stated) for u, v in graph.edges)
    return _joined(file, [(name, None) for name in names], edges)


def _is_true(stated: object) -> bool | None:
    return None if stated is None else str(stated).lower() in ("1", "true", "directed")


def _joined(file: InputFile, nodes: list[tuple[Any, Any]], edges: Iterable[_Edge]) -> Listing:
    """Join the edges to the nodes, which are pairs of an id and a label or None."""
    label_of = {str(node): "" if label is None else clean_name(str(label)) for node, label in nodes}
    if len(label_of) < len(nodes):
        raise file.error("two nodes have the same id; ids must differ.")
    arm_of = {node: arm for arm, node in enumerate(label_of)}
    ends, weights, one_way, notes = [], [], [], []
    for u, v, weight, stated in edges:
        ends += [arm_of.setdefault(str(u), len(arm_of)), arm_of.setdefault(str(v), len(arm_of))]
        numeric = re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", str(weight).strip())
        weights.append(float(weight) if numeric else 1.0)
        one_way.append(stated)
    check_header(file.name, len(arm_of))
    if undeclared := list(arm_of)[len(nodes) :]:
        notes.append(f"Undeclared nodes, such as {undeclared[0]!r}, became arms.")
    names = list(label_of.values())
    if not all(names) or len(set(names)) < len(arm_of):
        notes += ["Arms are named by id, as some labels are missing or repeated."] * any(names)
        names = list(arm_of)
    pairs = np.array(ends, np.int64).reshape(-1, 2)
    directed = None if None in one_way else np.array(one_way, bool)
    return Listing(as_labels(names), pairs, np.array(weights), directed, notes=notes)
