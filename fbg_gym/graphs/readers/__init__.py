"""Read a graph from a file, in the formats that public collections and graph tools write."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.graphs.graph import SELF_LOOPS, FeedbackGraph, SelfLoops
from fbg_gym.graphs.readers import _lookalikes, _markup, _matrices, _numbered
from fbg_gym.graphs.readers._comments import declared_in
from fbg_gym.graphs.readers._edge_columns import edge_table, named_ends
from fbg_gym.graphs.readers._edge_lists import read_edge_list
from fbg_gym.graphs.readers._listing import Listing
from fbg_gym.io.delimited import WORKBOOKS, read_cells
from fbg_gym.io.files import FilePath, InputFile
from fbg_gym.io.sheet import Column, Kind, Missing, Sheet
from fbg_gym.io.tables import open_table
from fbg_gym.limits import check_graph_size
from fbg_gym.strings import call

if TYPE_CHECKING:
    from scipy.sparse import csr_array

__all__ = ["edge_table", "named_ends", "read_graph", "read_weights"]

_READERS: dict[str, Callable[..., Listing]] = {
    "adjlist": _markup.read_adjacency_list,
    "graphml": _markup.read_xml,
    "gexf": _markup.read_xml,
    "gml": _markup.read_gml,
    "json": _markup.read_node_link,
    "mtx": _matrices.read_matrix_market,
    "mat": _matrices.read_matlab,
    "npz": _matrices.read_npz,
    "dimacs": _numbered.read_dimacs,
    "metis": _numbered.read_metis,
    "stp": _numbered.read_steiner,
    "pajek": _numbered.read_pajek,
}
_BY_SUFFIX = (".graphml", ".gexf", ".gml", ".metis", ".adjlist", ".json", ".mat", ".npz")
_SIGNATURES = {
    "stp": r"(?i)\s*(33D32945|SECTION (Graph|Comment))",
    "graphml": r"\s*<(\?xml|!--|!DOCTYPE|graphml|gexf)",
    "mtx": r"\s*%+ ?(?i:MatrixMarket)",
    "dimacs": r"(?:[ \t]*+(?:[c#%].*+)?\n)*+[ \t]*p[ \t]+(?:[A-Za-z]+[ \t]+)\d+[ \t]+\d+",
    "gml": r'(?:\s|#.*+|(?i:Creator|Version)\s+(?:"[^"]*"|\S+))*+graph\s*\[',
    "pajek": r"(?i)(?:\s|%.*+)*+\*(vertices|network)",
    "json": r'\s*(\[\s*[\[{]|\{\s*")',
    "mat": "MATLAB",
    "adjlist": r"#.*\n# GMT ",  # networkx writes the time.
}


def read_graph(
    path: FilePath,
    directed: bool | None = None,
    *,
    self_loops: SelfLoops | None = None,
    format: str | None = None,
    header: bool | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | Literal[False] | None = None,
    ignore_case: bool | None = None,
    skip: int | None = None,
    sheet: str | int | None = None,
    variable: str | None = None,
    missing: Missing | None = None,
) -> FeedbackGraph:
    r"""Read a feedback graph, in which an edge u -> v means that playing u reveals v.

    A file that can be read as two different graphs is refused, with the options that settle it.
    An edge of weight 0 is no edge, other weights are ignored, and repeated edges count once.
    Whatever was assumed is in the graph's ``notes``.

    In an edge list, arms follow the node numbers in increasing order, or the names in order of
    first appearance. The other formats keep the file's order, unless the nodes are 0 .. K-1 or
    1 .. K. The file's numbers or names become the ``labels``. A node without edges is an arm if
    the file declares it, or a header counts it and the numbering has room for just that many.

    The lengths in DIMACS, STP and METIS files are no weights, and are ignored. A file with fewer
    edges than its header declares is refused, unless a DIMACS header counts each edge twice, as
    some colouring benchmarks do. ``# rain`` is a comment and ``#rain`` a name, except among
    numbered nodes that spaces or tabs separate.

    Args:
        path: The file, in UTF-8, plain or as ``.gz``, ``.bz2`` or ``.xz``.
        directed: Overrules the file. Needed if that states no direction and lists no edge both
            ways.
        self_loops: ``"add"`` lets every arm reveal itself; ``"as-given"`` keeps the file's loops.
            By default they are added, but you must choose if only some arms have one and every
            arm is revealed by some arm.
        format: ``"edgelist"``, ``"adjacency"``, ``"adjlist"``, ``"graphml"``, ``"gexf"``,
            ``"gml"``, ``"json"``, ``"mtx"``, ``"mat"``, ``"npz"``, ``"dimacs"``, ``"metis"``,
            ``"stp"`` or ``"pajek"``. By default the content decides.
        header: Whether the first row of an edge list or a matrix names the columns.
        source: The column of the revealing end, by name or by number from 1.
        target: The column of the revealed end.
        weight: The column of weights, or False for none. By default the one named like weight,
            or else a third column of numbers.
        ignore_case: Whether names that differ only in case are one arm. Needed if there are any.
        skip: The number of lines above an edge list or a matrix.
        sheet: The sheet of an xlsx file.
        variable: The matrix to read from a ``.mat`` file that holds several.
        missing: For a list in which an edge's end is empty, or a word such as NA. ``"drop"`` leaves
            those edges out, and ``"keep"`` takes the words for names.

    Raises:
        InputError: The file is missing, ambiguous, malformed, cut short or past a size limit.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "friends.csv")
        ...     _ = path.write_text("Source,Target\nAda,Bo\nBo,Cy\n")
        ...     graph = read_graph(path, directed=False)
        >>> graph, graph.labels
        (<FeedbackGraph: 3 arms, 2 undirected edges>, ('Ada', 'Bo', 'Cy'))
    """
    ends = {"source": source, "target": target, "weight": weight, "ignore_case": ignore_case}
    layout = {"header": header, "skip": skip, "sheet": sheet, "variable": variable}
    return _read(path, directed, self_loops, format, missing=missing, **ends, **layout)[0]


def read_weights(
    path: FilePath, directed: bool | None = None, **options: Any
) -> tuple[FeedbackGraph, "csr_array"]:
    """A file's graph, and the K x K weights of the edges that it lists.

    Without weights, each edge has 1. An edge whose weight is missing, or that is listed with two,
    is refused. A self-loop that was added has none. The options are those of :func:`read_graph`.
    """
    from scipy.sparse import csr_array

    graph, edges, weights = _read(path, directed, **options)
    pairs = edges[:, 0] * graph.n_arms + edges[:, 1]
    _, first, same = np.unique(pairs, return_index=True, return_inverse=True)
    faulty = weights != weights[first][same]  # NaN differs from itself.
    if faulty.any():
        at = faulty.argmax()
        u, v = (graph.labels[end] for end in edges[at])
        if np.isnan(weights[at]):
            raise InputError(f"{path} gives the edge from {u!r} to {v!r} no number as its weight.")
        raise InputError(
            f"{path} gives the edge from {u!r} to {v!r} two weights, {weights[first[same[at]]]:g} "
            f"and {weights[at]:g}. Keep one, or set directed=true if each way has its own."
        )
    return graph, csr_array((weights[first], tuple(edges[first].T)), shape=(graph.n_arms,) * 2)


def _read(
    path: FilePath,
    directed: bool | None,
    self_loops: SelfLoops | None = None,
    format: str | None = None,
    **options: Any,
) -> tuple[FeedbackGraph, Any, Any]:
    directed = None if directed is None else check_flag("directed", directed)
    self_loops = None if self_loops is None else check_choice("self_loops", self_loops, SELF_LOOPS)
    options = {key: value for key, value in options.items() if value is not None}
    file = InputFile(path)
    if format is None:
        format = _format(file, list(options))
    else:
        check_choice("format", format, ["edgelist", "adjacency", *_READERS])
    if format in _READERS:
        listing = call(_READERS[format], f"a file in the format {format}", [file], options)
        return listing.settle(file, directed, self_loops)
    if file.suffix == ".parquet":
        cells = _parquet_cells(file)
        options.setdefault("header", True)
    else:
        if file.suffix not in WORKBOOKS:
            check_graph_size(f"{file.name}, at one edge a line,", 1, file.n_lines - 1)
        cells = read_cells(file, options.pop("skip", 0), options.pop("sheet", None))
    declared = declared_in(cells.comments)
    lists_edges = declared.konect or declared.counts or options.keys() & {"source", "weight"}
    if format is None and not lists_edges:
        plain = options.keys() <= {"header"} and not named_ends(cells.cells[0].tolist())
        if plain and _matrices.looks_like_matrix(cells):
            format = "adjacency"
        else:
            _lookalikes.refuse_other_tables(cells)
    if format == "adjacency":
        listing = call(_matrices.read_adjacency, "an adjacency matrix", [cells], options)
    else:
        listing = call(read_edge_list, "an edge list", [cells], options)
    return listing.settle(file, directed, self_loops)


def _parquet_cells(file: InputFile) -> Sheet:
    """The table as rows of text, of which the first holds its names."""
    table = open_table(file.path, footer=0)
    columns = [
        [str(table.called(at)), *np.where(table.gaps(at), "", table.texts(at, None)).tolist()]
        for at in range(table.width)
    ]
    kinds: list[Kind] = ["categories"] * table.width  # So NA is a name.
    return Sheet(file.name, np.array(columns, object).T, np.append(0, table.rows), kinds=kinds)


def _format(file: InputFile, options: Sequence[str]) -> str | None:
    """Tell by content, as public files have every suffix or none. None is a grid of cells."""
    if file.suffix in _BY_SUFFIX:
        return file.suffix[1:]
    if file.suffix in (*WORKBOOKS, ".parquet"):
        return None
    start = "".join(line[:200].rstrip() + "\n" for line in islice(file.lines("replace"), 5000))
    _lookalikes.refuse_other_formats(file, start)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return name
    if file.suffix in (".clq", ".col", ".dimacs") and re.search(r"(?m)^e\s+\d", start):
        return "dimacs"
    konect = declared_in(start.splitlines()[:1]).konect
    return "metis" if not options and not konect and _numbered.looks_like_metis(file) else None
