"""A version 1 experiment keeps its meaning where a graph file leaves something open."""

import pytest

from fbg_agents.sweeps.experiment import read_experiment
from fbg_agents.sweeps.plan import make_plan
from fbg_gym.errors import InputError


def plan(folder, version, graph):
    (folder / "path.txt").write_text("0 1\n1 2\n")
    (folder / "loops.txt").write_text("0 0\n0 1\n1 2\n")
    text = f'{version}\nseeds = 2\nagents = ["uniform"]\n[[problems]]\ngraph = {graph}\n'
    (folder / "study.toml").write_text(text)
    return make_plan(read_experiment(folder / "study.toml"))


@pytest.mark.parametrize(
    "graph", ['"path.txt"', '"path.txt:header=false"', '"loops.txt"', '["path.txt", "loops.txt"]']
)
def test_version_1_is_undirected_with_all_loops(tmp_path, graph):
    (slot,) = plan(tmp_path, "version = 1", graph).slots
    env = slot.candidates[0].scored.task.make_env()
    env.reset(seed=0)
    found = env.unwrapped.episode.graphs.graph(1)
    assert found.to_numpy().tolist() == [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    assert "was read with directed=false" in " ".join(slot.cell["notes"])


@pytest.mark.parametrize("version", ["version = 2", ""])
def test_other_files_are_asked(tmp_path, version):
    with pytest.raises(InputError, match="directed=true"):
        plan(tmp_path, version, '"path.txt"')
