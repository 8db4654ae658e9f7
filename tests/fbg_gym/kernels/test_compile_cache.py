"""Compiled code is cached on disk. The cache never gives old code, and is never in the way."""

import sys
import types
from pathlib import Path

import numba
import pytest

KERNELS = """
import numba, numpy as np, config
from fbg_gym.kernels.jit import kernel

SHIFT = 0
TABLE = np.zeros(2)

@kernel
def inner(x, by=1):
    return by * x + SHIFT + TABLE[1] + config.nested.ETA

@kernel
def outer(x):
    return inner(x)
"""


@pytest.fixture
def config(monkeypatch):
    module = types.ModuleType("config")
    module.nested = types.ModuleType("config.nested")
    module.nested.ETA = 0
    monkeypatch.setitem(sys.modules, "config", module)
    return module


@pytest.fixture
def load(tmp_path, monkeypatch, config):
    """Imports a text as the same file each time, as one process after another would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    file = tmp_path / "mine.py"

    def load(source):
        file.write_text(source)
        module = types.ModuleType("mine")
        monkeypatch.setitem(sys.modules, "mine", module)
        exec(compile(source, str(file), "exec"), vars(module))
        return module

    return load


def called(function, *arguments):
    """The result, and whether the code came from the disk."""
    return function(*arguments), bool(function.stats.cache_hits.total())


def test_the_same_code_is_loaded_whatever_its_comments(load):
    assert called(load(KERNELS).outer, 5) == (5, False)
    assert called(load("# A remark.\n" + KERNELS).outer, 5) == (5, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("by * x", "by * x + 5"),
        ("by=1", "by=2"),
        ("SHIFT = 0", "SHIFT = 5"),
        ("np.zeros(2)", "np.full(2, 5.0)"),
        ("SHIFT = 0", "SHIFT = 0; config.nested.ETA = 5"),
    ],
)
def test_an_edit_to_a_callee_or_to_a_constant_is_played(load, old, new):
    assert load(KERNELS).outer(5) == 5
    assert called(load(KERNELS.replace(old, new)).outer, 5) == (10, False)


def test_a_file_that_changes_after_its_import_does_not_poison_the_cache(load, tmp_path):
    upgraded = KERNELS.replace("by * x", "by * x + 5")
    running = load(KERNELS)
    (tmp_path / "mine.py").write_text(upgraded)
    assert running.outer(5) == 5
    assert load(upgraded).outer(5) == 10


def test_a_constant_that_changes_after_its_first_use_does_not_poison_the_cache(load):
    source = KERNELS + "@kernel\ndef other(x):\n    return inner(x)\n"
    running = load(source)
    running.outer(5)
    running.SHIFT = 5
    running.other(5)  # As always in numba, inner keeps the constant that it was compiled with.
    assert load(source.replace("SHIFT = 0", "SHIFT = 5")).other(5) == 10


def test_a_callee_with_a_users_overload_is_not_cached(load):
    source = (
        "import numba.extending\nfrom fbg_gym.kernels.jit import kernel\n"
        "def stub(): pass\n"
        "numba.extending.overload(stub)(lambda: lambda: {})\n"
        "@kernel\ndef outer(): return stub()\n"
    )
    assert [load(source.format(value)).outer() for value in (1, 2)] == [1, 2]


def test_a_named_tuple_is_read_by_the_fields_that_it_has_now(load):
    source = (
        "from collections import namedtuple\nfrom fbg_gym.kernels.jit import kernel\n"
        "State = namedtuple('State', '{}')\n"
        "@kernel\ndef read_x(state): return state[0].x\n"
    )
    modules = (load(source.format(fields)) for fields in ("x y", "x y", "y x"))
    results = [called(each.read_x, (each.State(x=7, y=8), 0)) for each in modules]
    assert results == [(7, False), (7, True), (7, False)]


def test_a_damaged_file_costs_one_compilation(load, tmp_path):
    load(KERNELS).outer(5)
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:-20])
    assert [called(load(KERNELS).outer, 5) for _ in range(2)] == [(5, False), (5, True)]


def test_a_full_disk_costs_only_the_caching(load, tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(28, "No space left on device")

    upgraded = KERNELS.replace("by * x", "by * x + 5")
    load(KERNELS).outer(5)
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", write_half)
        assert load(upgraded).outer(5) == 10
    assert len(list(tmp_path.rglob("*.nbc"))) == 1
    assert [called(load(upgraded).outer, 5) for _ in range(2)] == [(10, False), (10, True)]
