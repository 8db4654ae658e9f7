"""Each graph format, in the dialects that collections and tools write."""

import bz2
import gzip
import json
import lzma
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from fbg_gym.errors import InputError
from fbg_gym.graphs import as_graph
from fbg_gym.graphs.readers import read_graph, read_weights


def describe(graph):
    """The labels, then the edges, as in ``a b c | a>b b>c``."""
    names, link = graph.labels, ">" if graph.directed else "-"
    pairs = zip(*graph.edges(), strict=True)
    edges = [f"{names[u]}{link}{names[v]}" for u, v in pairs if graph.directed or u <= v]
    return " ".join([*map(str, names), "|", *edges])


PATH = "1 2 3 | 1-2 2-3"
NAMED = "a b c | a-b b-c"
FORK = "a b c | a>b a>c"
GRAPHML = (
    '<graphml><graph edgedefault="{}"><node id="a"/><node id="b"/><node id="c"/>'
    "{}</graph></graphml>"
)

READ = {
    "plain": ("1 2\n2 3\n", PATH),
    "one edge": ("1 2", "1 2 | 1-2"),
    "ids sort as numbers": ("10 9\n9 -2\n", "-2 9 10 | -2-9 9-10"),
    "sparse ids": ("900000000000 5\n", "5 900000000000 | 5-900000000000"),
    "ids past 64 bits": (f"{10**21} 5\n", f"{10**21} 5 | {10**21}-5"),
    "leading zeros are names": ("007 7\n7 8\n", "007 7 8 | 007-7 7-8"),
    "names by appearance": ("z b\nb a\n", "z b a | z-b b-a"),
    "Nan is a name": ("Nan,Nat\nNat,Na\n", "Nan Nat Na | Nan-Nat Nat-Na"),
    "double colons": ("1::2\n2::3\n", PATH),
    "double colons in names": ("a::x a::y\na::y b::z\n", "a::x a::y b::z | a::x-a::y a::y-b::z"),
    "konect, weights that could be nodes": (
        "% asym posweighted\n1 2 1\n1 3 4\n4 2 3\n",
        "1 2 3 4 | 1>2 1>3 4>2",
    ),
    "both ways": ("1 2\n2 1\n2 3\n3 2\n", PATH),
    "some both ways": ("1 2\n2 1\n2 3\n", "1 2 3 | 1>2 2>1 2>3"),
    "repeats and a loop": ("1 2\n1 2\n2 3\n3 3\n", PATH + " 3-3"),
    "three weighted edges": ("1 2 0.5\n2 3 2\n3 1 1\n", "1 2 3 | 1-2 1-3 2-3"),
    "two weighted edges": ("1 2 1\n2 3 1\n", PATH),
    "savetxt floats": ("1.000e+00 2.000e+00\n2.000e+00 3.000e+00\n", PATH),
    "comments anywhere": ("# x\n1 2 # y\n% z\n\n2\t3\n", PATH),
    "networkx attributes": ("a b {'w': 1, 'x': 2}\nb c {}\n", NAMED),
    "snap": ("# Directed graph\n# Nodes: 4 Edges: 2\n0\t1\n1\t2\n", "0 1 2 3 | 0>1 1>2"),
    "snap undirected": ("# Undirected graph\n1 2\n2 1\n2 3\n", PATH),
    "konect": ("% asym positive\n% 2 3 3\n1\t2 1\n2\t3 1\t999\n", "1 2 3 | 1>2 2>3"),
    "konect bipartite": ("% bip unweighted\n1 1\n2 1\n", "1 2 3 | 1-3 2-3"),
    "counts above weights": ("4 2\n1 2 1\n2 3 -1\n", "1 2 3 4 | 1-2 2-3"),
    "counts without a banner": ("3 3 2\n1 2\n2 3\n", PATH),
    "unknown header, numbers": ("numeric_id_1,numeric_id_2\n1,2\n2,3\n", PATH),
    "unknown header, weights": ("hero,foe,fights\na,b,3\nb,c,1\n", NAMED),
    "numbered header": ("protein1 protein2\na b\nb c\n", NAMED),
    "numbered names": ("n1,n2\nn3,n4\n", "n1 n2 n3 n4 | n1-n2 n3-n4"),
    "columns by name": ("weight;TARGET;Source\n1,5;b;a\n2;c;b\n", NAMED),
    "r row names": ('"","V1","V2"\n"1","a","b"\n"2","b","c"\n', NAMED),
    "excel": ("\ufeffsep=;\r\nFriends;;\r\n;;\r\nfrom;to;\r\na;b;\r\n;;\r\nb;c;\r\n", NAMED),
    "bare CR": ("Source,Target\ra,b\rb,c", NAMED),
    "quoted commas": ('Source,Target\n"Lee, A", "O""B"\n', 'Lee, A O"B | Lee, A-O"B'),
    "two spellings of an accent": ("from,to\nZoe\u0308,b\nZo\xeb ,c\n", "Zoë b c | Zoë-b Zoë-c"),
    "hashtags": ("Source,Target\n#a,#b\n", "#a #b | #a-#b"),
    "gephi mixed": (
        "Source,Target,Type\na,b,Directed\nb,c,Undirected\n",
        "a b c | a>b b>c c>b",
    ),
    "matrix": ("0 1 1\n0 0 0\n0 0 0\n", "0 1 2 | 0>1 0>2"),
    "matrix of two": ("0,1\n0,0\n", "0 1 | 0>1"),
    "matrix, header": ("a,b,c\n0,1,1\n0,0,0\n0,0,0\n", FORK),
    "matrix, row names": ("a,0,1,1\nb,0,0,0\nc,0,0,0\n", FORK),
    "matrix, corner": ("name,a,b,c\na,0,1,1\nb,0,0,0\nc,0,0,0\n", FORK),
    "matrix, no corner": ('"a" "b" "c"\n"a" 0 1 1\n"b" 0 0 0\n"c" 0 0 0\n', FORK),
    "matrix, columns shuffled": (",c,a,b\na,1,0,1\nb,0,0,0\nc,0,0,0\n", FORK),
    "matrix, r names": ('"","a","b","c"\n"1",0,1,1\n"2",0,0,0\n"3",0,0,0\n', FORK),
    "matrix, blanks": (";a;b;c\na;;0,5;2\nb;;;\nc;;;\n", FORK),
    "matrix, booleans": (",a,b\na,False,True\nb,True,False\n", "a b | a-b"),
    "matrix, weights": ("0 2.5 0\n2.5 0 7\n0 7 0\n", "0 1 2 | 0-1 1-2"),
    "mtx": ("%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n", PATH),
    "mtx, stored zero": (
        "%%MatrixMarket matrix coordinate real general\n%\n3 3 2\n1 2 -.5\n2 3 0\n",
        "1 2 3 | 1>2",
    ),
    "dimacs": ("c hello\nc\np edge 3 2\nn 1 7\ne 1 2\nc mid\ne 2 3 5\n", PATH),
    "dimacs, doubled count": ("p col 3 4\ne 1 2\ne 2 3\n", PATH),
    "dimacs arcs": ("p sp 3 1\na 1 2 9\n", "1 2 3 | 1>2"),
    "dimacs, no edges": ("p edge 2 0\n", "1 2 |"),
    "pace": ("c x\np tw 3 2\n1 2\n2 3\n", PATH),
    "pace, two sides": ("p ocr 2 1 2\n1 3\n2 3\n", "1 2 3 | 1-3 2-3"),
    "pace, an ordering": ("p ocr 1 1 1 1\n2\n1\n1 2\n", "1 2 | 1-2"),
    "pace 2018": (
        "SECTION Graph\nNodes 3\nEdges 2\nE 1 2 5\nE 2 3 1\nEND\n\nSECTION Terminals\nT 1\nEND\n",
        PATH,
    ),
    "stated by a column": ("source,target,directed\na,b,True\na,c,True\n", FORK),
    "stated after prose": ("# Films directed by Lang\n# Undirected graph\n1 2\n2 3\n", PATH),
    "stated as a flag": ("# directed: true\na b\na c\n", FORK),
    "a hash is a name": ("#a,b\nb,#c\n#c,#1\n", "#a b #c #1 | #a-b b-#c #c-#1"),
    "a hash is a name, spaces": ("# x\na #b\n#b c\n", "a #b c | a-#b #b-c"),
    "a comment in a CSV": ("# by Ann, 2020\nfrom,to\na,b\n# more\nb,c\n", NAMED),
    "an id in front": ("id,person,friend\n1,a,b\n2,b,c\n", NAMED),
    "a date in front": ("day,caller,callee\n2020-01-01,a,b\n2020-01-02,b,c\n", NAMED),
    "a date, no header": ("2020-01-01,a,b\n2020-01-02,b,c\n", NAMED),
    "a relation between": ("a,knows,b\nb,likes,c\n", NAMED),
    "header in a comment": ("# time source target\n20 1 2\n40 2 3\n", PATH),
    "joined files": ("from,to\na,b\nfrom,to\nb,c\n", NAMED),
    "cytoscape": ("interaction,name,selected\npp,a (pp) b,false\npp,b (pp) c,false\n", NAMED),
    "fields of several lines": ('from,to,body\na,b,"x\n# y\nz\nw"\nb,c,"1\n2\n3\n4"\n', NAMED),
    "full-width digits": ("from,to\n1,2\n\uff12,3\n", PATH),
    "weight 0": ("from,to,weight\na,b,2\nb,c,1\na,c,0.0\n", NAMED),
    "weight 0, no header": ("1 2 5\n2 3 1\n3 1 0\n1 2 1\n", PATH),
    "weight 0, networkx": ("a b {}\nb c {'weight': 2}\nc a {'weight': 0}\n", NAMED),
    "weight false": ("from,to,weight\na,b,True\nb,c,True\na,c,False\n", NAMED),
    "pandas numbers the columns": ("0,1\na,b\nb,c\n", NAMED),
    "arrows": ("a -> b\nb -- c\n", "a b c | a>b b>c c>b"),
    "gephi, mutual first": (
        "Source,Target,Type\nb,c,Mutual\na,b,Directed\n",
        "b c a | b>c c>b a>b",
    ),
    "a bare comment mark": ("1 2\n#\n2 3\n", PATH),
    "weights that could be nodes": ("1 2 3\n2 3 4\n3 4 5\n", "1 2 3 4 | 1-2 2-3 3-4"),
    "graphml, nested and mistyped": (
        '<graphml><key id="k" attr.name="age" attr.type="int"/><graph edgedefault="directed">'
        '<node id="a"><data key="k">NA</data><graph edgedefault="undirected"><node id="b"/>'
        '<node id="c"/><edge id="e" source="b" target="c"/></graph></node>'
        '<edge id="e" source="a" target="b"/></graph></graphml>',
        "a b c | a>b b>c c>b",
    ),
    "d3, links by name": (
        '{"nodes": [{"name": "a"}, {"name": "b"}, {"name": "c"}], "directed": true,'
        '"links": [{"source": "a", "target": "b"}, {"source": "a", "target": "c"}]}',
        FORK,
    ),
    "time 0": ("from,to,time\na,b,0\nb,c,1\n", NAMED),
    "gexf": (
        '<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed"><nodes>'
        '<node id="0" label="a"/><node id="1" label="b"/><node id="2" label="c"/></nodes><edges>'
        '<edge source="0" target="1"/><edge source="1" target="2" type="mutual"/>'
        '<edge source="0" target="2" weight="0"/></edges></graph></gexf>',
        "a b c | a>b b>c c>b",
    ),
    "yed": (
        '<graphml xmlns:y="y"><graph edgedefault="directed"><node id="n0"><data key="d">'
        "<y:ShapeNode><y:NodeLabel>oak</y:NodeLabel></y:ShapeNode></data></node></graph></graphml>",
        "oak |",
    ),
    "d3, links by position": (
        '{"nodes": [{"name": "a"}, {"name": "b"}, {"name": "c"}], "directed": true,'
        '"links": [{"source": 0, "target": 1}, {"source": 0, "target": 2}]}',
        FORK,
    ),
    "gml, mixed": (
        "graph [ node [ id 2 ] node [ id 0 ] node [ id 1 ] edge [ source 1 target 0 directed 1 ]"
        " edge [ source 1 target 2 weight 1e-05 ] ]",
        "0 1 2 | 1>0 1>2 2>1",
    ),
    "pajek": (
        '*Network x\n*Vertices 3\n1 "a a" ic Red\n2 b\n3 "c"\n*Arcs\n1 2 1 c black\n1 3 0\n'
        "*Edges\n2 3\n*Partition p\n*Vertices 3\n1\n1\n2\n",
        "a a b c | a a>b b>c c>b",
    ),
    "pajek, lists": ("*Vertices 3\n*Edgeslist\n2 1 3\n", PATH),
    "pajek, matrix": ("*Vertices 2\n*Matrix\n0 1\n0 0\n", "1 2 | 1>2"),
    "semicolons in a cell": ("from,to,tags\na,b,x;y\nb,c,x;y\nb,a,z;y\nc,b,z;x\n", NAMED),
    "pace 2022": ("% x\n4 3 0\n\n1 3\n2\n\n", "1 2 3 4 | 2>1 2>3 3>2"),
    "pace 2022, end trimmed": ("4 1 0\n\n1\n", "1 2 3 4 | 2>1"),
    "pace 2022, cycle": ("3 3 0\n2\n3\n1\n", "1 2 3 | 1>2 2>3 3>1"),
    "metis": ("3 2\n2\n1 3\n2\n", PATH),
    "metis, triangle": ("3 3\n2 3\n1 3\n1 2\n", "1 2 3 | 1-2 1-3 2-3"),
    "metis, weights": ("3 2 011\n9 2 5\n9 1 5 3 6\n9 2 6\n", PATH),
    "gml": (
        'Creator "x [y]"\ngraph [ # z\n edge [ source 7 target 8 ] edge [ source 8 target 7 ]\n'
        'node [ id 7 label "R&amp;D" graphics [ id 1 x 1e-05 ] ] node [ id 8 label "é\nf" ] ]',
        "R&D é f | R&D-é f",
    ),
    "gml, repeated labels": (
        'graph [ node [ id 1 label "x" ] node [ id 2 label "x" ] edge [ source 2 target 1 ]\n'
        "directed 1 ]",
        "1 2 | 2>1",
    ),
    "graphml, mixed": (
        GRAPHML.format(
            "undirected",
            '<edge source="a" target="b" directed="true"/><edge source="b" target="c"/>',
        ),
        "a b c | a>b b>c c>b",
    ),
    "graphml, igraph names": (
        '<?xml version="1.0"?><graphml><key id="v" for="node" attr.name="name"/>'
        '<graph edgedefault="directed"><node id="n0"><data key="v">A &amp; B</data></node>'
        '<node id="n1"><data key="v">C</data></node><edge source="n1" target="n0"/>'
        "</graph></graphml>",
        "A & B C | C>A & B",
    ),
}

REFUSED = {
    "empty": ("", "empty"),
    "comments only": ("# nothing\n", "no rows"),
    "header only": ("Source,Target\n", "no rows"),
    "not UTF-8": ("a,Zoë\n".encode("cp1252"), "not UTF-8"),
    "one column": ("1\n2\n", "row 1.*expected an edge"),
    "half an edge": ("1 2\n2 3\n3\n", "row 3, column 2 has no value"),
    "adjacency lists": ("a b\nb c d\n", "line 2: expected 2 columns"),
    "empty end": ("Source,Target\na,b\n,c\n", "row 3, column 'Source' has no value"),
    "names with spaces": ("Ann Lee Bo Ray\nBo Ray Cy Orr\n", "cannot tell the two nodes"),
    "open quote": ('from,to\na,"b\nb,c\n', "line 2: .*stray quote"),
    "a loss table": ("x,y\n0.5,0.25\n0.1,0.2\n0.3,0.9\n", "table of losses"),
    "unknown kind": ("Source,Target,Type\na,b,Directed\nb,c,Often\n", "row 3, column 'Type'"),
    "matrix cut short": ("0,1,1,0\n0,0,0,1\n1,0,0,0\n", "3 rows and 4 columns"),
    "matrix cell": (",a,b,c\na,0,1,1\nb,0,x,0\nc,0,0,0\n", "row 3, column 3 holds 'x'"),
    "matrix with totals": (",a,b\na,0,3\nb,2,0\nTotal,2,3\n", "3 rows and 2 columns"),
    "spaces and decimal commas": ("1 2 0,5\n2 3 1,5\n", "mixes spaces"),
    "matrix NaN": ("0 1 1\n0 nan 0\n0 0 0\n", "row 2, column 2 has no value"),
    "matrix names": (",a,b,c\nb,0,1,1\nz,0,0,0\nc,0,0,0\n", "'z' has no column"),
    "mtx oblong": ("%%MatrixMarket matrix coordinate pattern general\n2 3 0\n", "2 x 3"),
    "mtx cut short": (
        "%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n",
        "cut short",
    ),
    "dimacs cut short": ("p edge 3 3\ne 1 2\n", "3 edges.* lists 1"),
    "dimacs node 0": ("p edge 3 1\ne 0 2\n", "'0' is not a node"),
    "hitting set": ("p hs 3 1\n1 2 3\n", "hypergraph"),
    "pace 2022 cut short": ("9 12 0\n2\n1 3\n1 2 4\n", "cut short"),
    "gml cut short": ("graph [ node [ id 1 ] node [", "cut short"),
    "graphml cut short": ('<graphml><graph><node id="a"/>', "cut short"),
    "other XML": ('<?xml version="1.0"?><svg/>', "<svg>"),
    "dot": ("// x\ndigraph G {\na -> b\n}\n", "not read from this format, DOT"),
    "ucinet": ("DL N=2\nDATA:\n0 1\n1 0\n", "not read from this format"),
    "tuples": ("(0, 1)\n(1, 2)\n", "not read from this format"),
    "json list": ("[[1, 2],\n[2, 3]]", "node-link JSON"),
    "a row of units": ("from,to\n-,-\n1,2\n2,3\n", "'-' is not"),
    "a failed formula": ("1 2\n#REF! 3\n2 3\n", "no value .'#REF!'"),
    "a stray full stop": ("from,to\na,b\nb.,c\n", "ignore_case="),
    "snap cut short": ("# Nodes: 9 Edges: 2\n1 2\n", "declares 2 edges.* lists 1"),
    "konect cut short": ("% sym\n% 5 3 3\n1 2\n", "cut short"),
    "counts cut short": ("4 4 9\n1 2\n2 3\n", "cut short"),
    "latin-1 gml": ('graph [ node [ id 0 label "São" ] ]'.encode("latin-1"), "not UTF-8"),
    "tgf": ("1 Ada\n2 Bo\n3 Cy\n#\n1 2\n2 3\n", "not read from this format"),
    "lgl": ("# a\nb 1\nc 2\n# b\nc 1\n", "not read from this format"),
    "multiline adjacency list": ("a 2\nb {}\nc {}\n", "not read from this format"),
    "a dict": ("{0: [1], 1: [2]}", "not read from this format"),
    "markdown": ("|from|to|\n|---|---|\n|a|b|\n", "'---'"),
    "arrows that point back": ("a <- b\nb <- c\n", "'<-'"),
    "a table of nodes": ("Id,Label\n0,Ada\n1,Bo\n", "table of nodes"),
    "neighbours in one cell": ("node,friends\na,b c\nb,c\n", "several nodes"),
    "one end and a weight": ("Target,Weight\na,1\nb,2\n", "one column of nodes"),
    "a total": ("from,to\na,b\nTotal,1\n", "row 3.*total"),
    "counts in words, cut short": ("# 3 nodes, 5 edges\n1 2\n2 3\n", "cut short"),
    "counts on two lines, cut short": ("# edges=5\n# nodes=3\n1 2\n2 3\n", "cut short"),
    "counts that may be cut short": ("9 8\n1 2\n2 3\n3 4\n", "header="),
    "pajek cut short": ("*Vertices 4\n1 a\n2 b\n", "cut short"),
    "a denied direction": ("# This is not a directed graph\n1 2\n", "directed="),
    "a former direction": ("# Originally a directed graph\n1 2\n", "directed="),
    "two pajek networks": ("*Vertices 1\n*Edges\n*Vertices 2\n", "several networks"),
}


@pytest.mark.parametrize("case", READ)
def test_dialect(write, case):
    text, expected = READ[case]
    try:
        graph = read_graph(write(text), self_loops="as-given")
    except InputError as error:
        assert "directed=" in str(error) and not re.search("(?i)directed|sym|^p |graph|[*]", text)
        graph = read_graph(write(text), directed=False, self_loops="as-given")
    assert describe(graph) == expected


@pytest.mark.parametrize("case", REFUSED)
def test_refusal_names_the_cause(write, case):
    content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read_graph(write(content))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("n_arms", [3, 4, 5, 12, 230])
def test_what_other_libraries_write(tmp_path, n_arms, directed):
    graph = nx.gnp_random_graph(n_arms, min(0.5, 6 / n_arms), seed=n_arms, directed=directed)
    nx.add_path(graph, range(n_arms))
    dense, path = nx.to_numpy_array(graph, dtype=int), tmp_path / "graph"
    frame = pd.DataFrame(dense)
    named = frame.rename(index="n{}".format, columns="n{}".format)
    links = [{"source": u, "target": v} for u, v in graph.edges]
    node_link = {"directed": directed, "nodes": [{"id": u} for u in graph], "links": links}
    writers = {
        "edgelist": lambda: nx.write_edgelist(graph, path),
        "graphml": lambda: nx.write_graphml(graph, path),
        "gml": lambda: nx.write_gml(graph, path),
        "gexf": lambda: nx.write_gexf(graph, path),
        "adjlist, as edges": lambda: nx.write_adjlist(graph, path),
        "pajek": lambda: nx.write_pajek(graph, path),
        "json": lambda: path.write_text(json.dumps(node_link)),
        "mat": lambda: scipy.io.savemat(path, {"A": dense, "n": 3}, appendmat=False),
        "pandas edges": lambda: nx.to_pandas_edgelist(graph).to_csv(path),
        "pandas": lambda: frame.to_csv(path),
        "pandas, no index": lambda: frame.to_csv(path, index=False),
        "pandas, names": lambda: named.to_csv(path, sep="\t"),
        "savetxt": lambda: np.savetxt(path, dense, "%.1e"),
        "mtx array": lambda: write_mtx(path, dense),
        "mtx": lambda: write_mtx(path, nx.to_scipy_sparse_array(graph)),
    }
    for name, save in writers.items():
        save()
        found = read_graph(path, directed if "edge" in name else None, self_loops="as-given")
        assert np.array_equal(found.to_numpy(), dense), name


def write_mtx(path, matrix):
    with path.open("wb") as stream:
        scipy.io.mmwrite(stream, matrix)


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(READ)),
    st.integers(0, 200),
    st.integers(0, 3),
    st.text('0 1\n,"[a-.', max_size=3),
)
@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused_but_never_crashes(
    tmp_path_factory, case, at, cut, patch
):
    text = READ[case][0]
    path = tmp_path_factory.getbasetemp() / "damaged"
    at %= len(text)
    path.write_bytes((text[:at] + patch + text[at + cut :]).encode())
    try:
        assert read_graph(path).n_arms > 0
    except InputError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compression(write, suffix, module):
    packed = module.compress(b"1 2\n2 3\n")
    assert read_graph(write(packed, f"g.txt.{suffix}"), False).n_edges == 2
    with pytest.raises(InputError, match="cannot be read"):
        read_graph(write(packed[:-6], f"cut.{suffix}"))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("from,to\na,b\na,c\n", {"directed": True}, FORK),
        ("# Films directed by Lang\na b\nb c\n", {"directed": False}, NAMED),
        ("parent,child\na,b\na,c\n", {"header": True, "directed": True}, FORK),
        ("parent,child\na,parent\n", {"header": True, "directed": True}, "a parent | a>parent"),
        ("Up,b\na,b\nb,c\nc,b\n", {"header": True}, "a b c | a>b b>c c>b"),
        ("4 2\n1 2\n2 3\n", {"header": True, "directed": False}, "1 2 3 4 | 1-2 2-3"),
        ("from,to,sign\na,b,0\na,c,1\n", {"weight": False, "directed": True}, FORK),
        ("a: b\nb: a\n", {"format": "adjlist"}, "a b | a-b"),
        ("1 2 3\n2 3 1\n3 1 2\n", {"format": "adjlist", "directed": False}, "1 2 3 | 1-2 1-3 2-3"),
        ("1 2 3\n2 3 1\n3 1 2\n", {"format": "edgelist", "directed": True}, "1 2 3 | 1>2 2>3 3>1"),
        (
            "0 1 2\n1 3 4\n2 5 6\n",
            {"format": "adjlist", "directed": True},
            "0 1 2 3 4 5 6 | 0>1 0>2 1>3 1>4 2>5 2>6",
        ),
        ("x,y\na,b\nb,a\n", {"header": False}, "x y a b | x>y a>b b>a"),
        ("a,knows,b\na,knows,c\n", {"source": 1, "target": 3, "directed": True}, FORK),
        ("20 1 2\n40 2 3\n60 3 2\n80 2 1\n", {"source": 2, "target": 3}, PATH),
        (
            "id,boss,aide\n1,2,1\n2,2,3\n",
            {"source": "boss", "target": "aide", "directed": False},
            PATH,
        ),
        ("from,to\na,b\nB,c\nc,b\nb,a\n", {"ignore_case": True}, NAMED),
        ("from,to\na,A\nA,a\n", {"ignore_case": False}, "a A | a-A"),
        ("a b c\nb c\n", {"format": "adjlist", "directed": True}, "a b c | a>b a>c b>c"),
    ],
)
def test_one_message_names_every_option_that_is_needed(write, text, options, expected):
    with pytest.raises(InputError) as refusal:
        read_graph(write(text))
    assert all(f"{option}=" in str(refusal.value) for option in options)
    spelled = ",".join(f"{key}={value}" for key, value in options.items())
    assert describe(as_graph(f"{write(text)}:{spelled}", "as-given")) == expected


def test_stated_self_loops_are_never_overruled_unasked(write):
    matrix = [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
    network = nx.DiGraph(np.array(matrix))
    for source in (write("% asym\n0 0\n0 1\n0 2\n"), matrix, network, pd.DataFrame(matrix)):
        with pytest.raises(InputError, match="self_loops=as-given"):
            as_graph(source)
        assert as_graph(source, "as-given").to_numpy().tolist() == matrix
        assert as_graph(source, "add").has_self_loop.all()
    assert read_graph(write("% asym\n0 0\n2 1\n")).has_self_loop.all()  # Nothing reveals 2.


def test_adjacency_lists(write):
    graph = read_graph(write("# x\n3 1\n\n1 2 3\n2 1\n4\n", "g.adjlist"), self_loops="as-given")
    assert describe(graph) == "1 2 3 4 | 1-2 1-3"


def test_a_matlab_file_with_several_matrices(tmp_path):
    matrix = scipy.sparse.csc_array([[0.0, 2], [0, 0]])
    scipy.io.savemat(path := tmp_path / "g.mat", {"B": np.eye(3), "Problem": {"A": matrix}})
    with pytest.raises(InputError, match="variable="):
        read_graph(path)
    assert read_graph(path, variable="Problem").to_numpy().tolist() == [[1, 1], [0, 1]]


def test_an_edge_list_in_a_workbook(tmp_path):
    frame = pd.DataFrame({"From": [1, 2], "To": [2, 3]})
    frame.to_excel(path := tmp_path / "g.xlsx", startrow=2, startcol=1, index=False)
    assert describe(read_graph(path, False, self_loops="as-given")) == PATH


def test_a_field_of_any_length(write):
    assert read_graph(write(f'from,to,body\na,b,"{"1 2, " * 40_000}"\n'), True).n_arms == 2


def test_weights_on_request(write):
    path = write("from;to;weight\nb;a;0,25\na;c;0\nb;a;0,25\n")
    graph, weights = read_weights(path, directed=False)
    assert graph.labels == ("b", "a", "c") and graph.n_edges == 1
    assert weights.toarray().tolist() == [[0, 0.25, 0], [0.25, 0, 0], [0, 0, 0]]
    assert read_graph(path, False, weight=False).n_edges == 2


def test_the_argument_overrules_the_file_and_says_so(write):
    graph = read_graph(write("% asym\n1 2\n"), directed=False)
    assert graph.reveals(1).tolist() == [0, 1] and "says it is directed" in graph.notes[0]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("1 2\n2 9\n", "with gaps"),
        ("# Nodes: 9 Edges: 1\n1 2\n2 3\n", "declares 1 edges"),
        ("1 2\n2 3\n3 4\n4 x\n", "'x' is not"),
        ("Source,Target,weight\na,b,3\n", "Weights were ignored"),
        ("My friends\nSource,Target\na,b\n", "Skipped the title"),
    ],
)
def test_doubts_are_noted(write, text, note):
    assert note in " ".join(read_graph(write(text), False).notes)


def test_a_symmetric_matrix_keeps_both_triangles_when_read_as_directed(write):
    assert read_graph(write(READ["mtx"][0]), directed=True).n_edges == 4


@pytest.mark.parametrize("prefix", ["", "n"])
def test_a_late_oddity_in_a_long_list(write, prefix):
    text = "".join(f"{prefix}{u},{prefix}{u + 1}\n" for u in range(100_000))
    graph = read_graph(write(text), directed=True, self_loops="as-given")
    assert np.array_equal(graph.edges()[1], np.arange(1, 100_001))
    with pytest.raises(InputError, match="line 100001: expected 2 columns"):
        read_graph(write(text + "1,2,x\n"))


def test_format_settles_an_ambiguous_file(write):
    path = write("0 1\n0 0\n")
    assert read_graph(path, format="adjacency").directed
    assert read_graph(path, False, format="edgelist", self_loops="add").n_edges == 1
    with pytest.raises(InputError, match="Did you mean 'graphml'"):
        read_graph(path, format="graphlm")


def test_a_misspelt_path_gets_a_near_match(write):
    path = write("1 2\n", "friends.csv")
    with pytest.raises(InputError, match=r"Did you mean .*friends\.csv"):
        read_graph(path.with_name("freinds.csv"))


def test_an_edge_list_loads_without_pandas(write):
    code = "import sys, fbg_gym.graphs as g; g.read_graph(sys.argv[1], True); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, write("a,b\n")], text=True)
    assert "pandas" not in modules.split()


@pytest.mark.parametrize(
    "text",
    [
        "id,u,v\n0,10,11\n1,11,12\n",
        "time,node1,node2\n20,10,11\n40,11,12\n",
        "weight,target_user,source_user\n3,11,10\n4,12,11\n",
        "id,friend,weight\n10,11,1\n11,12,5\n",
    ],
)
def test_the_header_says_which_columns_are_the_ends(write, text):
    graph = read_graph(write(text), directed=True, self_loops="as-given")
    assert list(graph.to_networkx().edges) == [(10, 11), (11, 12)]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("c by Zoë\np edge 2 1\ne 1 2\nf 1 3\n", [1, 2]),
        ("%%MatrixMarket matrix coordinate pattern general\n% Zoë\n2 2 1\n1 2\n", [1, 2]),
    ],
)
def test_a_comment_need_not_be_utf_8(write, text, labels):
    assert list(read_graph(write(text.encode("latin-1"))).labels) == labels


def test_a_gml_label_may_hold_escaped_quotes_or_end_in_a_backslash(write):
    text = r'graph [ node [ id 0 label "say \"hi\"" ] node [ id 1 label "C:\" ] ]'
    assert read_graph(write(text)).labels == ('say "hi"', "C:\\")
