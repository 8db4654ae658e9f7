"""What we need of numba's private API is there, and stays within kernels/_numba."""

import ast
import importlib
import inspect
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import compiler
from numba.core.registry import cpu_target

import fbg_gym.kernels
from fbg_gym.kernels import _numba, hints, lanes
from fbg_gym.kernels._numba import cache, dispatcher, llvm_pipeline, lowering, routines, structs
from fbg_gym.kernels._numba.typing_rules import TypingRules

KERNELS = Path(fbg_gym.kernels.__file__).parent
PRIVATE_FILES = sorted((KERNELS / "_numba").glob("[!_]*.py"))

OVERRIDDEN = {
    cache.DiskCache: ["load_overload", "save_overload"],
    dispatcher.Compiled: ["_numba_type_"],
    llvm_pipeline._Whole: [
        "add_linking_library",
        "add_ir_module",
        "_optimize_functions",
        "_optimize_final_module",
        "_finalize_final_module",
    ],
    llvm_pipeline.WholeCompiler: ["compile_extra"],
    llvm_pipeline._Typing: ["run_pass", "_name"],
    llvm_pipeline._Rewriting: ["run_pass", "_name"],
    llvm_pipeline._Lowering: ["lowering_class", "_name"],
    llvm_pipeline._PartCompiler: ["define_pipelines"],
    lowering.CheckedLower: ["lower_inst", "typeof", "loadvar", "return_exception"],
    routines.Call: ["key", "get_call_type", "get_call_signatures", "get_impl_key"],
    structs._Attributes: ["generic_resolve"],
}
"""Members of numba's classes. If one were renamed, our override would silently go unused."""


def numbas_names(file):
    """The dotted names from numba and llvmlite that a file imports, or reads from its imports."""
    tree = ast.parse(file.read_bytes())
    imported = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    names = set(imported.values())
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in imported:
            names.add(f"{imported[node.value.id]}.{node.attr}")
    return {name for name in names if name.startswith(("numba", "llvmlite"))}


def exists(name):
    first, *rest = name.split(".")
    found = importlib.import_module(first)
    for part in rest:
        if not hasattr(found, part):
            return False
        found = getattr(found, part)
    return True


def test_every_name_that_we_import_or_look_up_exists():
    names = set().union(*map(numbas_names, PRIVATE_FILES))
    assert "numba.core.cgutils.alloca_once" in names
    assert not exists("numba.core.cgutils.alloca_twice")
    assert [name for name in sorted(names) if not exists(name)] == []


@pytest.mark.parametrize("cls", OVERRIDDEN, ids=lambda cls: cls.__name__)
def test_every_member_that_we_override_exists(cls):
    (base,) = cls.__bases__
    assert base.__module__.startswith("numba")
    assert [name for name in OVERRIDDEN[cls] if not hasattr(base, name)] == []


def test_every_attribute_that_we_read_or_replace_exists():
    plain = numba.njit(lambda x: x + 1)
    plain(1)
    (result,) = plain.overloads.values()
    needed = [
        (plain, ["_cache", "targetoptions", "py_func"]),
        (result.library, ["_final_module", "_finalized", "has_dynamic_globals"]),
        (result.library.codegen, ["_data_layout", "_tm", "magic_tuple"]),
        (result.fndesc, ["llvm_func_name", "restype"]),
        (compiler.Flags(), ["nrt", "boundscheck", "forceinline", "no_compile"]),
        (cpu_target.target_context, ["subtarget", "insert_user_function", "enable_boundscheck"]),
        (cpu_target.typing_context, [name for name in vars(TypingRules) if name[0] != "_"]),
        (cache.CompileResultCacheImpl(exists), ["reduce", "rebuild", "locator"]),
        (numba.types.BaseTuple, ["from_types"]),
    ]
    assert [name for owner, names in needed for name in names if not hasattr(owner, name)] == []


def test_every_pass_that_we_replace_or_skip_is_in_numbas_pipeline():
    source = inspect.getsource(compiler.DefaultPassBuilder)
    ours = llvm_pipeline._Rewriting, llvm_pipeline._Typing, llvm_pipeline._Lowering
    passes = [*(each.__base__ for each in ours), *llvm_pipeline._FOR_NEW_OBJECTS]
    assert [each for each in passes if f"add_pass({each.__name__}," not in source] == []


def test_the_public_modules_import_only_numbas_public_names():
    public = ("numba", "numba.types", "numba.extending.is_jitted")
    public_members = ("numba.types.", "numba.config", "numba.jit", "numba.typeof")
    names = set().union(*map(numbas_names, KERNELS.glob("*.py")))
    assert names and not [n for n in names if n not in public and not n.startswith(public_members)]


def test_the_python_and_the_llvm_forms_agree_on_their_sizes():
    assert (hints.SCRATCH, lanes.WIDTH) == (_numba.hints.SCRATCH, _numba.lanes.WIDTH)


@pytest.mark.slow
def test_nothing_private_is_imported_with_the_compiler_off():
    code = (
        "import sys, fbg_agents; fbg_agents.compare('noisy', ['ucb-n'], horizon=9, workers=1); "
        "sys.exit([name for name in sys.modules if 'kernels._numba' in name] or 0)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


@pytest.mark.parametrize("product", [lambda a: a @ a, lambda a: np.dot(a, a)])
def test_a_users_own_numba_code_still_refuses_integer_products(product):
    with pytest.raises(numba.TypingError):
        numba.njit(product)(np.ones((2, 2), np.int64))


def test_we_patch_nothing_in_numbas_contexts():
    for context in cpu_target.typing_context, cpu_target.target_context:
        assert not [name for name in vars(context) if callable(getattr(type(context), name, None))]
