"""Arms that pandas or networkx name are matched by name, whatever carries the names."""

import io
import os

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import fbg_agents
from fbg_gym import InputError
from fbg_gym.graphs import as_graph
from fbg_gym.losses import Bernoulli, Piecewise, Table

ONLY_C_LOSES = pd.DataFrame([[1.0, 0.0, 0.0]] * 4, columns=list("cab"))


def make(**options):
    env = gym.make("FeedbackGraph-Informed-v0", **options)
    env.reset(seed=0)
    return env


def read(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.mark.parametrize(
    "losses",
    [
        Table(ONLY_C_LOSES),
        Table(ONLY_C_LOSES, order="iid"),
        Bernoulli(ONLY_C_LOSES.mean()),
        Piecewise(ONLY_C_LOSES),
    ],
)
def test_a_process_keeps_the_names_of_its_pandas_input(losses):
    for nodes in ("abc", "bca"):  # The second env must find the process unchanged.
        env = make(graph=nx.complete_graph(nodes), losses=losses, horizon=4, oracle_info=True)
        obs, *_, info = env.step(nodes.index("c"))
        assert obs["losses"].tolist() == [node == "c" for node in nodes]
        assert info["regret"] == 1


def test_a_graph_function_is_matched_to_the_table_by_name():
    env = make(graph=lambda t, rng: nx.DiGraph(["ab", "bc"]), losses=ONLY_C_LOSES)
    labels = env.unwrapped.game.labels
    for _ in range(2):
        obs = env.step(labels.index("b"))[0]
        assert {labels[arm] for arm in np.flatnonzero(obs["observed"])} == {"b", "c"}


@pytest.mark.parametrize(
    ("nodes", "columns"),
    [([1, 2, 3], [3.0, 1.0, 2.0]), (["a", "e\u0301", " c"], [" c", "a", "e\u0301"])],
)
def test_two_spellings_of_a_name_match(nodes, columns):
    env = make(graph=nx.complete_graph(nodes), losses=ONLY_C_LOSES.set_axis(columns, axis=1))
    assert env.step(0)[0]["losses"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("nodes", [[2, 0, 1], [3, 1, 2], ["2", "0", "1"]])
def test_numbered_nodes_go_by_number(nodes):
    env = make(graph=nx.star_graph(nodes), losses=Bernoulli([0, 0, 1]))
    assert len(env.unwrapped.disclosed_graph.reveals(2)) == 3 and env.step(2)[1] == -1
    assert list(env.unwrapped.game.labels) == sorted(nodes)


@pytest.mark.parametrize(
    ("nodes", "columns"),
    [
        (["ann", "bo", "cy"], ["CY", "Ann", "Bo"]),
        (["a b", "c-d", "e f"], ["e.f", "a.b", "c.d"]),
        ([11, 12, 17], ["X17", "X11", "X12"]),
        (["001", "002", "003"], [3, 1, 2]),
        ([0, 1, 2], ["arm 3", "arm 1", "arm 2"]),
    ],
)
def test_names_that_differ_in_case_or_prefix_match(nodes, columns):
    env = make(graph=nx.complete_graph(nodes), losses=ONLY_C_LOSES.set_axis(columns, axis=1))
    assert env.step(0)[0]["losses"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("nodes", ["xyz", "abz", [11, 12, 17]])
def test_other_names_go_by_position_only_on_request(nodes, tmp_path):
    graph = nx.complete_graph(nodes)
    with pytest.raises(InputError, match="match=position"):
        make(graph=graph, losses=ONLY_C_LOSES)
    ONLY_C_LOSES.to_csv(path := tmp_path / "t.csv")
    for options in ({"losses": path, "match": "position"}, {"losses": f"{path}:match=position"}):
        assert make(graph=graph, **options).step(0)[0]["losses"].tolist() == [1, 0, 0]


def test_networkx_weights_count_as_a_files_do():
    graph = as_graph(nx.DiGraph([(0, 1, {"weight": 0.3}), (1, 2, {"weight": 0})]))
    assert graph.n_edges == 1 and "Weights were ignored" in graph.notes[0]


def test_the_rows_of_an_adjacency_frame_go_by_name():
    frame = read(",1,2,3\n3,1,0,0\n1,0,0,0\n2,0,0,0")  # Its rows are ints and its columns text.
    for given in (frame, frame.convert_dtypes()):
        assert as_graph(given).to_numpy().tolist() == [[1, 0, 0], [0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": read(",a,b\nb,1,0\nx,0,0")}, "'a' does not name both a row and a column"),
        ({"graph": pd.DataFrame({"source": [0, 1], "target": [1, 0]})}, "from_pandas_edgelist"),
        ({"graph": pd.Series([1, 0])}, "K x K"),
        ({"graph": nx.path_graph(3).edges}, "A graph cannot be"),
        ({"graph": nx.DiGraph}, "got the class DiGraph"),
        ({"graph": "absent.txt:directed=true"}, "no file 'absent.txt'"),
        ({"losses": ONLY_C_LOSES.mean()}, r"Bernoulli\(means\)"),
        ({"losses": np.float64(0.3)}, "losses= cannot be"),
        ({"losses": np.ma.masked_equal([[0.1, 0.0]], 0)}, "nan at round 1, arm 1"),
        ({"losses": np.eye(2) * 1j}, "complex"),
    ],
)
def test_what_cannot_be_matched_or_read_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "g.txt").write_text("0 1\n1 2\n")
    results = fbg_agents.compare(
        "FeedbackGraph-Informed-v0", ["uniform"], graph="~/g.txt:directed=true", seeds=1, horizon=5
    )
    results.save("~/r.npz")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.txt", "r.npz"]
    assert fbg_agents.load_results("~/r.npz").problem["n_arms"] == 3


@pytest.mark.skipif(os.name == "nt", reason="It imitates a drive with a folder.")
def test_the_colon_of_a_drive_starts_no_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "C").write_text("not a graph")
    (tmp_path / "C:").mkdir()
    (tmp_path / "C:" / "g.txt").write_text("0 1\n1 2\n")
    assert as_graph("C:/g.txt:directed=true").n_edges == 2


def test_the_links_of_a_route_go_by_name():
    delays = pd.DataFrame({"s>t": [1.0], "s>a": [0.0], "a>t": [0.0]})
    links = [("s", "a"), ("a", "t"), ("s", "t")]
    env = gym.make("FeedbackGraph-Routing-v0", network=links, source="s", target="t", losses=delays)
    env.reset(seed=0)
    assert env.step(list(env.unwrapped.game.labels).index("s>t"))[1] == -0.5


def test_gaussian_means_go_by_name():
    options = {"graph": nx.path_graph("abc"), "sigma": 1, "means": ONLY_C_LOSES.mean()}
    env = gym.make("FeedbackGraph-Gaussian-v0", **options)
    env.reset(seed=0)
    assert env.unwrapped.episode.losses.means.tolist() == [0, 0, 1]
