"""Formats that list nodes and then edges: GML, GraphML, GEXF, node-link JSON, adjacency lists."""

import io
import json
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fbg_gym.errors import check_choice
from fbg_gym.graphs.readers._comments import declared_in
from fbg_gym.graphs.readers._listing import Listing, check_header
from fbg_gym.io.cells import as_text, clean_name, is_missing_name
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import MISSING, Missing, as_labels

# Some writers escape a quote. At the end of a line or a block, it is a path's last backslash.
_GML_PART = re.compile(
    r'"(?:[^"\\]++|\\"(?![ \t]*[\n\]])|\\)*+"|#.*|\b(?i:graph\s*\[|directed\b|multigraph\b)'
    r"|(?<![\w.])\d+(?=[eE][-+]?\d)"
)
_BETWEEN_NODES = re.compile(r"\s#\s.*|[,;\[\]\n]|:(?!\S)")
_ONE_WAY = "stateddirected"
"""The attribute in which an edge's direction passes through networkx, which refuses a mixture."""
_USED = ("label", "name", "drawn", "weight", _ONE_WAY)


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
        return _listing(file, graph, graph.graph.get(_ONE_WAY, 0))


def read_xml(file: InputFile) -> Listing:
    """Read GraphML or GEXF. Nested graphs are flattened."""
    import networkx as nx

    with file.binary() as stream, file.parsing("XML"):
        if b"<!ENTITY" in (data := stream.read()):
            raise file.error("it defines an XML entity, which could expand without bound.")
        root = ElementTree.fromstring(data)
        for element in root.iter():  # Writers disagree on the namespace.
            element.tag = element.tag.rpartition("}")[2]
        if root.tag not in ("graphml", "gexf"):
            raise file.error(f"it is XML of the kind <{root.tag}>. Export it as GraphML or GEXF.")
        if len(root.findall("graph")) != 1:
            raise file.error("it must hold one graph.")
        ids = [node.attrib["id"] for node in root.iter("node")]
        if len(set(ids)) < len(ids):
            raise file.error("two nodes have the same id; ids must differ.")
        (_plain_gexf if root.tag == "gexf" else _plain_graphml)(root)
        read = nx.read_gexf if root.tag == "gexf" else nx.read_graphml
        graph = read(io.BytesIO(ElementTree.tostring(root)))
        for *_, own in graph.edges(data=True) if root.tag == "gexf" else ():
            own[_ONE_WAY] = own["label"]
        return _listing(file, graph)


def _plain_graphml(root: ElementTree.Element) -> None:
    """Make the graph directed and its attributes text, so that networkx takes any sound file."""
    root.set("xmlns", "http://graphml.graphdrawing.org/xmlns")
    names = {key.get("id"): key.get("attr.name", "").lower() for key in root.findall("key")}
    keys = [ElementTree.Element("key", {"id": name, "attr.name": name}) for name in _USED]
    names[_ONE_WAY] = _ONE_WAY
    root[:] = [*keys, *root.findall("graph")]
    for element in list(root.iter()):
        for data in element.findall("data"):
            label = data.findtext(".//NodeLabel")  # yEd's.
            data.set("key", "drawn" if label else names.get(data.get("key"), ""))
            data.text, data[:] = label or data.text, []
            if data.get("key") not in _USED:
                element.remove(data)
        if element.tag == "node" and element.find("graph") is not None:
            element.set("yfiles.foldertype", "group")
        for edge in element.findall("edge"):
            stated = edge.get("directed", element.get("edgedefault"))
            ElementTree.SubElement(edge, "data", key=_ONE_WAY).text = stated
            edge.attrib = {end: edge.attrib[end] for end in ("source", "target")}
        if element.tag == "graph":
            element.set("edgedefault", "directed")


def _plain_gexf(root: ElementTree.Element) -> None:
    """Make the graph directed, with each edge's kind as its label, and drop what only decorates."""
    root.set("xmlns", "http://www.gexf.net/1.2draft")
    (graph,) = root.findall("graph")
    for element in list(graph.iter()):
        element[:] = [part for part in element if part.tag in ("nodes", "node", "edges", "edge")]
        kind = element.get("type", graph.get("defaultedgetype", "undirected"))
        kept = ("id", "label") if element.tag == "node" else ("source", "target", "weight")
        if element.tag in ("node", "edge"):
            element.attrib = {key: value for key, value in element.items() if key in kept}
        if element.tag == "edge":
            element.set("label", kind)
    graph.attrib = {"defaultedgetype": "directed"}


def read_node_link(file: InputFile) -> Listing:
    """Read JSON as networkx and d3 write it. Where nodes have no id, links give their positions."""
    import networkx as nx

    with file.parsing("JSON"):
        data = json.loads("".join(file.lines()))
        if not isinstance(data, dict) or "nodes" not in data or not {"links", "edges"} & {*data}:
            raise file.error("expected node-link JSON, with the keys 'nodes' and 'links'.")
        nodes = data["nodes"]
        links = data["links" if "links" in data else "edges"]
        if any(None in (link["source"], link["target"]) for link in links):
            raise file.error("a link has null for one of its ends. Fill it in or remove the link.")
        by_position = all(type(link["source"]) is int for link in links) and not all(
            str(node.get("id")).lstrip("-").isdecimal() for node in nodes
        )
        for at, node in enumerate(nodes):
            name = node.get("id", node.get("name", node.get("label")))
            node["id"] = str(at if by_position else name)
            node.setdefault("name", name if by_position else None)
        for link in links:  # 7 and "7" are one node.
            link.update(source=str(link["source"]), target=str(link["target"]), key=None)
        graph = nx.node_link_graph({"nodes": nodes, "edges": links}, directed=True, edges="edges")
        if len({node["id"] for node in nodes}) < len(nodes):
            raise file.error("two nodes have the same id; ids must differ.")
        return _listing(file, graph, data.get("directed"))


def read_adjacency_list(file: InputFile, missing: Missing = "error") -> Listing:
    """Read one line per node: its name, then those that it reveals."""
    import networkx as nx

    comments = []
    rows = []
    for line in file.lines():
        if line.lstrip().startswith("#"):
            comments.append(line.strip())
        elif "{" in line:
            raise file.error("it is a multiline adjacency list. Save it as an edge list.")
        elif cells := re.findall(r"[^\t ][^\t]*(?<! )", _BETWEEN_NODES.sub("\t", line)):
            rows.append(cells)
    # Spaces separate nodes too, unless a name that holds one leads a line and is listed in another.
    if {row[0] for row in rows if " " in row[0]}.isdisjoint(v for row in rows for v in row[1:]):
        rows = [" ".join(row).split() for row in rows]
    gaps = {cell for row in rows for cell in row if is_missing_name(cell)}
    if check_choice("missing", missing, MISSING) == "error" and gaps:
        raise file.error(
            f"{min(gaps)!r} stands for a missing value. Set missing=drop to leave it out or, if it "
            "is a name, missing=keep."
        )
    if missing == "drop":
        rows = [[cell for cell in row if cell not in gaps] for row in rows if row[0] not in gaps]
    graph = nx.parse_adjlist(map("\t".join, rows), "\n", "\t", nx.DiGraph)
    names = list(dict.fromkeys([*(row[0] for row in rows), *graph]))
    names = names if as_labels(names) is names else sorted(names, key=float)
    declared = declared_in(comments)
    listing = _listing(file, graph, declared.directed, names)
    listing.maybe_undirected = declared.mention_undirected
    return listing


def _listing(file: InputFile, graph: Any, directed: object = None, order: Any = None) -> Listing:
    """List a directed networkx graph, whose edges are as ``directed`` unless they say otherwise."""
    check_header(file.name, len(graph))
    arm_of = {node: arm for arm, node in enumerate(order or graph)}
    notes = []
    given = ([graph.nodes[node].get(key) for key in _USED[:3]] for node in arm_of)
    names = [clean_name(next(filter(None, map(as_text, labels)), "")) for labels in given]
    if not all(names) or len(set(names)) < len(names):
        if any(names):
            notes.append("Arms are named by id, as some labels are missing or repeated.")
        names = list(map(str, arm_of))
    ends = []
    weights = []
    stated = []
    for u, v, own in graph.edges(data=True):
        ends += [arm_of[u], arm_of[v]]
        weight = str(own.get("weight", own.get("value", 1))).strip()
        is_number = re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", weight)
        weights.append(float(weight) if is_number else np.nan)
        stated.append(str(own.get(_ONE_WAY, directed)).lower())
    one_way = None if {"none", ""} & {*stated} else np.isin(stated, ("1", "true", "directed"))
    pairs = np.array(ends, np.int64).reshape(-1, 2)
    return Listing(as_labels(names), pairs, np.array(weights), one_way, notes=notes)
