"""Uses each dependency once, as a user would. scripts/check-install runs it at their floors."""

from pathlib import Path

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd

import fbg_agents
from fbg_agents.cli import main
from fbg_gym.wrappers import vector


class Cycle(fbg_agents.Agent):
    """Plays the arms in turn."""

    def choose(self, context: fbg_agents.Context) -> int:
        return context.t % self.problem.n_arms


def render() -> None:
    """Pillow."""
    for view in "learner", "teacher":
        env = gym.make("FeedbackGraph-SocialNetwork-v0", render_mode="rgb_array", view=view)
        env.reset(seed=0)
        env.step(0)
        assert np.asarray(env.render()).std() > 0
    fbg_agents.record("star", Cycle, "star.gif", horizon=3)


def vectors() -> None:
    """Gymnasium, through the end of an episode."""
    for mode in None, "sync":
        plain = gym.make_vec("FeedbackGraph-Hidden-v0", 4, vectorization_mode=mode, horizon=2)
        envs = gym.wrappers.vector.RecordEpisodeStatistics(vector.FlatObservation(plain))
        envs.reset(seed=0)
        steps = [envs.step(np.zeros(4, np.int64)) for _ in range(4)]
        assert steps[1][4]["episode"]["l"].tolist() == [2] * 4


def files() -> None:
    """pandas, openpyxl, networkx, numba, joblib, cloudpickle, SciPy, matplotlib, typer and rich."""
    table = pd.DataFrame({"a": [0.1, 0.2], "b": [0.5, 0.5], "c": [0.9, 1.0]})
    table.to_csv("losses.csv", index=False)
    table.to_excel("losses.xlsx", index=False)
    nx.write_graphml(nx.path_graph("abc"), "graph.graphml")
    problem = {"graph": "graph.graphml", "grid": {"losses": ["losses.csv", "losses.xlsx"]}}
    experiment = {
        "seeds": 3,
        "agents": {"plain": Cycle, "fast": fbg_agents.jit(Cycle)},
        "problems": [problem],
    }
    sweep = fbg_agents.run_experiment(experiment, folder="sweep", workers=2, progress=True)
    assert np.allclose(sweep.summary()["mean"], [1.2] * 4), sweep
    assert main(["report", "sweep"]) == 0
    assert Path("sweep/report.html").stat().st_size
    assert main(["compare", "--help"]) == main(["graph", "--help"]) == 0
    assert main(["compare", "--seeds", "many"]) == main(["graph"]) == 2


if __name__ == "__main__":
    render()
    vectors()
    files()
