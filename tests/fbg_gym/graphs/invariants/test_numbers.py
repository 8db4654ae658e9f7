import dataclasses
import json
import math

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

import by_definition as plain
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.invariants import (
    arms_by_observability,
    clique_cover_number,
    domination_number,
    fractional_domination,
    greedy_dominating_set,
    independence_number,
    mas_number,
    observability,
    weak_domination_number,
)
from fbg_gym.graphs.readers import read_graph

MAXIMA = {independence_number: plain.is_independent, mas_number: plain.is_acyclic}
MINIMA = {
    domination_number: plain.dominates,
    weak_domination_number: plain.weakly_dominates,
    clique_cover_number: plain.is_clique_partition,
}
CHECKS = MAXIMA | MINIMA


def as_given(adjacency):
    return FeedbackGraph(adjacency, self_loops="as-given")


def checked(function, adjacency, time_limit):
    """The result, once its witness is shown to be valid and of the size claimed."""
    found = function(as_given(adjacency), time_limit=time_limit)
    assert CHECKS[function](adjacency, found.witness)
    assert len(set(found.witness)) == (found.lower if function in MAXIMA else found.upper)
    return found


@pytest.mark.parametrize("function", CHECKS)
def test_equals_brute_force_on_small_directed_graphs(function):
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 9, 9] * 20:
        adjacency = plain.random_adjacency(rng, n)
        if function is clique_cover_number:
            truth = plain.fewest_cliques(adjacency)
        else:
            best = plain.largest if function in MAXIMA else plain.smallest
            truth = best(CHECKS[function], adjacency)
        greedy, found = (checked(function, adjacency, limit) for limit in (0, math.inf))
        assert greedy.lower <= found.lower == truth == found.upper <= greedy.upper


@pytest.mark.parametrize("function", CHECKS)
@pytest.mark.slow
def test_a_search_cut_short_still_brackets_the_answer(function):
    adjacency = np.random.default_rng(1).random((45, 45)) < 0.12
    adjacency |= np.triu(adjacency).T
    truth = checked(function, adjacency, math.inf)
    assert truth.exact
    for limit in np.geomspace(1e-4, 0.02, 12):
        found = checked(function, adjacency, limit)
        assert found.lower <= truth.lower <= found.upper


@pytest.mark.slow
def test_no_interval_excludes_a_public_figure(data):
    functions = {
        "alpha": independence_number,
        "gamma": domination_number,
        "mas": mas_number,
        "clique_cover": clique_cover_number,
    }
    of_complement = {"clique_number": "alpha", "chromatic_number": "clique_cover"}
    count = 0
    for name, facts in json.loads((data / "expected.json").read_text()).items():
        if "nodes" not in facts:
            continue
        graph = read_graph(data / name, directed=facts["directed"])
        for key in facts.keys() & {*functions, *of_complement, "alpha_bounds"}:
            subject = FeedbackGraph(1 - graph.to_numpy()) if key in of_complement else graph
            function = functions[of_complement.get(key, key.removesuffix("_bounds"))]
            for limit in (0, 0.2):
                found = function(subject, time_limit=limit)
                assert found.lower <= np.max(facts[key]), (name, key)
                assert found.upper >= np.min(facts[key]), (name, key)
            count += 1
    assert count > 100


@pytest.mark.parametrize(
    ("adjacency", "mas", "cliques"),
    [
        (np.eye(20), 20, 20),
        (np.kron(np.eye(4), np.ones((5, 5))), 4, 4),
        (np.kron(np.ones((5, 5)), np.eye(4)), 4, 4),
        (np.ones((20, 20)), 1, 1),
        (np.triu(np.ones((20, 20))), 20, 20),
        (np.roll(np.eye(20), 1, axis=1), 19, 20),
    ],
)
def test_the_greedy_pass_is_exact_on_the_usual_examples(adjacency, mas, cliques):
    for function, truth in ((mas_number, mas), (clique_cover_number, cliques)):
        found = function(adjacency, time_limit=0)
        assert (found.lower, found.upper) == (truth, truth)


@pytest.mark.parametrize(
    ("graph", "alpha", "gamma", "cliques"),
    [
        (nx.petersen_graph(), 4, 3, 5),
        (nx.cycle_graph(101), 50, 34, 51),
        (nx.grid_2d_graph(7, 7), 25, 12, 25),
        (nx.disjoint_union_all([nx.cycle_graph(5), nx.petersen_graph()] * 10), 60, 50, 80),
    ],
)
def test_textbook_values(graph, alpha, gamma, cliques):
    truths = {independence_number: alpha, domination_number: gamma, clique_cover_number: cliques}
    for function, truth in truths.items():
        found = function(graph, time_limit=math.inf)
        assert (found.lower, found.upper) == (truth, truth)


def test_the_greedy_dominating_set_follows_its_rule():
    rng = np.random.default_rng(2)
    for n in range(1, 40):
        adjacency = rng.random((n, n)) < 0.15
        covers = adjacency | np.eye(n, dtype=bool)
        missing, taken = np.ones(n, bool), []
        while missing.any():
            taken.append((covers & missing).sum(axis=1).argmax())
            missing &= ~covers[taken[-1]]
        assert greedy_dominating_set(as_given(adjacency)) == tuple(sorted(taken))


def test_loopless_arms_cannot_cover_themselves():
    star = as_given(nx.to_numpy_array(nx.star_graph(3)))
    assert greedy_dominating_set(star) == (0,)
    assert greedy_dominating_set(star, loopless_only=True) == (0, 1)
    assert fractional_domination(star).value == 1
    assert fractional_domination(star, loopless_only=True).value == pytest.approx(2)
    assert fractional_domination(np.eye(3), loopless_only=True).value == 0
    for function in (greedy_dominating_set, fractional_domination):
        with pytest.raises(InputError, match="No arm reveals arm 1"):
            function([[1, 0], [0, 0]], loopless_only=True, self_loops="as-given")


def test_fractional_domination_of_a_regular_graph():
    found = fractional_domination(nx.petersen_graph(), time_limit=0)
    assert found.exact
    assert found.weights == pytest.approx([1 / 4] * 10)


@pytest.mark.parametrize("n", [10, 40, 600])
def test_fractional_domination_equals_its_dual_program(n):
    graph = FeedbackGraph(np.random.default_rng(n).random((n, n)) < n**-0.65)
    truth = -linprog(-np.ones(n), graph.to_scipy(), np.ones(n)).fun
    for limit in (0, 0.01, None):
        found = fractional_domination(graph, time_limit=limit)
        assert found.lower - 1e-6 <= truth <= found.value + 1e-6
        assert found.weights.min() >= 0
        assert (found.weights @ graph.to_scipy()).min() >= 1 - 1e-12
        assert found.value == pytest.approx(found.weights.sum())
    assert found.exact


@pytest.mark.parametrize(
    ("adjacency", "kind", "weak", "unobservable"),
    [
        (np.eye(3), "strong", (), ()),
        (1 - np.eye(3), "strong", (), ()),
        ([[1, 1], [0, 0]], "strong", (), ()),
        ([[1, 1, 1], [0, 0, 0], [0, 1, 0]], "weak", (2,), ()),
        ([[1, 1, 0], [0, 0, 0], [0, 0, 0]], "unobservable", (1,), (2,)),
        ([[0]], "unobservable", (), (0,)),
    ],
)
def test_observability(adjacency, kind, weak, unobservable):
    assert observability(adjacency, self_loops="as-given") == kind
    arms = arms_by_observability(as_given(adjacency))
    assert (arms["weak"], arms["unobservable"]) == (weak, unobservable)
    assert observability(adjacency, self_loops="add") == "strong"


@pytest.mark.parametrize("limit", [-1, math.nan, "10", None, True])
def test_a_bad_time_limit_is_refused(limit):
    with pytest.raises(InputError, match="time_limit"):
        independence_number(np.eye(2), time_limit=limit)


def test_the_record_is_frozen_and_prints_briefly():
    found = independence_number(np.eye(1000))
    assert len(repr(found)) < 100
    assert str(found) == "1000"
    assert str(independence_number(nx.cycle_graph(5), time_limit=0)) == "2 to 3"
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.lower = 0
