"""Compiled code is cached on disk, and a cache that has gone stale is never in the way."""

import os
import subprocess
import sys

RULE = """
from fbg_gym.kernels.jit import kernel

@kernel
def read_x(state):
    return state[0].x
"""


def cache_hits(folder, name, fields="x y"):
    state = f"from collections import namedtuple; {name} = namedtuple('{name}', '{fields}')"
    (folder / "states.py").write_text(state)
    code = (
        f"import rule, states; assert rule.read_x((states.{name}(x=7, y=8), 0)) == 7; "
        "print(rule.read_x.stats.cache_hits.total())"
    )
    command = [sys.executable, "-B", "-c", code]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return int(subprocess.check_output(command, cwd=folder, env=environment))


def test_a_changed_class_or_a_damaged_file_costs_one_compilation(tmp_path):
    (tmp_path / "rule.py").write_text(RULE)
    assert [cache_hits(tmp_path, name) for name in ("Old", "New", "New")] == [0, 0, 1]
    assert cache_hits(tmp_path, "New", "y x") == 0
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:-20])
    assert [cache_hits(tmp_path, "New") for _ in range(2)] == [0, 1]
