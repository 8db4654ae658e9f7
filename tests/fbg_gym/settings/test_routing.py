"""Actions over base arms, and routing."""

import math

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

import fbg_agents
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.graphs import as_graph
from fbg_gym.settings.networks import Network
from support import by_engine, by_hand, rounds

ROUTING, COMBINATIONS = "FeedbackGraph-Routing-v0", "FeedbackGraph-Combinations-v0"
DIAMOND = [("s", "a", 0.1), ("a", "t", 0.2), ("s", "b", 0.3), ("b", "t", 0.4), ("b", "a", 0.5)]


def test_the_papers_network():
    game = gym.make(ROUTING).unwrapped.game
    means = game.run(0).losses.means
    assert game.problem.base_arms.costs.shape == (13, 12)
    assert (game.labels[np.argmin(means)], 5 * means.min()) == ("1>3>5>6", pytest.approx(1.34))
    assert pytest.approx(4) == as_player("ucb-lp").fresh(game, 0).Z


def test_a_path_reveals_its_links_and_pays_their_sum():
    env = gym.make(ROUTING, horizon=40)
    game = env.unwrapped.game
    links = np.array(game.problem.base_arms.labels)
    for arm, obs, reward, _ in rounds(env, 0):
        path = game.labels[arm]
        assert set(links[obs["read"] == 1]) == {path[i : i + 3] for i in range(0, len(path) - 1, 2)}
        assert -reward == obs["losses"][arm] == pytest.approx(obs["readings"].sum() / 5)
        assert obs["observed"].sum() == 1


@pytest.mark.slow
def test_ucb_n_against_a_plain_transcription():
    game = gym.make(ROUTING, horizon=300).unwrapped.game
    agent = as_player("ucb-n").fresh(game, 0)
    episode = game.run(0)
    uses = game.problem.base_arms.observes
    counts = np.zeros(12)
    totals = np.zeros(12)
    for t in range(1, 301):
        index = [
            sum(totals[path] / counts[path]) / 5 - math.sqrt(2 * math.log(t) / counts[path].min())
            if counts[path].all()
            else -9e9
            for path in uses
        ]
        arm = agent.choose(episode.context())
        assert index[arm] == pytest.approx(min(index), abs=1e-9)
        feedback, _ = episode.play(arm)
        agent.update(feedback)
        counts[feedback.readings.sources] += 1
        totals[feedback.readings.sources] += feedback.readings.values


@pytest.mark.parametrize("name", ["ucb-n", "epsilon-greedy-lp:c=1,d=0.5", "ucb-lp"])
@pytest.mark.slow
def test_one_base_arm_per_action_is_an_ordinary_graph(name):
    graph = as_graph("cycle:7")
    based = gym.make(COMBINATIONS, costs=np.eye(7), observes=graph.to_numpy(), horizon=3000)
    plain = gym.make("FeedbackGraph-Informed-v0", graph=graph, horizon=3000)
    assert by_engine(name, based, 2) == by_hand(name, plain, 2)


def test_the_notes_say_who_uses_the_base_arms():
    results = fbg_agents.compare(ROUTING, ["ucb1", "ucb-n"], seeds=1, horizon=10, workers=1)
    assert "ignores the base arms" in results.notes[0]
    assert "its form for the base-arms setting" in results.notes[1]


def test_your_own_network_in_each_form(tmp_path):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(DIAMOND, weight="delay")
    named, bare = tmp_path / "links.csv", tmp_path / "links.txt"
    named.write_text("km,delay,to,from\n" + "".join(f"9,{d},{v},{u}\n" for u, v, d in DIAMOND))
    bare.write_text("# links\n" + "".join(f"{u} {v} {d}\n" for u, v, d in DIAMOND))
    for network in DIAMOND, graph, named, str(bare):
        game = gym.make(ROUTING, network=network, source="s", target="t").unwrapped.game
        delays = dict(zip(game.labels, 3 * game.run(0).losses.means, strict=True))
        assert delays == pytest.approx({"s>a>t": 0.3, "s>b>t": 0.7, "s>b>a>t": 1.0})
    game = gym.make(ROUTING, network=DIAMOND, source="s", target="t", directed=False).unwrapped.game
    assert game.problem.base_arms.costs.shape == (4, 5)


def test_a_table_of_delays_is_scored_in_hindsight():
    table = [[1, 1, 0, 0, 0], [1, 0.5, 0, 0.75, 1]]
    env = gym.make(ROUTING, network=DIAMOND, source="s", target="t", n_paths=2, losses=table)
    first = env.unwrapped.game.labels.index("s>a>t")
    assert list(rounds(env, 0, lambda t: first))[-1][3]["regret"] == (3.5 - 0.75) / 2
    assert env.unwrapped.episode.ledger.kind == "regret in hindsight"


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (ROUTING, {"network": DIAMOND}, "needs source="),
        (ROUTING, {"target": 9}, "Unknown target node 9"),
        (ROUTING, {"source": 6, "target": 1}, "No path.*directed=False"),
        (ROUTING, {"network": [(0, 1, 7)]}, r"link \(0, 1\) must be"),
        (ROUTING, {"network": [(0, 1, 0.5), (1, 2)]}, r"link \(1, 2\) must be"),
        (ROUTING, {"network": [(0, 1), (0, 1)]}, "twice"),
        (ROUTING, {"network": 3}, "network= must be"),
        (ROUTING, {"network": nx.complete_graph(8), "source": 0, "target": 1}, "n_paths="),
        (ROUTING, {"losses": np.zeros((5, 13))}, "13 base arms, but there are 12"),
        (ROUTING, {"losses": lambda t, rng: [0] * 12}, "Python function"),
        (ROUTING, {"graph": "star"}, "sets graph= itself"),
        (COMBINATIONS, {"costs": [[1, 1]]}, "sum to 2"),
        (COMBINATIONS, {"observes": [[1]]}, "shape"),
    ],
)
def test_bad_options(env_id, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **options)


def test_too_many_paths_are_refused_before_any_is_listed(monkeypatch):
    monkeypatch.delattr(nx, "shortest_simple_paths")
    with pytest.raises(InputError, match="More than 1,000 paths"):
        Network(nx.grid_2d_graph(30, 30), None).paths((0, 0), (29, 29), None, 1000)


@pytest.mark.parametrize("seed", range(10))
def test_the_bound_on_paths_never_refuses_too_early(seed):
    graph = nx.gnp_random_graph(7, 0.5, seed=seed, directed=bool(seed % 2))
    nx.add_path(graph, range(7))
    count = len(list(nx.all_simple_paths(graph, 0, 4)))
    assert len(Network(graph, None).paths(0, 4, None, count)) == count
