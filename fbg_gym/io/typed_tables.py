"""Tables whose columns declare their types: DataFrames, arrays, and npy, Parquet and ARFF files."""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fbg_gym.errors import InputError
from fbg_gym.io.cells import as_text
from fbg_gym.io.files import InputFile
from fbg_gym.io.headers import flat_names
from fbg_gym.io.sheet import Kind, Sheet
from fbg_gym.limits import check_table_size


def typed_sheet(source: Any, name: str | None = None) -> Sheet:
    """The cells of a DataFrame, a Series or an array of numbers."""
    is_pandas = hasattr(source, "iloc")
    if not is_pandas and not (isinstance(source, np.ndarray) and source.dtype.kind in "biuf"):
        raise InputError(
            f"Expected a path, a DataFrame or an array of numbers, got {type(source).__name__}."
        )
    name = name or ("The DataFrame" if is_pandas else "The array")
    if source.ndim not in (1, 2) or not source.size:
        raise InputError(f"{name} has the shape {source.shape}; it needs rows and columns.")
    check_table_size(name, source.size)
    if is_pandas:
        return _frame_sheet(source.to_frame() if source.ndim == 1 else source, name)
    # A masked cell is missing, and a numpy.matrix becomes an array.
    values = np.asarray(np.ma.filled(source.astype(float), np.nan)).reshape(len(source), -1)
    kinds: list[Kind] = ["numbers"] * values.shape[1]
    return Sheet(name, values, np.arange(1, len(source) + 1), kinds=kinds)


def _frame_sheet(frame: Any, name: str) -> Sheet:
    letters = np.array([dtype.kind for dtype in frame.dtypes])
    floats = letters == "f"
    wholes = np.isin(letters, list("biu"))
    cells = np.empty(frame.shape, float if floats.all() else object)
    for chosen, dtype in ((floats, float), (wholes, object)):
        cells[:, chosen] = frame.loc[:, chosen].astype(dtype).fillna(np.nan).to_numpy()
    kinds: list[Kind] = ["numbers"] * len(letters)
    for at in np.flatnonzero(~(floats | wholes)):
        column = frame.iloc[:, at]
        cells[:, at] = np.where(column.isna(), "", np.array(list(map(as_text, column)), object))
        kinds[at] = _kind(column, beside_numbers=bool((floats | wholes).any()))
    table = Sheet(name, cells, np.arange(1, len(frame) + 1), kinds=kinds, index=frame.index)
    if list(frame.columns) == list(range(frame.shape[1])):
        return table
    if frame.columns.nlevels == 2:
        levels = ([str(name) for name in frame.columns.get_level_values(at)] for at in (0, 1))
        return table.headed(flat_names(*levels), 0)
    return table.headed(map(str, frame.columns), 0)


def _kind(column: Any, beside_numbers: bool) -> Kind:
    """Digits kept as strings are codes, unless the whole table was loaded as text."""
    if column.dtype.kind == "M":
        return "dates"
    if column.dtype.name == "category":
        return "categories"
    values = column.dropna()
    codes = len(values) and all(isinstance(value, str) and value.isdecimal() for value in values)
    return "categories" if codes and beside_numbers else "text"


def _read_npy(file: InputFile) -> Any:
    npy = np.lib.format
    with file.binary() as stream, file.parsing("NumPy data"):
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
        check_table_size(f"{file.name}, by its header,", math.prod(shape))
        if dtype.kind not in "biuf":
            raise file.error(f"it holds the type {dtype}; save an array of plain numbers.")
        if not 0 <= math.prod(shape) * dtype.itemsize <= file.size - stream.tell():
            raise file.error(f"it is too short for the shape {shape} that its header declares.")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _read_parquet(file: InputFile) -> Any:
    import pandas as pd

    try:
        parquet = importlib.import_module("pyarrow.parquet")
    except ImportError:
        raise file.error("reading Parquet needs pyarrow. Run: pip install pyarrow") from None
    with file.binary() as stream, file.parsing("Parquet"):
        declared = parquet.read_metadata(stream)
        check_table_size(f"{file.name}, by its header,", declared.num_rows * declared.num_columns)
        return pd.read_parquet(stream)


def _read_arff(file: InputFile) -> Any:
    import pandas as pd
    from scipy.io import arff

    with file.text() as stream, file.parsing("ARFF with dense numeric, nominal or date columns"):
        records, declared = arff.loadarff(stream)
    frame = pd.DataFrame(records)
    for name in declared.names():
        if declared[name][0] == "nominal":
            values = frame[name].str.decode("utf-8")
            frame[name] = values.where(values != "?").astype("category")
    return frame


TYPED_READERS: dict[str, Callable[[InputFile], Any]] = {
    ".npy": _read_npy,
    ".parquet": _read_parquet,
    ".arff": _read_arff,
}
"""By suffix, what gives a file's array or DataFrame."""
