"""The env of best-arm identification: its answers, its score and what it refuses."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from fbg_gym import InputError
from fbg_gym.graphs import ProbabilisticGraph
from fbg_gym.losses import Table

ENV = "FeedbackGraph-Identification-v0"


def started(**options):
    env = gym.make(ENV, **{"graph": "bandit", "means": [0.5, -2, 3], "horizon": 10} | options)
    env.reset(seed=0)
    return env.unwrapped


@pytest.mark.parametrize(
    ("actions", "reward", "cost"),
    [
        ([0, 2, 4], 0.8, 2),
        ([4], 1, 0),
        ([0, 2, 3], 0, 10),
        ([0] * 9 + [4], 0.1, 9),
        ([1] * 10, 0, 10),
    ],
)
@pytest.mark.parametrize("observation", ["round", "stats"])
def test_only_a_right_answer_earns_and_any_answer_ends(actions, reward, cost, observation):
    env = started(observation=observation)
    steps = [env.step(action) for action in actions]
    assert all(step[0] in env.observation_space for step in steps)
    assert all(step[1:] == (0, False, False, {}) for step in steps[:-1])
    assert steps[-1][1:] == (pytest.approx(reward), True, False, {"regret": cost})
    for action in (0, 4):
        with pytest.raises(gym.error.ResetNeeded):
            env.step(action)
    env.reset()
    assert not env.step(0)[2]


def test_gaussian_losses_have_their_means_and_deviation_and_are_independent():
    env = started(graph="complete", sigma=2, horizon=4000)
    rows = np.array([env.step(0)[0]["losses"] for _ in range(4000)])
    assert rows.mean(axis=0) == pytest.approx([0.5, -2, 3], abs=0.13)  # 4 sigma.
    assert np.cov(rows.T) == pytest.approx(4 * np.eye(3), abs=0.36)
    assert (env.game.problem.variance, env.game.problem.unit_losses) == (4, False)


def test_named_means_are_matched_to_the_graph():
    graph = pd.DataFrame([[1, 0.5], [0, 1]], index=["a", "b"], columns=["a", "b"])
    env = started(graph=graph, means=pd.Series({"b": 0.0, "a": 1.0}))
    assert env.step(3)[1] == 1


def test_a_graph_is_told_only_where_it_is_public():
    def told(**options):
        chances = started(**options).game.problem.edge_probabilities
        return None if chances is None else chances.tolist()

    ring = np.roll(np.eye(3), 1, axis=1)
    assert told() == np.eye(3).tolist()
    assert told(graph=ring) == ring.tolist()
    assert told(graph=ring / 2) == (ring / 2).tolist()
    assert told(graph=ring / 2, self_loops="add") == (ring / 2 + np.eye(3)).tolist()
    assert told(reveal="hidden") is told(graph=ProbabilisticGraph(ring, known=False)) is None
    assert "graph" not in started(graph=ProbabilisticGraph(ring, False)).observation_space.spaces


def test_only_losses_drawn_arm_by_arm_promise_independence():
    def promise(losses):
        return started(means=None, losses=losses).game.problem.independent_arms

    assert promise("bernoulli") and promise("beta")
    assert not promise("correlated") and not promise(Table(np.eye(3), order="iid"))


def test_either_of_two_best_arms_is_right_and_the_tie_is_noted():
    assert [started(means=[0, 1, 0]).step(3 + arm)[1] for arm in range(3)] == [1, 0, 1]
    assert any("tie" in note for note in started(means=[0, 1, 0]).game.notes)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"graph": [[1, 1, 0]] * 3}, "Nothing can reveal arm 2"),
        ({"graph": [[0.5, 0, 1]] * 3}, "Nothing can reveal arm 1"),
        ({"graph": [[1, 1, 1.5]] * 3}, r"in \[0, 1\].*arm 2"),
        (
            {"graph": [[1, 0], [1, 0]], "means": pd.Series({"old": 0, "new": 1})},
            "Nothing can reveal arm 'new'",
        ),
        ({"delta": 0}, "delta"),
        ({"delta": 1}, "delta"),
        ({"sigma": 0}, "sigma"),
        ({"means": [0, np.nan, 1]}, "finite"),
        ({"means": [1e9, 1e9 + 1]}, "precision"),
        ({"losses": "bernoulli"}, "not both"),
        ({"means": None, "sigma": 1}, "means="),
        ({"means": None, "losses": np.zeros((10, 3))}, "order='iid'"),
        ({"means": None, "losses": "piecewise"}, "i.i.d."),
        ({"switching_cost": 1}, "switching_cost"),
    ],
)
def test_bad_input_is_refused_when_the_env_is_made(options, words):
    with pytest.raises(InputError, match=words):
        gym.make(ENV, **{"graph": "bandit", "means": [0, 1, 2]} | options)


def test_frames_say_how_to_answer_and_then_the_answer():
    env = started(render_mode="ansi", view="teacher")
    env.step(0)
    assert "action 3 + i" in env.render()
    env.step(5)
    assert "named as the best arm: 2" in env.render() and "Cost: 10.00" in env.render()


def test_chances_are_never_taken_for_sure_edges(tmp_path):
    def told(graph):
        return started(graph=graph).game.problem.edge_probabilities.tolist()

    G, path = [[1, 0.5, 0], [0, 1, 0.25], [0, 0, 0.5]], tmp_path / "G.csv"
    pd.DataFrame(G, list("abc"), list("abc")).to_csv(path)
    assert told(csr_array(G)) == told(f"{path}:probabilistic=true") == G
    assert told(f"{path}:probabilistic=false") == np.ceil(G).tolist()
    for weighted in (path, str(path), nx.DiGraph(np.array(G))):
        with pytest.raises(InputError, match=r"has weights.*probabilistic=true"):
            told(weighted)
