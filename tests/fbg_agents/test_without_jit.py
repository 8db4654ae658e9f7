"""With NUMBA_DISABLE_JIT=1, every agent can be stepped through in a debugger."""

import os
import subprocess
import sys

CODE = """
import fbg_agents, fbg_gym
from fbg_agents.experiments.resolve_agents import fitting
from fbg_agents.engine.task import Task

left = {name for name in fbg_agents.names() if not name.startswith("ppo")}
for env_id in fbg_gym.env_ids():
    names = sorted(left.intersection(fitting(Task.create(env_id, {"horizon": 15}).game)))
    left.difference_update(names)
    if names:
        fbg_agents.compare(env_id, names, horizon=15, seeds=2, workers=1)
assert not left, left
"""


def test_every_agent_runs_as_plain_python():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CODE], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
