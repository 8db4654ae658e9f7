"""Read a graph from a file, in the formats that public collections and graph tools write."""

import re
from collections.abc import Callable

from fbg_gym.errors import check_choice, check_flag
from fbg_gym.graphs.graph import SELF_LOOPS, FeedbackGraph, SelfLoops
from fbg_gym.graphs.readers._edge_columns import named_ends
from fbg_gym.graphs.readers._edge_lists import read_edge_list
from fbg_gym.graphs.readers._listing import Listing
from fbg_gym.graphs.readers._markup import read_gml, read_graphml
from fbg_gym.graphs.readers._matrices import looks_like_matrix, read_adjacency, read_matrix_market
from fbg_gym.graphs.readers._numbered import read_dimacs, read_metis, read_steiner, try_metis
from fbg_gym.io.delimited import Delimited
from fbg_gym.io.files import FilePath, InputFile

__all__ = ["read_graph"]

_READERS: dict[str, Callable[[InputFile], Listing]] = {
    "edgelist": lambda file: read_edge_list(Delimited(file)),
    "adjacency": lambda file: read_adjacency(Delimited(file)),
    "graphml": read_graphml,
    "gml": read_gml,
    "mtx": read_matrix_market,
    "dimacs": read_dimacs,
    "metis": read_metis,
    "stp": read_steiner,
}

_BY_SUFFIX = {".graphml": "graphml", ".gml": "gml", ".metis": "metis"}
_SIGNATURES = {
    "stp": r"(?i)\s*(33D32945|SECTION (Graph|Comment))",
    "graphml": r"\s*<(\?xml|!--|!DOCTYPE|graphml)",
    "mtx": r"\s*%+ ?(?i:MatrixMarket)",
    "dimacs": r"(?:[ \t]*+(?:[c#%].*+)?\n)*+[ \t]*p[ \t]+(?:[A-Za-z]+[ \t]+)\d+[ \t]+\d+",
    "gml": r'(?:\s|#.*+|(?i:Creator|Version)\s+(?:"[^"]*"|\S+))*+graph\s*\[',
}
_OTHER_SUFFIXES = (
    ".xlsx",
    ".xls",
    ".npy",
    ".npz",
    ".mat",
    ".json",
    ".dot",
    ".gv",
    ".adjlist",
    ".sif",
    ".g6",
)
_OTHER_SIGNATURE = (
    r"(?is)(?:\s|%[^\n]*+)*+(\*vertices|\*network|dl\s+n\s*=|nodedef>|(strict )?(di)?graph[^\n]*\{)"
)


def read_graph(
    path: FilePath,
    directed: bool | None = None,
    *,
    self_loops: SelfLoops = "add",
    format: str | None = None,
) -> FeedbackGraph:
    r"""Read a feedback graph, in which an edge u -> v means that playing u reveals v.

    Takes edge lists (SNAP, KONECT, CSV with names), adjacency matrices, GraphML, GML, Matrix
    Market, DIMACS, PACE and METIS files, plain or as ``.gz``, ``.bz2`` or ``.xz``. Weights are
    ignored and repeated edges count once. Whatever had to be assumed is in the graph's ``notes``.

    In an edge list, arms follow the node numbers in increasing order, or the names in order of
    first appearance. In the other formats they follow the file's own order of nodes. The file's
    numbers or names become the ``labels``.

    Args:
        path: The file, in UTF-8.
        directed: Overrules the file. If neither says, an edge list is directed when some of its
            edges, but not all, are listed both ways, and a matrix when it is not symmetric.
        self_loops: ``"add"`` lets every arm reveal itself; ``"as-given"`` keeps the file's loops.
        format: ``"edgelist"``, ``"adjacency"``, ``"graphml"``, ``"gml"``, ``"mtx"``,
            ``"dimacs"``, ``"metis"`` or ``"stp"``. By default the content decides.

    Raises:
        InputError: The file is missing, malformed, cut short or past a size limit.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "friends.csv")
        ...     _ = path.write_text("Source,Target\nAda,Bo\nBo,Cy\n")
        ...     graph = read_graph(path)
        >>> graph, graph.labels
        (<FeedbackGraph: 3 arms, 2 undirected edges>, ('Ada', 'Bo', 'Cy'))
    """
    if directed is not None:
        directed = check_flag("directed", directed)
    check_choice("self_loops", self_loops, SELF_LOOPS)
    read = _read_any if format is None else _READERS[check_choice("format", format, _READERS)]
    file = InputFile(path)
    return read(file).to_graph(file.name, directed, self_loops)


def _read_any(file: InputFile) -> Listing:
    """Read a file by its content, since public files have every extension and often none."""
    if file.suffix in _BY_SUFFIX:
        return _READERS[_BY_SUFFIX[file.suffix]](file)
    start = ""
    if file.suffix not in _OTHER_SUFFIXES:
        with file.text("replace") as stream:
            start = stream.read(2**18)
    if file.suffix in _OTHER_SUFFIXES or re.match(_OTHER_SIGNATURE, start):
        raise file.error(
            "graphs are not read from this format. Save it as a CSV edge list or as GraphML, "
            "or load it yourself and pass the networkx graph or the array."
        )
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return _READERS[name](file)
    if file.suffix in (".clq", ".col", ".dimacs") and re.search(r"(?m)^e\s+\d", start):
        return read_dimacs(file)
    text = Delimited(file)
    top = text.sample[0].cells
    if named_ends(top) or any(re.match(r"%\s*(a?sym|bip)\b|.*Nodes:", c) for c in text.comments):
        return read_edge_list(text)
    if text.separator in (None, "\t") and (listing := try_metis(file, top)):
        return listing
    if looks_like_matrix(text):
        return read_adjacency(text)
    return read_edge_list(text, guess_counts=True)
