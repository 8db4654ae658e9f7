"""ARFF, Parquet and sparse npz files, the types of a DataFrame, and formats refused by name."""

import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fbg_gym.errors import InputError
from fbg_gym.graphs import read_graph
from fbg_gym.losses import read_table
from fbg_gym.settings.contextual.labelled import read_labelled

ARFF = """% Birds
@RELATION birds
@attribute 'wing span' real
@attribute ring {1, 2, NA}
@attribute kind {gull, Gull}
@data
0.5,1,gull
?,2,Gull
1.5,NA,Gull
2.5,?,gull
1,2,gull
"""


@pytest.mark.parametrize("name", ["birds.arff", "birds.txt"])
def test_arff_declares_its_names_types_and_gaps(write, name):
    path = write(ARFF, name)
    with pytest.raises(InputError, match=r"row 2, column 'wing span'.*missing=drop"):
        read_labelled(path, "kind")
    table = read_labelled(path, "kind", scale=False, missing="drop")
    assert table.names == ("wing span", "ring=1", "ring=2", "ring=NA", "constant")
    assert table.features.tolist() == [[0.5, 1, 0, 0, 1], [1.5, 0, 0, 1, 1], [1, 0, 1, 0, 1]]
    assert [table.labels[at] for at in table.classes] == ["gull", "Gull", "gull"]


def test_parquet_holds_tables_logs_and_edges(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"from": ["NA", "US"], "to": ["US", "ZA"], "loss": [0.25, 0.5]})
    frame.to_parquet(path := tmp_path / "t.parquet")
    assert read_table(path, columns="loss").losses.tolist() == [[0.25], [0.5]]
    assert read_table(path, arm="from", value="loss").labels == ("NA", "US")
    graph = read_graph(path, directed=True)
    assert (graph.labels, graph.n_edges) == (("NA", "US", "ZA"), 2)


def test_parquet_without_pyarrow_says_what_to_install(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_table(write(b"PAR1", "t.parquet"))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "adj_"])
def test_a_sparse_npz_is_an_adjacency_matrix(tmp_path, form):
    dense = np.array([[0, 2, 0], [0, 0, 1], [0, 0, 0]])
    matrix = scipy.sparse.csr_array(dense)
    path = tmp_path / "g.npz"
    if form == "adj_":
        parts = ("data", "indices", "indptr", "shape")
        np.savez(path, **{f"adj_{part}": getattr(matrix, part) for part in parts})
    else:
        scipy.sparse.save_npz(path, matrix.asformat(form))
    assert np.array_equal(read_graph(path, self_loops="as-given").to_numpy(), dense > 0)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.eye(2)}, "no sparse matrix"),
        ({"format": "csr", "shape": [2, 3]}, "must be square"),
        ({"format": "csr", "shape": [10**9] * 2}, "limit"),
        (
            {"adj_data": [1], "adj_indices": [7], "adj_indptr": [0, 1, 1], "adj_shape": [2, 2]},
            "< 2",
        ),
    ],
)
def test_a_faulty_npz_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "g.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / "g.npz")


@pytest.mark.parametrize("read", [read_table, read_graph, lambda path: read_labelled(path, 1)])
def test_libsvm_is_refused_by_name(write, read):
    with pytest.raises(InputError, match="libsvm"):
        read(write("+1 1:0.5 3:-2\n-1 2:1e-3\n+1 1:1 2:1 3:1\n"))


def test_times_of_day_are_not_libsvm(write):
    assert read_table(write("0.5 10:30\n0.25 10:45\n"), columns=1).horizon == 2


def test_a_frames_types_are_obeyed():
    frame = pd.DataFrame(
        {
            "land": ["NA", "EU"] * 2,
            "size": pd.Categorical([1, 1, 2, 2]),
            "route": ["007", "12", "12", "12"],
            "up_to_date": [True, False, False, False],
            "kind": ["01", "01", "02", "01"],
        }
    )
    table = read_labelled(frame, "kind")
    names = "land=EU land=NA size=1 size=2 route=007 route=12 up_to_date constant"
    assert (table.names, table.labels) == (tuple(names.split()), ("01", "02"))
