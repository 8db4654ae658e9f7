"""With NUMBA_DISABLE_JIT=1 every agent can be stepped through, and plays the same arms."""

import json
import os
import subprocess
import sys

import pytest

import fbg_agents
import fbg_gym
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import fitting

HORIZON = 40


def arms_by_agent():
    """The arms that each agent plays in two runs of the first env that suits it."""
    left = {name for name in fbg_agents.names() if not name.startswith("ppo")}
    arms = {}
    for env_id in fbg_gym.env_ids():
        names = sorted(left.intersection(fitting(Task.create(env_id, {"horizon": HORIZON}).game)))
        left.difference_update(names)
        if names:
            results = fbg_agents.compare(
                env_id, names, horizon=HORIZON, seeds=2, workers=1, metrics="actions"
            )
            arms |= {name: results.metric("actions", name).tolist() for name in names}
    assert not left
    return arms


@pytest.mark.slow
def test_every_agent_plays_the_same_arms_as_plain_python():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    in_python = json.loads(done.stdout)
    compiled = arms_by_agent()
    assert in_python.keys() == compiled.keys()
    assert [name for name in compiled if in_python[name] != compiled[name]] == []


if __name__ == "__main__":
    print(json.dumps(arms_by_agent()))
