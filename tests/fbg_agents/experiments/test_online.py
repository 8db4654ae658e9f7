import pickle

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from fbg_agents import online
from fbg_gym import InputError
from support import FollowTheLeader, by_engine


@pytest.mark.parametrize(
    ("agent", "graph", "reveal"),
    [
        ("ucb-n", "erdos-renyi:6,p=0.3", "hidden"),
        ("exp3-set", "erdos-renyi:6,p=0.3", "uninformed"),
        ("ucb-maxn", "erdos-renyi:6,p=0.3", "informed"),
        ("exp3-set", "star:6", "informed"),
        (FollowTheLeader, "star:6", "uninformed"),
    ],
)
def test_it_replays_a_run_of_compare_and_survives_pickling_in_mid_round(agent, graph, reveal):
    env = gym.make("FeedbackGraph-Informed-v0", graph=graph, reveal=reveal, horizon=60)
    fixed = graph if graph.startswith("star") else None
    learner = online(agent, n_arms=6, graph=fixed, reveal=reveal, horizon=60, seed=4)
    episode, arms = env.unwrapped.game.run(4), []
    for t in range(60):
        arms.append(learner.choose(None if fixed else episode.context().graph))
        learner = pickle.loads(pickle.dumps(learner)) if t % 20 == 7 else learner
        seen, _ = episode.play(arms[-1])
        after = seen.graph if reveal == "uninformed" and not fixed else None
        learner.observe(dict(zip(seen.arms, seen.losses, strict=True)), after)
    assert arms == by_engine(agent, env, 4)[0]
    with pytest.raises(InputError, match="All 60 rounds"):
        learner.choose()


@pytest.mark.parametrize(
    ("losses", "words"),
    [
        ({"a": np.nan, "b": 0, "c": 0}, "arm 'a' .* got nan"),
        ({"a": 0, "b": 1.5, "c": 0}, "got 1.5"),
        ({"a": 0, "b": "0.5", "c": 0}, "got '0.5'"),
        ({"a": 0, "b": 0, "c": 0, 3: 0}, "no arm 3"),
        ({"a": 0, "b": 0, "cc": 0}, "'cc'"),
        ({"a": 0, "b": 0, "c": 0, 0: 1}, "twice"),
        ({}, "missing"),
        ([0.1, 0.2, 0.3], r"got \[0.1"),
    ],
)
def test_a_bad_call_names_the_value_and_changes_nothing(losses, words):
    learner = online("ts-n", labels="abc", seed=0)
    with pytest.raises(InputError, match=r"choose\(\) first"):
        learner.observe({"a": 0})
    arm = learner.choose()
    before = pickle.dumps(learner)
    with pytest.raises(InputError, match=words):
        learner.observe(losses)
    assert learner.choose() == arm and pickle.dumps(learner) == before


def test_the_graph_says_which_losses_are_due_and_is_matched_by_name():
    graph = nx.DiGraph([("x", "y"), ("y", "z"), ("z", "x")])
    learner = online("exp3-set", graph=graph, labels=["z", "y", "x"], seed=0)
    played = learner.labels[learner.choose()]
    (shown,) = graph.successors(played)
    (unseen,) = graph.predecessors(played)
    with pytest.raises(InputError, match=f"'{shown}' is missing"):
        learner.observe({played: 1})
    with pytest.raises(InputError, match=f"'{unseen}' is given"):
        learner.observe({played: 1, shown: 1, unseen: 1})
    learner.observe({played: 1, shown: True})
    assert learner.labels[learner.agent.probabilities.argmax()] == unseen


def test_a_name_that_is_another_arms_number_is_asked_about():
    learner = online("greedy-n", labels=[1, 2], seed=0)
    learner.choose()
    with pytest.raises(InputError, match="by='name'"):
        learner.observe({1: 1.0, 2: 0.0})
    learner.observe({1: 1.0, 2: 0.0}, by="name")
    assert learner.choose() == 1


@pytest.mark.parametrize(
    ("agent", "options", "words"),
    [
        ("exp3-set", {"n_arms": 3}, "needs the graph"),
        ("hedge", {"n_arms": 3}, "all losses"),
        ("ucb-n", {}, "number of arms"),
        ("ucb-n", {"n_arms": 3, "graph": "star:4"}, "number of arms"),
        ("ucb-n", {"n_arms": 3, "idd": True}, "'iid'"),
        ("ucb-n", {"graph": "star:4", "undirected": True}, "breaks the promise"),
    ],
)
def test_a_problem_that_does_not_suit_is_refused(agent, options, words):
    with pytest.raises(InputError, match=words):
        online(agent, **options)
