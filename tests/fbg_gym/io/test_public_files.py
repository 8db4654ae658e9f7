"""Public files, as they were found, give their known answers."""

import json

import pytest

from fbg_gym.errors import AmbiguousInput
from fbg_gym.graphs import read_graph
from fbg_gym.losses import read_table
from fbg_gym.settings.contextual.labelled import read_labelled


@pytest.fixture
def known(data):
    """The path of a file in a folder beside the data, and what is known about it."""

    def find(folder, name):
        path = data.parent / "faults" / folder / name
        if not path.exists():
            pytest.skip(f"{name} is not beside FBG_TEST_DATA")
        return path, json.loads(path.with_name("expected.json").read_text())[name]

    return find


@pytest.mark.parametrize("name", ["Campnet.paj", "karate.adjlist", "yed.graphml"])
def test_graphs(known, name):
    path, facts = known("files", name)
    graph = read_graph(path, self_loops="add")
    assert (graph.n_arms, graph.n_edges) == (facts["nodes"], facts["edges"])
    assert graph.directed == facts["directed"]
    assert list(graph.labels) == facts.get("labels", list(graph.labels))


@pytest.mark.parametrize("name", ["EuStockMarkets.csv", "Ads_CTR_Optimisation.csv"])
def test_loss_tables(known, name):
    path, facts = known("files", name)
    losses = read_table(path, **facts["options"]).losses
    assert list(losses.shape) == facts["shape"]
    assert losses.sum(dtype=float) == pytest.approx(facts["loss_sum"], abs=1e-3)


def test_a_log_with_a_header(known):
    path, facts = known("files", "mab2rec_data_test.csv")
    with pytest.raises(AmbiguousInput, match="arm=item_id,value=response"):
        read_table(path, rewards=True)
    log = read_table(path, arm="item_id", value="response")
    assert (log.n_arms, log.losses.sum()) == (facts["arms"], facts["reward_sum"])


@pytest.mark.parametrize("name", ["filmtrust_ratings.txt", "sample_movielens_ratings.txt"])
def test_logs_without_a_header(known, name):
    path, facts = known("tables", name)
    for drop in (None, 1):
        with pytest.raises(AmbiguousInput, match="arm=2,value=3"):
            read_table(path, rewards=True, rescale=True, drop=drop)
    log = read_table(path, arm=2, value=3, rewards=True, rescale=True)
    assert (log.n_arms, len(log.losses)) == (facts["answer"]["arms"], facts["answer"]["rows"])


@pytest.mark.parametrize(
    ("name", "options", "target"),
    [
        ("agaricus-lepiota.data", "", 1),
        ("diabetes.arff", "", "class"),
        ("penguins.csv", ":missing=drop", "species"),
    ],
)
def test_labelled_tables(known, name, options, target):
    path, facts = known("tables", name)
    table = read_labelled(f"{path}{options}", target)
    answer = facts["answer"]
    assert table.features.shape == (answer["rows"], answer["features"])
    assert len(table.labels) == answer["arms"]
