"""The user's own code: telling it from what is installed, and loading a file of it."""

import contextlib
import functools
import inspect
import os
import re
import sys
import time
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fbg_gym.errors import InputError, unknown
from fbg_gym.io.files import InputFile
from fbg_gym.source_code import in_library

OURS = ("fbg_gym", "fbg_agents")
LOADED_AT = time.time()
"""When fbg_agents was imported."""
_FUNCTION = re.compile(r"(?P<file>.+\.py):\s*(?P<name>\w+)")


class Loaded(NamedTuple):
    """What a Python file defines, and the bytes that were run: its own and its neighbours'."""

    module: types.ModuleType
    sources: dict[Path, bytes]


def is_installed(module: str | None) -> bool:
    """Whether a module is part of Python, of fbg-gym or of an installed package."""
    if module is None or module.partition(".")[0] in OURS:
        return True
    if module == "__main__" or module not in sys.modules:
        return False
    file = getattr(sys.modules[module], "__file__", None)
    places = [file] if file else list(getattr(sys.modules[module], "__path__", ()))
    return not places or in_library(places[0])


def load_file(path: Path) -> Loaded:
    """Run a Python file, which may import the modules beside it.

    None of them stays in ``sys.modules``. So an edit is seen the next time, two files may use the
    same names, and their classes are pickled with their code.
    """
    if not path.is_file():
        InputFile(path)  # Raises the error for a missing file, with a near match.
    path = path.absolute()
    source = path.read_bytes()
    with _neighbours(path.parent) as imported:
        module = _execute(path, source)
    return Loaded(module, {path: source} | {file: file.read_bytes() for file in sorted(imported)})


def names_function(value: object) -> bool:
    """Whether an option's value has the form ``file.py:function``."""
    return isinstance(value, str) and _FUNCTION.fullmatch(value) is not None


def load_functions(
    options: Mapping[str, Any], base: Path = Path(), load: Callable[[Path], Loaded] | None = None
) -> dict[str, Any]:
    """An env's options, in which each ``file.py:function`` is replaced by what it names.

    Args:
        base: The folder that paths start from.
        load: Runs a Python file. By default each is run once.
    """
    load = load or functools.cache(load_file)
    loaded = dict(options)
    for key, value in options.items():
        if not isinstance(value, str):
            continue
        if value.endswith(".py"):
            raise InputError(f"Name the function too, as in {key}={value}:my_{key}.")
        if form := _FUNCTION.fullmatch(value):
            path = base / os.path.expanduser(form["file"])
            defined = vars(load(path).module)
            if form["name"] not in defined:
                functions = [name for name, item in defined.items() if inspect.isfunction(item)]
                raise unknown(f"function in {path.name}:", form["name"], functions)
            loaded[key] = defined[form["name"]]
    return loaded


@contextlib.contextmanager
def _neighbours(folder: Path) -> Iterator[list[Path]]:
    """Allow imports from ``folder``. Then list them, and forget them."""
    imported: list[Path] = []
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)
    sys.dont_write_bytecode = True
    try:
        yield imported
    finally:
        sys.dont_write_bytecode = no_bytecode
        for name in [name for name in sys.modules.keys() - before if not is_installed(name)]:
            file = getattr(sys.modules[name], "__file__", None)
            if file and Path(file).is_relative_to(folder):
                imported.append(Path(file))
            if not file or Path(file).is_relative_to(folder):  # A namespace package has no file.
                del sys.modules[name]
        sys.path.remove(str(folder))


def _execute(path: Path, source: bytes) -> types.ModuleType:
    module = types.ModuleType(f"_fbg_agent_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = path.name + "".join(lines[-1:])
        raise InputError(f"{where} raised {type(error).__name__}: {error}") from error
    finally:
        del sys.modules[module.__name__]
    return module
