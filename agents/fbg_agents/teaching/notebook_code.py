"""Takes from a student's notebook the code that one class needs, and leaves the experiments."""

import ast
import json
import re
import symtable
from pathlib import Path

from fbg_gym.errors import InputError

_DEFINITIONS = ast.ClassDef, ast.FunctionDef
_IMPORTS = ast.Import, ast.ImportFrom
_ASSIGNMENTS = ast.Assign, ast.AnnAssign, ast.AugAssign


def code_for(path: Path, name: str) -> str:
    """The top-level imports, definitions and assignments that ``name`` depends on, in order.

    A cell with a syntax error is left out, unless it is the one that defines ``name``. Cells
    after the last that defines it may add names, but change none: they hold the experiments.
    """
    cells: list[list[ast.stmt]] = []
    for number, source in enumerate(_code_cells(path), 1):
        try:
            cells.append(ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body)
        except SyntaxError as error:
            if re.search(rf"(?m)^class {re.escape(name)}\b", source):
                raise InputError(f"Code cell {number} has a SyntaxError: {error}") from None
    last = max((i for i, cell in enumerate(cells) if _defines(cell, name)), default=len(cells))
    statements = [each for cell in cells[: last + 1] for each in cell]
    bound = set[str]().union(*map(_binds, statements))
    statements += [each for cell in cells[last + 1 :] for each in cell if not _binds(each) & bound]
    needed, kept = {name}, set[int]()
    while more := {i for i, each in enumerate(statements) if _binds(each) & needed} - kept:
        kept |= more
        needed = needed.union(*(_free_names(statements[i]) for i in more), {"*"})
    return "\n".join(ast.unparse(statements[i]) for i in sorted(kept))


def _code_cells(path: Path) -> list[str]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The file is not a Jupyter notebook ({error}).") from None


def _defines(cell: list[ast.stmt], name: str) -> bool:
    return any(isinstance(each, ast.ClassDef) and each.name == name for each in cell)


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.Try) and isinstance(statement.body[0], _IMPORTS):
        return set[str]().union(*map(_binds, statement.body))
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, _IMPORTS):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if not isinstance(statement, _ASSIGNMENTS):
        return set()
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return {node.id for each in targets for node in ast.walk(each) if isinstance(node, ast.Name)}


def _free_names(statement: ast.stmt) -> set[str]:
    """The global names that it reads. A method's own ``p`` is not the notebook's ``p``."""
    tables = [symtable.symtable(ast.unparse(statement), "<cell>", "exec")]
    names = set()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        names |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return names
