import io

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from scipy.spatial.distance import pdist

from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph, as_graph
from fbg_gym.graphs._layouts import circle_layout, layout
from fbg_gym.graphs.drawing import draw_graph


def drawn(figure, kind):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [each for each in figure.axes[0].collections if isinstance(each, kind)]


@pytest.mark.parametrize(
    "name", ["bandit:3", "star:3", "star:30", "karate", "cliques:20,count=4", "cycle:9", "grid:25"]
)
def test_a_layout_repeats_and_keeps_arms_apart(name):
    positions = layout(name)
    assert np.array_equal(positions, layout(name))
    assert np.abs(positions).max() == pytest.approx(1)
    assert pdist(positions).min() > 0.1


def test_a_grid_is_not_folded():
    graph = as_graph("grid:36")
    positions = layout(graph)
    tails, heads = graph.edges()
    longest_edge = np.linalg.norm(positions[tails] - positions[heads], axis=1).max()
    assert (pdist(positions) <= longest_edge + 1e-9).sum() == graph.n_edges


def test_the_witness_is_marked_and_groups_share_a_colour():
    (arms,) = drawn(draw_graph("cycle:6", (0, 3)), PathCollection)
    colours = [to_hex(colour) for colour in arms.get_facecolors()]
    assert [colour == colours[0] for colour in colours] == [True, False, False] * 2
    (arms,) = drawn(draw_graph("cycle:6", ((0, 1), (2, 3), (4, 5))), PathCollection)
    colours = [to_hex(colour) for colour in arms.get_facecolors()]
    assert colours[::2] == colours[1::2]
    assert len(set(colours)) == 3


def test_only_one_way_edges_get_arrows_and_any_name_is_plain_text():
    graph = FeedbackGraph([[0, 1, 1], [1, 0, 0], [0, 0, 0]], labels=["$a^$", "b", "c"])
    ax = Figure().add_subplot()
    (arrows,) = drawn(draw_graph(graph, positions=[[0, 0], [1, 0], [0, 1]], ax=ax), Quiver)
    assert np.allclose([arrows.U, arrows.V], [[0], [1]])
    assert [text.get_text() for text in ax.texts] == ["$a^$", "b", "c"]


def test_a_large_graph_is_summarised():
    figure = draw_graph("star:100000", [0])
    assert not drawn(figure, PathCollection)
    everyone, marked = ([bar.get_height() for bar in bars] for bars in figure.axes[0].containers)
    assert (everyone[0], everyone[-1], sum(everyone)) == (99_999, 1, 100_000)
    assert (marked[-1], sum(marked)) == (1, 1)


def test_bad_marks_and_positions_are_refused():
    with pytest.raises(InputError, match="from 0 to 3, got 4"):
        draw_graph("star:4", [4])
    with pytest.raises(InputError, match="4 x 2"):
        draw_graph("star:4", positions=circle_layout(5))
