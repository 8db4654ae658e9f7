"""Rules of the layout that import-linter cannot express."""

import ast
import importlib
import pkgutil
from pathlib import Path

import fbg_agents
import fbg_gym

GYM = Path(fbg_gym.__file__).parent
AGENTS = Path(fbg_agents.__file__).parent


def nodes(folder):
    for file in sorted(folder.rglob("*.py")):
        yield from ((file, node) for node in ast.walk(ast.parse(file.read_bytes())))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def imported(node):
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def private_members(folder):
    found = set()
    for _, node in nodes(folder):
        if isinstance(node, ast.FunctionDef):
            found.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            found.add(getattr(node, "attr", getattr(node, "id", "")))
    return set(filter(is_private, found))


def test_the_agents_import_nothing_private_from_the_gym():
    names = [name for _, node in nodes(AGENTS) for name in imported(node)]
    gyms = [name.split(".") for name in names if name.startswith("fbg_gym")]
    assert gyms and not [parts for parts in gyms if any(map(is_private, parts))]


def test_the_agents_read_no_private_attribute_of_the_gym():
    only_the_gyms = private_members(GYM) - private_members(AGENTS)
    read = [(file.name, n.attr) for file, n in nodes(AGENTS) if isinstance(n, ast.Attribute)]
    assert only_the_gyms and not [each for each in read if each[1] in only_the_gyms]


def test_every_subpackages_agents_are_registered():
    packages = [each.name for each in pkgutil.iter_modules([AGENTS]) if each.ispkg]
    modules = [importlib.import_module(f"fbg_agents.{name}") for name in packages]
    listed = [name for module in modules for name in getattr(module, "NAMES", ())]
    assert sorted(listed) == sorted(fbg_agents.names())
