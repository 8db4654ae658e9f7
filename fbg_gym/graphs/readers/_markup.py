"""GraphML and GML, of which only the nodes, their names and the edges are read.

networkx refuses repeated edges and labels in GML, mixed directions in GraphML, and files of both
for faults in attributes that are of no use here.
"""

import html
import re
from array import array
from collections.abc import Iterator
from xml.parsers import expat

import numpy as np

from fbg_gym.graphs.readers._listing import Listing, as_edges, as_labels
from fbg_gym.io.delimited import clean_name
from fbg_gym.io.files import InputFile
from fbg_gym.limits import check_graph_size

# Some writers escape a quote. At the end of a line or a block, it is a path's last backslash.
_GML_TOKEN = re.compile(r'"(?:[^"\\]++|\\"(?![ \t]*[\n\]])|\\)*+"|#.*|[\[\]]|[^\s\[\]]+')
_ENTITY = re.compile(r"&#?\w+;")


class _Collector:
    """Nodes and edges in any order, joined by id."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.labels: dict[str, str] = {}
        self._seen: dict[str, int] = {}
        self._ends = array("q")

    def node(self, node: str | None, label: str = "") -> None:
        if node is None:
            raise self.file.error(f"node number {len(self.labels) + 1} has no id.")
        if node in self.labels:
            raise self.file.error(f"two nodes have the id {node!r}; ids must differ.")
        self.labels[node] = label
        check_graph_size(self.file.name, len(self.labels))

    def edge(self, source: str | None, target: str | None) -> None:
        if source is None or target is None:
            raise self.file.error(f"edge number {len(self._ends) // 2 + 1} lacks one of its ends.")
        self._ends.extend(self._seen.setdefault(end, len(self._seen)) for end in (source, target))

    def listing(self) -> Listing:
        notes = []
        if undeclared := [node for node in self._seen if node not in self.labels]:
            self.labels.update(dict.fromkeys(undeclared, ""))
            notes.append(
                f"Edges name {len(undeclared):,} undeclared node(s), such as {undeclared[0]!r}; "
                "each became an arm."
            )
        if not self.labels:
            raise self.file.error("the graph has no nodes; it needs one node per arm.")
        arm_of = {node: arm for arm, node in enumerate(self.labels)}
        arms = np.array([arm_of[node] for node in self._seen], np.int64)
        names = [clean_name(label) for label in self.labels.values()]
        if not all(names) or len(set(names)) < len(names):
            if any(names):
                notes.append("Arms are named by node id, as some labels are missing or repeated.")
            names = list(self.labels)
        return Listing(len(names), arms[as_edges(self._ends)], as_labels(names), notes=notes)


class _GraphML(_Collector):
    """Handlers for a streaming XML parser."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        self.one_way: list[bool | None] = []
        self._defaults: list[bool | None] = []
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._name_keys: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, parent = tag.rpartition(":")[2], self._open[-1][0]
        self._open.append((tag, attributes))
        if not parent and tag != "graphml":
            raise self.file.error(
                f"it is XML of the kind <{tag}>, not GraphML. Export it as GraphML, or load it "
                "with networkx and pass the graph."
            )
        if tag == "key" and attributes.get("for", "all") in ("node", "all"):
            name = attributes.get("attr.name", "").lower()
            if name in ("label", "name"):
                self._name_keys.setdefault(name, attributes.get("id", ""))
        elif tag == "graph":
            if parent == "graphml" and self.labels:
                raise self.file.error("it holds several graphs; keep one per file.")
            stated = attributes.get("edgedefault")
            self._defaults.append({"directed": True, "undirected": False}.get(stated or ""))
        elif tag == "hyperedge":
            raise self.file.error("it has hyperedges; an edge must join two nodes.")
        elif tag == "node" and parent == "graph":
            self.node(attributes.get("id"))
        elif tag == "edge" and parent == "graph":
            self.edge(attributes.get("source"), attributes.get("target"))
            own = attributes.get("directed")
            self.one_way.append(self._defaults[-1] if own is None else own.lower() in ("true", "1"))

    def end(self, _: str) -> None:
        if self._open.pop()[0] == "graph":
            self._defaults.pop()

    def text(self, text: str) -> None:
        tag, attributes = self._open[-1]
        if tag == "data" and self._open[-2][0] == "node":
            key = self._name_keys.get("label", self._name_keys.get("name"))
            node = self._open[-2][1].get("id")
            if attributes.get("key", "") == key and node in self.labels:
                self.labels[node] += text

    def entity(self, name: str, *_: object) -> None:
        raise self.file.error(f"it defines the XML entity {name!r}, which could expand unbounded.")


def read_graphml(file: InputFile) -> Listing:
    """Read GraphML. Nested graphs are flattened."""
    found, parser = _GraphML(file), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = found.start, found.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = found.text, found.entity
    try:
        with file.binary() as stream:
            parser.ParseFile(stream)
    except (expat.ExpatError, LookupError) as error:
        raise file.error(f"it is not well-formed XML: {error}.") from None
    listing = found.listing()
    if None not in found.one_way:
        listing.set_directions(np.array(found.one_way, bool))
    return listing


def read_gml(file: InputFile) -> Listing:
    """Read GML. Without a ``directed`` key the graph is undirected, as the format has it."""
    found, directed, n_graphs = _Collector(file), False, 0
    for path, block in _gml_blocks(file):
        if path == ["graph", "node"]:
            found.node(block.get("id"), block.get("label", block.get("name", "")))
        elif path == ["graph", "edge"]:
            found.edge(block.get("source"), block.get("target"))
        elif path == ["graph"]:
            directed = block.get("directed", "0").lower() in ("1", "true")
            n_graphs += 1
    if n_graphs != 1:
        raise file.error(f"expected one GML block 'graph [ ... ]', found {n_graphs}.")
    listing = found.listing()
    listing.directed = directed
    return listing


def _gml_blocks(file: InputFile) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Each bracketed block as it closes: the keys that lead to it, and its plain values."""
    with file.binary() as stream:
        raw = stream.read().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("latin-1")  # The format's own encoding.
    path: list[str] = []
    blocks: list[dict[str, str]] = [{}]
    key = None
    for match in _GML_TOKEN.finditer(text):
        token = match[0]
        if token[0] == "#":
            continue
        if key is None and token == "]" and path:
            yield path, blocks.pop()
            path.pop()
        elif key is None and (token[0].isalpha() or token[0] == "_"):
            key = token.lower()
        elif key is not None and token == "[" and len(path) < 100:
            path.append(key)
            blocks.append({})
            key = None
        elif key is not None and token not in "[]":
            value = token.removeprefix('"').removesuffix('"').replace('\\"', '"')
            blocks[-1][key] = _ENTITY.sub(lambda name: html.unescape(name[0]), value)
            key = None
        else:
            line = text.count("\n", 0, match.start()) + 1
            raise file.error(f"{token[:40]!r} is out of place in GML.", line)
    if path:
        raise file.error(f"the GML block {path[-1]!r} is never closed. It may be cut short.")
