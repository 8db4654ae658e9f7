"""Each method on its own, since on small graphs the first would hide faults in the others."""

import math

import networkx as nx
import numpy as np
import pytest

import by_definition as plain
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.invariants import (
    clique_cover_number,
    domination_number,
    independence_number,
    mas_number,
)
from fbg_gym.graphs.invariants._exact import acyclic, clique_cover, set_cover


def graphs(count, sizes, degree):
    rng = np.random.default_rng(3)
    for _ in range(count):
        n = rng.integers(*sizes)
        edges = rng.random((n, n)) < degree / n
        yield edges | (edges & (rng.random((n, n)) < rng.choice([0, 0.3]))).T


def do_nothing(*arguments):
    pass


@pytest.mark.parametrize(
    ("function", "check", "solver", "sizes", "degree"),
    [
        (independence_number, plain.is_independent, acyclic, (55, 75), 2.5),
        (mas_number, plain.is_acyclic, acyclic, (20, 30), 3.5),
        (domination_number, plain.dominates, set_cover, (45, 70), 3.5),
    ],
)
def test_the_bitset_search_and_highs_agree(monkeypatch, function, check, solver, sizes, degree):
    def only(method, adjacency):
        monkeypatch.setattr(solver._Core, "attempt", do_nothing)
        monkeypatch.setattr(solver._Core, "finish", method)
        found = function(adjacency, time_limit=math.inf)
        assert check(adjacency, found.witness)
        return found

    def branch(core, clock):
        core.branch(2**62, clock)

    def anneal(core, clock):
        core.anneal(clock, 2_000)

    greedy_missed = annealing_missed = 0
    for adjacency in graphs(10, sizes, degree):
        searched = only(branch, adjacency)
        programmed = only(solver._Core.program, adjacency)
        assert searched.lower == searched.upper == programmed.lower == programmed.upper
        greedy_missed += len(only(do_nothing, adjacency).witness) != searched.lower
        annealing_missed += len(only(anneal, adjacency).witness) != searched.lower
    assert annealing_missed < greedy_missed


def test_alpha_equals_the_clique_number_of_the_complement_in_networkx():
    for seed, n in enumerate([62, 63, 64, 126, 127, 130]):  # Around the ends of machine words.
        network = nx.gnp_random_graph(n, 0.4, seed=seed)
        found = independence_number(nx.complement(network), time_limit=math.inf)
        assert found.lower == found.upper == nx.max_weight_clique(network, weight=None)[1]


def test_a_directed_search_spans_machine_words():
    ring = nx.DiGraph((v, (v + step) % 70) for v in range(70) for step in range(1, 31))
    assert str(mas_number(ring, time_limit=math.inf)) == "40"  # Cut a gap of 30 in the ring.


def test_colouring_and_covering_by_maximal_cliques_agree(monkeypatch):
    def only(method, adjacency):
        monkeypatch.setattr(clique_cover._Core, "attempt", method)
        found = clique_cover_number(adjacency, time_limit=math.inf)
        assert plain.is_clique_partition(adjacency, found.witness)
        assert found.exact
        return found.upper

    def branch(core, clock):
        core.branch(2**62, clock)

    def cover(core, clock):
        core.dense = False

    for seed in range(12):
        adjacency = nx.to_numpy_array(nx.gnp_random_graph(26, 0.2 + seed / 20, seed=seed)) > 0
        assert only(branch, adjacency) == only(cover, adjacency)


def test_clique_cover_without_the_list_of_maximal_cliques(monkeypatch):
    monkeypatch.setattr("fbg_gym.graphs.invariants._exact.clique_cover._MOST_CLIQUE_ENTRIES", 0)
    rng = np.random.default_rng(0)
    group = rng.permutation(60) % 5
    adjacency = np.triu(rng.random((60, 60)) < 0.4) | (group[:, None] == group)
    adjacency[np.ix_(*[np.unique(group, return_index=True)[1]] * 2)] = False
    graph = FeedbackGraph(adjacency | adjacency.T)
    assert clique_cover_number(graph, time_limit=0).upper > 5
    found = clique_cover_number(graph, time_limit=30)
    assert found.lower == found.upper == 5
    assert plain.is_clique_partition(graph.to_numpy() > 0, found.witness)
