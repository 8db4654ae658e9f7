"""Probabilistic graphs: their law, their sources, and their place in every env."""

import pickle

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec
from scipy.sparse import csr_array

from fbg_gym import InputError
from fbg_gym.graphs import FeedbackGraph, ProbabilisticGraph, as_graph
from support import HIDDEN, INFORMED, UNINFORMED

ENV = "FeedbackGraph-Probabilistic-v0"
G = np.array([[1, 0.5, 0], [0.25, 0.1, 0.9], [0, 0, 0]])
CHAIN = [[1, 0.5, 0], [0, 1, 0.25], [0, 0, 1]]


def told(env_id=ENV, **options):
    return gym.make(env_id, **options).unwrapped.game.problem.edge_probabilities


def test_edges_have_their_probabilities_and_are_independent():
    episode = gym.make(ENV, graph=G, losses="bernoulli:0.5,0.5,0.5", horizon=4000)
    episode = episode.unwrapped.game.run(0)
    drawn = np.array([episode.graphs.graph(t).to_numpy() for t in range(1, 4001)])
    assert (np.abs(drawn.mean(axis=0) - G) <= 4 * np.sqrt(G * (1 - G) / 4000)).all()
    unsure = drawn[:, (G > 0) & (G < 1)]
    series = np.hstack([unsure, np.roll(unsure, 1, axis=0), episode.losses.rows(1, 4000)])
    assert np.corrcoef(series.T) == pytest.approx(np.eye(11), abs=4 / np.sqrt(4000))


def test_one_probability_everywhere_is_erdos_renyi():
    even = gym.make(ENV, p=0.3, n_arms=6).unwrapped.game.run(2).graphs
    known = gym.make(HIDDEN, graph="erdos-renyi:6,p=0.3").unwrapped.game.run(2).graphs
    assert all(even.graph(t) == known.graph(t) for t in range(1, 40))


@pytest.mark.parametrize(
    "env_id", [HIDDEN, UNINFORMED, INFORMED, ENV, "FeedbackGraph-Switching-v0"]
)
def test_any_env_tells_the_probabilities_only_if_they_are_known(env_id):
    assert told(env_id, graph=ProbabilisticGraph(G)).tolist() == G.tolist()
    assert told(env_id, graph=ProbabilisticGraph(G, known=False)) is None


def test_nobody_can_change_the_probabilities():
    given = G.copy()
    env = gym.make(HIDDEN, graph=ProbabilisticGraph(given))
    given[:] = 0
    for copy in (env, pickle.loads(pickle.dumps(env))):
        game = copy.unwrapped.game
        assert game.problem.edge_probabilities.tolist() == G.tolist()
        assert not np.shares_memory(game.problem.edge_probabilities, game.run(0).graphs.params)
    with pytest.raises(ValueError, match="read-only"):
        env.unwrapped.game.problem.edge_probabilities[0, 0] = 0


def test_its_promises():
    unsure, looped, sure = map(ProbabilisticGraph, (G, CHAIN, np.ones((2, 2))))
    assert (unsure.self_loops, unsure.loopless_arm, unsure.fixed) == (False, 1, False)
    assert (looped.self_loops, looped.full_information) == (True, False)
    assert sure.full_information and sure.undirected and sure.constant.n_edges
    assert not ProbabilisticGraph([[1, 0.5], [0.5, 1]]).undirected  # Each way is drawn apart.


def test_every_source_gives_the_same_matrix(tmp_path):
    edges, matrix = tmp_path / "edges.csv", tmp_path / "matrix.csv"
    edges.write_text("from,to,calls,chance\na,b,7,0.5\nb,c,9,0.25\n")
    frame = pd.DataFrame(CHAIN, index=list("abc"), columns=list("abc"))
    frame.to_csv(matrix)
    network = nx.DiGraph([("a", "b", {"chance": 0.5}), ("b", "c", {"chance": 0.25})])
    for graph in [
        ProbabilisticGraph(frame.iloc[::-1]),
        ProbabilisticGraph(network, weight="chance"),
        ProbabilisticGraph(edges, directed=True, weight="chance"),
        ProbabilisticGraph(f"{edges}:directed=true,weight=chance"),
        ProbabilisticGraph(matrix),
    ]:
        assert (graph.matrix.tolist(), list(graph.labels)) == (CHAIN, list("abc"))
    assert ProbabilisticGraph(csr_array(np.array(CHAIN))).matrix.tolist() == CHAIN
    assert told(graph=str(matrix)).tolist() == CHAIN
    assert told(HIDDEN, graph=f"{matrix}:probabilistic=true").tolist() == CHAIN
    assert told(HIDDEN, graph=f"{matrix}:probabilistic=true,known=false") is None
    assert told(graph=f"{matrix}:known=false") is None
    both = ProbabilisticGraph(edges, directed=False, weight="chance").matrix
    assert both.tolist() == np.maximum(CHAIN, np.transpose(CHAIN)).tolist()


def test_weights_are_probabilities_only_when_asked():
    network = nx.Graph([(0, 1, {"weight": 0.5})])
    assert told(HIDDEN, graph=network) is None
    assert told(graph=network).tolist() == [[1, 0.5], [0.5, 1]]
    assert "sure one" in ProbabilisticGraph(network).notes[0]
    assert told(graph=network, self_loops="as-given").tolist() == [[0, 0.5], [0.5, 0]]
    assert told(graph=G, self_loops="add").diagonal().tolist() == [1, 0.1, 1]
    assert told(graph="star:3", p=0.1).tolist() == [[1, 0.1, 0.1], [0, 1, 0], [0, 0, 1]]


def test_a_table_is_matched_to_the_arms_by_name():
    graph = pd.DataFrame(CHAIN, index=list("abc"), columns=list("abc"))
    losses = pd.DataFrame({"c": [0.75], "a": [0.25], "b": [0.5]})
    episode = gym.make(ENV, graph=graph, losses=losses).unwrapped.game.run(0)
    assert episode.losses.rows(1, 1).tolist() == [[0.25, 0.5, 0.75]]


@pytest.mark.parametrize("reveal", ["hidden", "uninformed"])
def test_the_native_vector_env_plays_the_episodes_of_single_envs(reveal):
    options = {"graph": G, "horizon": 20, "reveal": reveal}
    native, plain = (
        gym.make_vec(ENV, 3, vectorization_mode=mode, **options) for mode in (None, "sync")
    )
    assert not isinstance(native.unwrapped, gym.vector.SyncVectorEnv)
    native.reset(seed=4), plain.reset(seed=4)
    for actions in np.random.default_rng(0).integers(3, size=(45, 3)):
        np.testing.assert_equal(native.step(actions)[:3], plain.step(actions)[:3])


def test_its_spec_goes_through_json():
    spec = gym.make(HIDDEN, graph=ProbabilisticGraph(G, known=False)).spec
    graphs = gym.make(EnvSpec.from_json(spec.to_json())).unwrapped.game.graphs
    assert (graphs.matrix.tolist(), graphs.edge_probabilities) == (G.tolist(), None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": [[1, 1.0000001], [0, 1]]}, r"\[0, 1\].* arm 0 to arm 1 has 1.0000001"),
        ({"graph": [[1, 0], [np.nan, 1]]}, "arm 1 to arm 0 has nan"),
        ({"graph": nx.DiGraph([("x", "y", {"weight": -0.1})])}, "arm 'x' to arm 'y' has -0.1"),
        ({"graph": pd.DataFrame({"x": [1, 0.5], "y": [0, 0]})}, "Nothing can reveal arm 'y'"),
        ({"graph": pd.DataFrame(np.eye(2), ["x", "z"], ["x", "y"])}, "'y' does not name both"),
        ({"graph": "loopless-clique:3", "p": 0}, "Nothing can reveal arm 0"),
        ({"graph": nx.path_graph(2)}, "needs one number as its 'weight'"),
        ({"graph": [[1, 0.5]]}, "K x K"),
        ({"graph": "star:3"}, "give their chance as p="),
        ({"graph": FeedbackGraph(np.eye(2))}, "give their chance as p="),
        ({"graph": "erdos-renyi", "p": 0.5}, "needs one fixed graph"),
        ({"graph": ProbabilisticGraph(G), "known": False}, "leave them out"),
        ({"p": 1.5}, "p must be"),
        ({"known": "no"}, "known must be"),
        ({"reveal": "informed"}, "before they are drawn"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(ENV, **options)


@pytest.mark.parametrize("weight", ["3", "-0.5"])
def test_a_files_weight_that_is_no_probability_is_named(tmp_path, weight):
    path = tmp_path / "edges.csv"
    path.write_text(f"source,target,weight\na,b,0.5\nb,c,{weight}\n")
    with pytest.raises(InputError, match=f"arm 'b' to arm 'c' has {weight}"):
        ProbabilisticGraph(path, directed=True)


def test_a_file_is_not_read_in_silence_as_something_else(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("source,target,weight\na,b,0.5\nb,a,0.25\n")
    assert not any("ignored" in note for note in ProbabilisticGraph(path, directed=True).notes)
    with pytest.raises(InputError, match="two weights"):
        ProbabilisticGraph(path, directed=False)
    unweighted = ProbabilisticGraph(path, directed=True, weight=False)
    assert any("every edge is sure" in note for note in unweighted.notes)


NAMES = ["red", "green", "blue"]
NAMED = pd.DataFrame(CHAIN, NAMES, NAMES)


@pytest.mark.parametrize(
    "frame",
    [
        NAMED.iloc[::-1].rename(index=str.title),
        pd.DataFrame(CHAIN, index=NAMES),
        pd.DataFrame(CHAIN, columns=NAMES),
    ],
)
def test_a_dataframe_is_named_by_either_side(frame):
    graph = ProbabilisticGraph(frame)
    sure = as_graph(frame > 0)
    assert graph.matrix.tolist() == CHAIN and np.array_equal(sure.to_numpy(), graph.matrix > 0)
    assert list(graph.labels) == list(sure.labels) == NAMES


def test_numbered_arms_go_by_number_and_unrelated_names_are_refused():
    assert ProbabilisticGraph(pd.DataFrame(CHAIN).iloc[::-1, [1, 2, 0]]).matrix.tolist() == CHAIN
    with pytest.raises(InputError, match="'blue' does not name both a row and a column"):
        ProbabilisticGraph(NAMED.iloc[::-1].rename(index="from_{}".format))


@pytest.mark.parametrize("form", ["%g", "%.18e"])
@pytest.mark.parametrize("suffix", ["", ":probabilistic=true"])
def test_a_small_matrix_as_numpy_saves_it(form, suffix, tmp_path):
    np.savetxt(tmp_path / "G.csv", CHAIN, form, ",")
    assert told(graph=f"{tmp_path / 'G.csv'}{suffix}").tolist() == CHAIN
