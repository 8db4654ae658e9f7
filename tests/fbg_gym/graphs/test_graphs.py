"""Graphs, their families and their processes."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fbg_gym.graphs import FeedbackGraph, GraphSequence, as_graph, independence_number
from support import HIDDEN, INFORMED, UNINFORMED, graph_rounds, rounds

ARRAY = np.array([[0, 1, 0], [0, 0, 1], [0, 0, 1]])


@pytest.mark.parametrize(
    "form",
    [
        ARRAY,
        ARRAY.tolist(),
        ARRAY > 0,
        scipy.sparse.csr_array(ARRAY),
        nx.DiGraph([("c", "a"), ("a", "b"), ("b", "b")]),
        pd.DataFrame(ARRAY, list("xyz"), list("xyz")).loc[list("zxy")],
    ],
)
def test_every_form_gives_the_same_graph(form):
    assert (as_graph(form, "as-given").to_numpy() == ARRAY).all()
    assert (as_graph(form).to_numpy() == ARRAY | np.eye(3, dtype=int)).all()


def test_networkx_round_trip_keeps_labels_and_direction():
    graph = FeedbackGraph.from_networkx(nx.florentine_families_graph(), self_loops="as-given")
    assert (graph.n_arms, graph.n_edges, graph.directed) == (15, 20, False)
    assert list(graph.labels) == list(nx.florentine_families_graph())
    assert nx.utils.edges_equal(graph.to_networkx().edges, nx.florentine_families_graph().edges)


def test_nothing_alters_a_graph():
    graph = FeedbackGraph(ARRAY, self_loops="as-given")
    graph.reveals(0)[:] = 0
    graph.to_scipy().indices[:] = 0
    with pytest.raises(AttributeError):
        graph.n_arms = 2
    assert (gym.make(INFORMED, graph=graph).unwrapped.disclosed_graph.to_numpy() == ARRAY).all()


def test_the_env_copies_the_users_graph():
    network = nx.path_graph(3)
    env = gym.make(INFORMED, graph=network)
    network.add_edge(0, 2)
    assert env.reset()[0]["graph"][2] == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bandit:4", nx.empty_graph(4)),
        ("complete:4", nx.complete_graph(4)),
        ("star:4", nx.DiGraph([(0, 1), (0, 2), (0, 3)])),
        ("star:4,directed=false", nx.star_graph(3)),
        ("cliques:6,count=2", nx.disjoint_union(nx.complete_graph(3), nx.complete_graph(3))),
        ("cliques:5,size=3", nx.disjoint_union(nx.complete_graph(3), nx.complete_graph(2))),
        ("cycle:5", nx.cycle_graph(5)),
        ("cycle:5,directed=true", nx.cycle_graph(5, nx.DiGraph)),
        ("grid:12", nx.grid_2d_graph(3, 4)),
        ("total-order:4", nx.transitive_closure(nx.path_graph(4, nx.DiGraph))),
        ("karate", nx.karate_club_graph()),
        ("davis", nx.davis_southern_women_graph()),
        ("les-miserables", nx.les_miserables_graph()),
    ],
)
def test_families_against_networkx(text, expected):
    dense = nx.to_numpy_array(expected, weight=None) + np.eye(len(expected))
    assert (as_graph(text).to_numpy() == dense).all()


def test_families_bring_their_own_loops():
    assert as_graph("loopless-clique:3").to_numpy().tolist() == [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert as_graph("revealing-action:3").to_numpy().tolist() == [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
    assert as_graph("star:3", "as-given").has_self_loop.all()


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("redraw", ["round", "episode"])
def test_erdos_renyi_edges_are_independent_with_probability_p(directed, redraw):
    text = f"erdos-renyi:5,p=0.3,directed={directed},redraw={redraw}"
    if redraw == "round":
        graphs = graph_rounds(text, 1500)
    else:
        env = gym.make(INFORMED, graph=text)
        graphs = np.array([env.reset(seed=s)[0]["graph"].reshape(5, 5) for s in range(1500)])
    assert graphs.mean(axis=0) == pytest.approx(0.3 + 0.7 * np.eye(5), abs=0.05)
    both_ways = (graphs[:, 0, 1] & graphs[:, 1, 0]).mean()
    assert both_ways == pytest.approx(0.09 if directed else 0.3, abs=0.04)
    assert (graphs[1:, 0, 1] & graphs[:-1, 0, 1]).mean() == pytest.approx(0.09, abs=0.04)


@pytest.mark.parametrize("family", ["erdos-renyi:12,p=0.3", "barabasi-albert:12"])
def test_when_random_graphs_change(family):
    def changes(options, **env_options):
        first, second = (graph_rounds(f"{family},{options}", 3, s, **env_options) for s in (0, 1))
        return bool((first[0] != first[1]).any()), bool((first[0] != second[0]).any())

    assert changes("redraw=round") == (True, True)
    assert changes("redraw=episode") == (False, True)
    assert changes("redraw=episode", instance_seed=4) == (False, False)
    assert changes("seed=4") == (False, False)


def test_barabasi_albert_has_its_number_of_edges():
    assert as_graph("barabasi-albert:30,m=3,seed=0").n_edges == 3 * 27


def test_random_cliques_bound_alpha():
    alphas = [
        independence_number(FeedbackGraph(a)).upper for a in graph_rounds("random-cliques:12", 20)
    ]
    assert max(alphas) == 3


def test_each_mode_shows_the_graph_when_it_says():
    graphs = ["star:3", "bandit:3", "complete:3"]
    flat = [as_graph(g).to_numpy().ravel().tolist() for g in graphs]
    for env_id, shown in ((INFORMED, [*flat, [0] * 9]), (UNINFORMED, [[0] * 9, *flat])):
        env = gym.make(env_id, graph=graphs)
        seen = [env.reset(seed=0)[0]["graph"].tolist()]
        for expected in shown[:-1]:
            disclosed = env.unwrapped.disclosed_graph
            assert (disclosed.to_numpy().ravel().tolist() if disclosed else [0] * 9) == expected
            seen.append(env.step(0)[0]["graph"].tolist())
        assert seen == shown
    env = gym.make(HIDDEN, graph=graphs)
    assert [obs["observed"].sum() for _, obs, _, _ in rounds(env, 0, lambda t: 0)] == [3, 1, 3]
    assert "graph" not in env.observation_space.spaces
    assert env.unwrapped.disclosed_graph is None


def test_the_revealed_arms_are_the_played_row_in_every_mode():
    graphs = graph_rounds("erdos-renyi:6,p=0.4", 30)
    for env_id in (INFORMED, HIDDEN):
        env = gym.make(env_id, graph="erdos-renyi:6,p=0.4", horizon=30)
        for graph, (action, obs, _, _) in zip(graphs, rounds(env, 0), strict=True):
            assert (obs["observed"] == graph[action]).all()


def test_a_sequence_can_cycle_and_aligns_named_arms():
    graphs = graph_rounds(GraphSequence([nx.DiGraph(["ab"]), nx.DiGraph(["ba"])], cycle=True), 3)
    assert graphs[:, 0, 1].tolist() == [1, 0, 1]
    assert graphs[:, 1, 0].tolist() == [0, 1, 0]


def test_a_function_is_called_once_a_round_with_a_seeded_generator():
    def coin(t, rng):
        return [[1, t % 2], [rng.integers(2), 1]]

    graphs = graph_rounds(coin, 20, n_arms=2)
    assert graphs[:, 0, 1].tolist() == [1, 0] * 10
    hidden = gym.make(HIDDEN, graph=coin, n_arms=2, horizon=20)
    revealed = [obs["observed"][0] for _, obs, _, _ in rounds(hidden, 0, lambda t: 1)]
    assert revealed == graphs[:, 1, 0].tolist()
    assert 0 < sum(revealed) < 20


def test_without_a_loop_the_reward_still_tells_the_loss():
    env = gym.make(HIDDEN, graph="loopless-clique", losses=[[0.25, 0.5]])
    _, obs, reward, _ = next(rounds(env, 0, lambda t: 0))
    assert (obs["losses"].tolist(), obs["observed"].tolist(), reward) == ([0, 0.5], [0, 1], -0.25)


def test_products_of_the_dense_array_do_not_wrap():
    dense = as_graph("complete:300").to_numpy()
    assert (dense @ dense == 300).all()
