"""Takes from a student's notebook the code of one class, as it stood when they checked it."""

import ast
import builtins
import json
import re
import symtable
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from fbg_gym.callables.writes import CHANGING_METHODS
from fbg_gym.errors import InputError

_DEFINITIONS = ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef
_IMPORTS = ast.Import, ast.ImportFrom
_MAGICS_THAT_RUN_CODE = "time", "capture", "prun"
"""What the code under these defines stays in the notebook."""


class _Cell(NamedTuple):
    """A code cell. ``execution_count`` is Jupyter's execution count, or 0 if it was never run."""

    execution_count: int
    statements: list[ast.stmt]


def versions_of(path: Path, name: str) -> list[str]:
    """The code that the class ``name`` needs at each ``check_agent(name)``, the latest first.

    The cells are read from the top, and also in the order in which they were last run. If the
    class is never checked, it is taken as the last cell that defines it leaves it, and also as
    later statements change it, such as ``Agent.update = update``.
    A cell with a syntax error is left out, unless no other defines the class.
    """
    cells = _read_cells(path, name)
    as_run = sorted(
        (cell for cell in cells if cell.execution_count), key=lambda cell: cell.execution_count
    )
    versions = []
    for ordered in (cells, as_run) if len(as_run) > 1 else (cells,):
        statements = [each for cell in ordered for each in cell.statements]
        for i in reversed(range(len(statements))):
            if _checks(statements, i, name) and any(name in _binds(s) for s in statements[:i]):
                versions.append(_code_at(statements, i, name))
    if versions:
        return list(dict.fromkeys(versions))
    statements = []
    end = 0
    for cell in cells:
        statements += cell.statements
        if any(name in _replaces(each) for each in cell.statements):
            end = len(statements)
    changes = [i + 1 for i in range(end, len(statements)) if name in _binds(statements[i])]
    return [_code_at(statements, at, name) for at in (*changes[-1:], end or len(statements))]


def _read_cells(path: Path, name: str) -> list[_Cell]:
    try:
        stored = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in stored]
        counts = [int(cell.get("execution_count") or 0) for cell in stored]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The file is not a Jupyter notebook ({error}).") from None
    cells = []
    broken = None
    for number, (source, count) in enumerate(zip(sources, counts, strict=True), 1):
        try:
            cells.append(_Cell(count, _parse(source)))
        except SyntaxError as error:
            if re.search(rf"(?m)^class {re.escape(name)}\b", source):
                broken = f"Code cell {number} has a SyntaxError: {error}"
    if broken and not any(name in _binds(each) for cell in cells for each in cell.statements):
        raise InputError(broken)
    return cells


def _parse(source: str) -> list[ast.stmt]:
    """The statements of a cell, in plain Python."""
    tree = ast.parse(TransformerManager().transform_cell(source))  # type: ignore[no-untyped-call]
    statements: list[ast.stmt] = _WithoutIPython().visit(tree).body
    return statements


class _WithoutIPython(ast.NodeTransformer):
    """Keeps the code under a magic such as ``%time``. Drops shell commands and other magics."""

    def visit_Expr(self, node: ast.Expr) -> ast.stmt | list[ast.stmt]:
        arguments = _ipython_arguments(node.value)
        if arguments is None:
            return node
        if len(arguments) > 1 and arguments[0] in _MAGICS_THAT_RUN_CODE:
            return _parse(arguments[-1]) or ast.Pass()
        return ast.Pass()

    def visit_Assign(self, node: ast.Assign) -> ast.Assign:
        match _ipython_arguments(node.value):
            case ["time", code]:
                node.value = ast.parse(code, mode="eval").body
        return node


def _ipython_arguments(node: ast.expr) -> list[str] | None:
    """The strings in a call such as ``get_ipython().system("ls")``, or None for other code."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")))):
            return [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
    return None


def _checks(statements: list[ast.stmt], at: int, name: str) -> bool:
    """Whether statement ``at`` calls ``check_agent`` on the class or on an instance of it."""
    if isinstance(statements[at], _DEFINITIONS):
        return False
    for call in ast.walk(statements[at]):
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("check_agent"):
            given = _names_in([*call.args, *call.keywords])
            sources = [statements[i] for each in given for i in _sources(statements, each, at)]
            values = [each.value for each in sources if isinstance(each, ast.Assign)]
            if name in given | _names_in(values):
                return True
    return False


def _names_in(trees: Iterable[ast.AST]) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _code_at(statements: list[ast.stmt], end: int, name: str) -> str:
    """The statements that give ``name`` its value before statement ``end``, and all they need."""
    kept: set[int] = set()
    wanted = [(name, end), ("*", end)]
    while wanted:
        for i in _sources(statements, *wanted.pop()):
            if i in kept:
                continue
            kept.add(i)
            reads = _free_names(statements[i])
            wanted += [(each, i) for each in reads]
            if isinstance(statements[i], _DEFINITIONS):  # A function reads its globals when called.
                wanted += [(each, end) for each in reads]
    # In a notebook, these hold for all later cells. In a file, they must come first.
    future = [i for i, each in enumerate(statements) if getattr(each, "module", "") == "__future__"]
    return "\n".join(ast.unparse(statements[i]) for i in (*future, *sorted(kept - set(future))))


def _sources(statements: list[ast.stmt], name: str, end: int) -> list[int]:
    """The last statement before ``end`` that sets ``name``, and those that then change it.

    A name that nothing sets before ``end`` comes from a cell further down that was run earlier.
    """
    found = []
    setters = {
        each.name
        for each in statements[:end]
        if isinstance(each, ast.FunctionDef) and name in _declared_global(each)
    }
    for i in reversed(range(end)):
        if name in _binds(statements[i]) or _called_by(statements[i]) in setters:
            found.append(i)
            if name in _replaces(statements[i]) and name != "*":
                break
    if found or hasattr(builtins, name):
        return found
    return [i for i in range(end, len(statements)) if name in _replaces(statements[i])][:1]


def _declared_global(function: ast.FunctionDef) -> set[str]:
    return {name for each in function.body if isinstance(each, ast.Global) for name in each.names}


def _called_by(statement: ast.stmt) -> str | None:
    """The function's name, if the statement is just a call such as ``set_up()``."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
            return name
    return None


def _replaces(statement: ast.stmt) -> set[str]:
    """The global names that the statement surely gives a new value. ``import *`` gives "*"."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, _IMPORTS):
        return {alias.asname or alias.name for alias in statement.names}
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        names = [node for each in targets for node in ast.walk(each) if isinstance(node, ast.Name)]
        return {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return set()


def _binds(node: ast.AST) -> set[str]:
    """The global names that a statement may set or change, as ``Agent.c = 2`` changes ``Agent``."""
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, _IMPORTS):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id="setattr"), args=[changed, *_])):
            return _root_of(changed)
        case ast.Expr(value=ast.Call(func=ast.Attribute() as f)) if f.attr in CHANGING_METHODS:
            return _root_of(f)
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return _root_of(node)
        case ast.Subscript(ctx=ast.Store()):
            return _root_of(node)
        case ast.comprehension() | ast.Lambda():  # Their variables are their own.
            return set()
    return set[str]().union(*map(_binds, ast.iter_child_nodes(node)))


def _root_of(node: ast.expr) -> set[str]:
    """The name with which an expression such as ``table[0].rates`` starts, if any."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _free_names(statement: ast.stmt) -> set[str]:
    """The global names that it reads. A method's own ``p`` is not the notebook's ``p``."""
    tables = [symtable.symtable(ast.unparse(statement), "<cell>", "exec")]
    names = set()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            # In a class body, `eta = eta` reads the global although the name is local.
            if symbol.is_referenced() and (symbol.is_global() or table.get_type() == "class"):
                names.add(symbol.get_name())
    return names
