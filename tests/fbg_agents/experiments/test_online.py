import copy
import pickle
import sys

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from fbg_agents import Agent, online
from fbg_agents.experiments import online_names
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


@pytest.mark.parametrize("labels", [3, [["a"], ["b"]], [], range(10**12)])
def test_labels_that_name_no_arms_are_refused(labels, monkeypatch):
    monkeypatch.setattr(online_names, "MAX_ARMS", 5)
    monkeypatch.setattr(sys.modules[online.__module__], "MAX_ARMS", 5)
    with pytest.raises(InputError, match="label"):
        online("ucb-n", labels=labels)


def test_a_graph_that_the_agent_is_not_shown_still_says_which_losses_are_due():
    learner = online("ucb-n", graph="complete:3", reveal="hidden")
    with pytest.raises(InputError, match="is missing"):
        learner.observe({learner.choose(): 0.5})


@pytest.mark.parametrize("agent", ["auer-n", "ucb-slg"])
def test_awake_arms_are_obeyed_and_sleeping_ones_need_no_loss(agent):
    learner = online(agent, graph="complete:4", labels="abcd", seed=0)
    for awake in [{"b", "d"}, [2, "a"], ["c"], np.array([3, 0])] * 5:
        arm = learner.choose(awake=awake)
        assert arm in list(awake) or "abcd"[arm] in list(awake)
        learner.observe(dict.fromkeys(awake, 0.5))
    learner.choose(awake=["a", "b"])
    with pytest.raises(InputError, match="'b' is missing"):
        learner.observe({"a": 0})


@pytest.mark.parametrize(
    ("agent", "given", "words"),
    [
        ("ts-n", {"awake": [0, 1]}, "ignores which arms are awake"),
        ("ts-n", {"features": [0.5]}, "ignores features"),
        ("ts-n", {"awaek": [0]}, "'awake'"),
        ("auer-n", {"awake": []}, "No arm is awake"),
        ("auer-n", {"awake": [0, 0]}, "twice"),
        ("auer-n", {"awake": [3]}, "no arm 3"),
        ("auer-n", {"awake": 1}, "list of arms"),
        ("auer-n", {"awake": {0: False, 1: True}}, "list of arms"),
        ("auer-n", {"awake": np.array([True, False, True])}, "not a mask"),
        ("lin-ucb-n", {}, "features are missing"),
        ("lin-ucb-n", {"features": {"age": "old"}}, "of numbers"),
        ("lin-ucb-n", {"features": {"age": np.nan}}, "must be finite"),
        ("lin-ucb-n", {"features": pd.DataFrame({"age": [1], "size": [2]})}, "of numbers"),
    ],
)
def test_what_choose_cannot_obey_is_refused_and_changes_nothing(agent, given, words):
    learner = online(agent, n_arms=3, seed=0)
    before = pickle.dumps(learner)
    with pytest.raises(InputError, match=words):
        learner.choose(**given)
    assert pickle.dumps(learner) == before


def test_an_agent_that_chooses_a_sleeping_arm_is_stopped():
    class Stubborn(Agent):
        settings = ("standard", "sleeping")

        def choose(self, context):
            return 0

    with pytest.raises(InputError, match="arm 0, which is not awake"):
        online(Stubborn, n_arms=2).choose(awake=[1])


@pytest.mark.parametrize(
    ("agent", "options", "key", "first", "other"),
    [
        ("lin-ucb-n", {}, "features", [1, 0], [0, 1]),
        ("auer-n", {}, "awake", [0, 1], [2]),
        ("ucb-n", {"reveal": "informed"}, "graph", "star:3", "complete:3"),
    ],
)
def test_an_open_round_takes_its_own_input_again_and_no_other(agent, options, key, first, other):
    learner = online(agent, n_arms=3, seed=0, **options)
    arm = learner.choose(**{key: first})
    assert learner.choose(**{key: first}) == learner.choose() == arm
    with pytest.raises(InputError, match="Round 1 is still open"):
        learner.choose(**{key: other})


def test_a_buffer_of_features_that_is_refilled_counts_as_other_features():
    learner = online("lin-ucb-n", n_arms=2)
    buffer = np.array([1.0, 0.0])
    learner.choose(features=buffer)
    buffer[:] = 0, 1
    with pytest.raises(InputError, match="other features"):
        learner.choose(features=buffer)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_named_features_go_by_name_in_any_order(form):
    plain, named = (online("lin-ucb-n", n_arms=2, seed=0) for _ in range(2))
    for t, kind in enumerate(np.random.default_rng(0).integers(2, size=40)):
        items = [("new", 1 - kind), ("old", kind)]
        arm = plain.choose(features=[1 - kind, kind])
        assert named.choose(features=form(dict(items[::-1] if t % 3 else items))) == arm
        for learner in (plain, named):
            learner.observe({arm: arm != kind})
    for features, words in [({"new": 1}, "'old' is missing"), ({"new": 1, "olde": 0}, "'olde'")]:
        with pytest.raises(InputError, match=words):
            named.choose(features=form(features))
    with pytest.raises(InputError, match="came with names"):
        named.choose(features=[1, 0])
    with pytest.raises(InputError, match="came without names"):
        plain.choose(features=form({"old": 1, "new": 0}))


def test_the_agent_that_was_asked_for_stays_up_to_date():
    learner = online("ucb-n", n_arms=2, seed=0)
    learner.observe({learner.choose(): 0.5})
    agent = learner.agent
    for _ in range(5):
        learner.observe({learner.choose(): 0.5})
    assert agent is learner.agent and agent.stream[1] > 0 and agent.bounds.counts.sum() == 6


def test_a_learner_from_a_file_is_pickled_with_its_code(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "from fbg_agents import Agent\n"
        "class Backwards(Agent):\n"
        "    def choose(self, context):\n"
        "        return -context.t % self.problem.n_arms\n"
    )
    learner = online(f"{file}:Backwards", n_arms=5)
    learner.observe({learner.choose(): 0})
    stored = pickle.dumps(learner)
    file.unlink()
    assert pickle.loads(stored).choose() == copy.deepcopy(learner).choose() == 3
