"""A file past a limit is refused before memory is spent on it."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from fbg_gym import limits
from fbg_gym.errors import InputError
from fbg_gym.graphs.readers import read_graph
from fbg_gym.io import files as _files
from fbg_gym.losses.readers import read_table

MTX = "%%MatrixMarket matrix {} real general\n"


def refused_cheaply(read, path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 8e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p edge 99999999999 1\ne 1 2\n", "limit"),
        ("p edge 5 99999999999\ne 1 2\n", "limit"),
        ("p edge 9000000 100000000\ne 1 2\n", "cut short"),
        (MTX.format("coordinate") + "5 5 99999999999\n1 2 1\n", "limit"),
        (MTX.format("coordinate") + "9000000 9000000 100000000\n1 2 1\n", "cut short"),
        (MTX.format("array") + "900000 900000\n1\n", "limit"),
        ("99999999999 3 0\n2\n\n1 2\n", "limit"),
        ("# Nodes: 99999999999 Edges: 1\n1 2\n", "limit"),
        ("% sym\n% 1 99999999999 99999999999\n1 2\n", "limit"),
        ("99999999999 1\n1 2 1\n", "limit"),
        (("0," * 10_001 + "\n") * 3, "limit"),
        ('<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>', "entity"),
    ],
    ids=lambda value: value[:30],
)
def test_lying_graph_header(write, text, message):
    refused_cheaply(read_graph, write(text), message)


@pytest.mark.parametrize(("rows", "message"), [(10**10, "limit"), (10**7, "too short")])
def test_lying_npy_header(write, rows, message):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (rows, 10)}
    np.lib.format.write_array_header_1_0(stream, header)
    refused_cheaply(read_table, write(stream.getvalue(), "t.npy"), message)


@pytest.mark.slow
def test_gzip_bomb(write):
    path = write(gzip.compress(b"1 2\n" * 2**20) * 2000, "bomb.gz")  # 8 GB
    refused_cheaply(read_graph, path, "unpacks to over 100 times")


def test_workbook_bomb(tmp_path, monkeypatch):
    import openpyxl  # noqa: F401  (its own memory is not the file's)

    monkeypatch.setattr(_files, "FREE_EXPANSION_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**24)
    refused_cheaply(read_table, tmp_path / "t.xlsx", "unpacks to over 100 times")


@pytest.mark.parametrize(
    ("read", "limit"),
    [(read_graph, "MAX_EDGES"), (read_table, "MAX_TABLE_CELLS"), (read_graph, "MAX_FILE_BYTES")],
)
def test_long_file(write, monkeypatch, read, limit):
    monkeypatch.setattr(limits, limit, 1000)
    refused_cheaply(read, write("1 0\n" * 10**6), "limit")
