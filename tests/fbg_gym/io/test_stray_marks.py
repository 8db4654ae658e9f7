"""Comments, invisible marks and NULLs do not become arms."""

import pytest

from fbg_gym import InputError
from fbg_gym.graphs.readers import read_graph
from fbg_gym.losses.readers import read_table


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "file.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "0,1 # a bridge\n1,2\n",
        "0\t1\n1\t2 # a bridge\n",
        "source,target\n0,1 # old, and weak\n1,2\n",
        "\ufeffsource,target\n0,1\n\ufeffsource,target\n1,2\n",
        "source,target\n0,1\u200b\n1,2\n",
    ],
)
def test_an_edge_list_gives_the_clean_graph(saved, text):
    graph = read_graph(saved(text), directed=True, self_loops="as-given")
    assert list(graph.labels) == [0, 1, 2]
    assert graph.to_numpy().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_a_comment_after_a_name_is_asked_about(saved):
    path = saved("source,target\nann,bo # old\nbo,cy\n")
    with pytest.raises(InputError, match="the node 'bo' and a comment"):
        read_graph(path, directed=True)
    assert read_graph(path, True, source=1, target=2).n_arms == 4


def test_joined_tables_and_closing_comments(saved):
    table = read_table(saved("\ufeffa,b\n0,0.5 # rain\n\ufeffa,b\n1,0.25\n"))
    assert table.losses.tolist() == [[0, 0.5], [1, 0.25]]


def test_the_null_of_a_database_is_no_arm(saved):
    path = saved("arm,loss\na,0.5\n\\N,0.5\nb,1\n")
    with pytest.raises(InputError, match="missing=drop"):
        read_table(path, arm="arm", value="loss")
    assert read_table(path, arm="arm", value="loss", missing="drop").labels == ("a", "b")
