"""Adjacency matrices: as a grid of cells, with or without names, and as SciPy reads them."""

import io
import re
import zipfile
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from fbg_gym.errors import InputError
from fbg_gym.graphs.readers._listing import Listing, check_header
from fbg_gym.io.cells import clean_name, counts, is_number, is_word, name_key
from fbg_gym.io.files import InputFile
from fbg_gym.io.sheet import Sheet, as_labels
from fbg_gym.labels import checked_labels, match_labels
from fbg_gym.limits import check_dense_size

_BINARY = re.compile(r"(?i)([01]([.,]0*)?(e\+00)?|true|false|nan)?")
_FRACTION = re.compile(r"(?i)0?[.,]0*[1-9]\d*|[1-9]([.,]\d+)?e-\d+")
_TOTALS = ("all", "sum", "total", "grandtotal")


def looks_like_matrix(sheet: Sheet) -> bool:
    """Whether the rows are those of an adjacency matrix, even a faulty one, and not edges."""
    if min(sheet.cells.shape) < 2:
        return False
    top, has_names = _margins(sheet)
    body = sheet.cells[bool(top) :, has_names:]
    n_rows, size = body.shape
    if size == 2 < n_rows - 1 and counts(top):  # pandas numbers the rows and columns of pairs.
        return False
    sample = body[:200, :3].ravel().tolist()
    numeric = 2 * sum(map(is_word, sample)) < len(sample)
    if numeric and has_names and len(set(top) & set(sheet.texts(0)[1:])) > 1:
        return True
    if any(map(is_word, sample)):
        return False
    if all(map(_BINARY.fullmatch, sample)):
        return bool(size > 2 or n_rows == size == 2)
    if size > 4:
        return bool(n_rows == size or not sheet.cells[0, 0] or size > (50 if top else 8))
    hollow = all(re.fullmatch(r"[0.,]*(e\+00)?", cell) for cell in body.diagonal())
    chances = any(map(_FRACTION.fullmatch, body[:, :2].flat))  # These cannot be an edge's ends.
    return bool(n_rows == size and (chances or (size > 2 and (hollow or not sheet.cells[0, 0]))))


def read_adjacency(sheet: Sheet, header: bool | None = None) -> Listing:
    """Read a square grid in which the cell in row u and column v says whether u reveals v."""
    top, has_names = _margins(sheet)
    if header is not None:
        top = sheet.cells[0, has_names:].tolist() if header else []
    body = sheet.take(slice(1 if top else 0, None))
    n_arms = sheet.width - has_names
    check_dense_size(sheet.name, n_arms, "Save the graph as an edge list.")
    if len(body.rows) != n_arms:
        raise InputError(
            f"{sheet.name} has {len(body.rows)} rows and {n_arms} columns. An adjacency matrix "
            "must be square, with a row and a column for every node; for an edge list, set "
            "format=edgelist."
        )
    blank = body.cells == ""
    if blank.any():
        sheet.notes.append("Empty cells were read as 0.")
    body.cells = np.where(blank, "0", body.cells)
    values = body.numbers(list(range(has_names, sheet.width)))
    columns = list(map(clean_name, top))
    names = list(map(clean_name, body.texts(0, None))) if has_names else columns
    if columns and columns != names:
        try:
            order = match_labels(names, columns)
        except InputError:
            order = None
        if order is not None:
            values = values[:, order]
        elif set(names) & set(columns) and (strays := [n for n in names if n not in columns]):
            raise InputError(f"{sheet.name}: the row {strays[0]!r} has no column of that name.")
        else:
            sheet.notes.append("Rows and columns have different names; they were paired in order.")
        names = columns if all(map(is_number, names)) and order is None else names
    if names and name_key(names[-1]) in _TOTALS and np.allclose(values[-1], values[:-1].sum(0)):
        sheet.notes.append(f"Left out the row and column {names[-1]!r}, which sum up the others.")
        names = names[:-1]
        values = values[:-1, :-1]
        n_arms -= 1
    if not names and n_arms < 5:
        sheet.notes.append("Read as an adjacency matrix. For edges, set format=edgelist.")
    labels = checked_labels(as_labels(names), n_arms) if names else None
    return _listing(values, labels or range(n_arms), sheet.notes)


def _margins(sheet: Sheet) -> tuple[list[str], bool]:
    """The names above the columns, if any, and whether there are names before the rows."""
    top = sheet.cells[0].tolist()
    firsts = sheet.texts(0, sheet.width + 9)[1:]
    distinct = all(firsts) and len(set(firsts)) == len(firsts) > 0
    worded = distinct and all(map(is_word, firsts))
    one_short = distinct and not top[-1] and all(top[:-1])
    if one_short and (set(top[:-1]) == set(firsts) or all(map(is_word, top[:-1]))):
        return top[:-1], True  # R writes no corner cell.
    matched = set(firsts) == set(top[1:]) and (len(firsts) > 2 or is_word(top[0]))
    crossed = is_word(top[0]) and len({*top[1:]} & {*firsts}) > 2  # As pandas.crosstab saves.
    if distinct and (matched or crossed or (not top[0] and all(top[1:]))):
        return top[1:], True
    if 2 * sum(map(is_word, top[1:])) > len(top[1:]):
        has_names = worded or (distinct and len(firsts) == sheet.width - 1 > 2)
        return top[has_names:], has_names
    # Numbers as names make one row too many, and differ from each other as no row of 0 and 1 can.
    numbered = len(set(top)) == len(top) == len(firsts) > 2 and not worded
    binary = all(map(_BINARY.fullmatch, sheet.cells[1:200, :3].flat))
    hollow = numbered and counts(top) and all(map(_BINARY.fullmatch, sheet.cells[1:].diagonal()))
    is_header = numbered and (binary or (hollow and len(top) > 4))
    return top if is_header else [], worded


def read_matrix_market(file: InputFile) -> Listing:
    """Read a Matrix Market file, in coordinate or array form."""
    import scipy.io

    with file.binary() as stream, file.parsing("Matrix Market"):
        # Network Repository writes the banner with a single %.
        data = re.sub(rb"(?i)\A\W*MatrixMarket", b"%%MatrixMarket", stream.read())
        data = b"\n".join(data.splitlines()) + b"\n"
        n_arms, width, entries, form, _, symmetry = scipy.io.mminfo(io.BytesIO(data))
        if n_arms != width:
            raise file.error(f"the matrix is {n_arms:,} x {width:,}; it must be square.")
        if form == "array":
            check_dense_size(file.name, n_arms, "Save the matrix in coordinate form.")
        else:  # SciPy allocates what the header claims.
            found = len(re.findall(rb"(?m)^[ \t]*\d", data)) - 1
            check_header(file.name, n_arms, entries, found)
        listing = _listing(scipy.io.mmread(io.BytesIO(data)), range(1, n_arms + 1), [])
    listing.directed = None if symmetry == "general" else False
    return listing


def read_matlab(file: InputFile, variable: str | None = None) -> Listing:
    """Read the square matrix of a MATLAB file, or SuiteSparse's ``Problem.A``."""
    import scipy.io

    with file.binary() as stream, file.parsing("MATLAB data (version 7 or older)"):
        shapes = {
            name: shape
            for name, shape, kind in scipy.io.whosmat(stream)
            if name == "Problem" or (shape[1:] == shape[:1] != (1,) and kind not in "cell char")
        }
        if variable not in shapes and (variable is not None or len(shapes) != 1):
            raise file.error(f"set variable= to one of its square matrices: {list(shapes)}.")
        name = variable or next(iter(shapes))
        check_header(file.name, shapes[name][0])
        matrix = scipy.io.loadmat(stream, variable_names=[name], simplify_cells=True)[name]
        matrix = matrix["A"] if isinstance(matrix, dict) else matrix
        if matrix.shape[0] != matrix.shape[1]:
            raise file.error(f"the matrix has the shape {matrix.shape}; it must be square.")
        return _listing(matrix, range(1, matrix.shape[0] + 1), [])


def read_npz(file: InputFile) -> Listing:
    """Read what ``scipy.sparse.save_npz`` writes, or CSR arrays called ``adj_data`` and so on."""
    import scipy.sparse

    with file.binary() as stream, file.parsing("NumPy data with a sparse matrix"):
        with zipfile.ZipFile(stream) as archive:
            file.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        stream.seek(0)
        with np.load(stream, allow_pickle=False) as arrays:
            prefix = next((p for p in ("adj_", "adj_matrix.") if f"{p}indptr" in arrays), "")
            if f"{prefix}shape" not in arrays:
                raise file.error(
                    f"it holds {list(arrays)[:8]}, and no sparse matrix. Save the adjacency "
                    "matrix with scipy.sparse.save_npz, or load it and pass the array."
                )
            shape = tuple(arrays[f"{prefix}shape"].tolist())
            if len(shape) != 2 or shape[0] != shape[1]:
                raise file.error(f"the matrix has the shape {shape}; it must be square.")
            check_header(file.name, shape[0])
            if prefix:
                parts = tuple(arrays[prefix + part] for part in ("data", "indices", "indptr"))
                matrix = scipy.sparse.csr_array(parts, shape)
            else:
                stream.seek(0)
                matrix = scipy.sparse.load_npz(stream)
        if hasattr(matrix, "check_format"):  # SciPy's loops trust the indices.
            matrix.check_format(full_check=True)
        return _listing(matrix.tocoo(), range(shape[0]), [])


def _listing(matrix: Any, labels: Sequence[Hashable], notes: list[str]) -> Listing:
    edges = np.column_stack(matrix.nonzero()).astype(np.int64)
    cells = matrix.tocoo().data if hasattr(matrix, "tocoo") else matrix.ravel()
    weights = cells[cells != 0]
    if not np.isfinite(weights).all():
        raise ValueError("a cell holds no finite number.")
    weights = np.abs(weights) if weights.dtype.kind == "c" else weights.astype(float)
    return Listing(labels, edges, weights, matrix=True, notes=notes)
