"""The user's code: its digest follows what it does, and it travels by value."""

import subprocess
import sys

import pandas as pd
import pytest
import scipy.sparse

from fbg_agents.experiments.packing import pack, unpack
from fbg_agents.sweeps import cluster
from fbg_agents.sweeps.identity import Digests
from fbg_gym.graphs import FeedbackGraph

SOURCE = """
import dataclasses, enum, functools
import numba

RATE, NAMES = 0.5, {"a", "b", "c", "d"}

class Mode(enum.Enum):
    ON = 1

@dataclasses.dataclass
class Settings:
    scale: int = 2

@functools.cache
def helper(x):
    return x + 10

@numba.njit
def fast(x):
    return x * 3

class Base:
    @property
    def offset(self):
        return 100

class Mine(Base):
    @functools.cached_property
    def cached(self):
        return 7

    def value(self, extra=1000):
        parts = [RATE * len(NAMES), Settings().scale * Mode.ON.value, helper(1), fast.py_func(1)]
        return sum(parts) + self.offset + self.cached + extra
"""


def build(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["Mine"]


@pytest.mark.parametrize(
    "change", ["0.5", '"d"', "ON = 1", "int = 2", "+ 10", "* 3", "return 100", "return 7", "=1000"]
)
def test_any_edit_that_matters_changes_the_digest(change):
    edited = SOURCE.replace(change, '"e", "f"' if change == '"d"' else change + "1")
    assert build(edited)().value() != build(SOURCE)().value()
    assert Digests().of(build(edited)) != Digests().of(build(SOURCE))


def test_neither_use_nor_another_process_changes_the_digest():
    mine = build(SOURCE)
    before = Digests().of(mine())
    assert unpack(pack(mine())).value() == mine().value()
    assert Digests().of(mine()) == before
    script = f"{SOURCE}\nfrom {Digests.__module__} import Digests\nprint(Digests().of(Mine()))"
    there = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert there.stdout.strip() == before, there.stderr


@pytest.mark.parametrize("kind", [pd.DataFrame, scipy.sparse.csr_array, FeedbackGraph])
def test_data_counts_by_its_contents(kind):
    one, same, other = (Digests().of(kind([[1, edge], [0, 1]])) for edge in (0, 0, 1))
    assert one == same != other


def test_a_worker_with_other_software_refuses_to_play():
    with pytest.raises(RuntimeError, match=r"install fbg-gym 0\.0\.1"):
        cluster._play("fbg-gym 0.0.1 on Python 3.11", [0, 1], [], [])


def test_a_global_that_only_shares_an_attributes_name_does_not_count():
    def digest(count, rate):
        space = {"__name__": "mine", "count": count, "RATE": rate}
        exec("def choose(self): return [self.count * RATE for _ in range(2)]", space)
        return Digests().of(space["choose"])

    assert digest(1, 0.5) == digest(2, 0.5) != digest(1, 0.25)
