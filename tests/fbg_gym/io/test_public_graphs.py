"""Public graphs load with their known counts."""

import gzip
import json

import pytest

from fbg_gym.graphs.readers import read_graph

UNSTATED = ("facebook_combined.txt", "quaker-edges.csv")


@pytest.mark.slow
def test_every_public_graph_has_its_counts_plain_and_gzipped(data, tmp_path):
    expected = json.loads((data / "expected.json").read_text())
    graphs = {name: facts for name, facts in expected.items() if "nodes" in facts}
    assert graphs
    for name, facts in graphs.items():
        directed = facts["directed"] if name in UNSTATED else None
        graph = read_graph(data / name, directed, self_loops="as-given")
        assert read_graph(data / name, directed).has_self_loop.all()
        found = (graph.n_arms, graph.n_edges, graph.directed, graph.has_self_loop.sum())
        known = (facts["nodes"], facts["edges"], facts["directed"], facts.get("self_loops", 0))
        assert found == known, name
        packed = tmp_path / f"{name}.gz"
        packed.write_bytes(gzip.compress((data / name).read_bytes(), 1))
        assert read_graph(packed, directed, self_loops="as-given") == graph, name


def test_two_formats_of_one_network_agree(data):
    graphs = [
        read_graph(data / name, False) for name in ("quaker-edges.csv", "quakers-network.graphml")
    ]
    first, second = ({frozenset(edge) for edge in g.to_networkx().edges} for g in graphs)
    assert first == second
