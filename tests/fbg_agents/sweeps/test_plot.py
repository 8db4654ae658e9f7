"""Sweep.plot."""

import shutil

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

from fbg_agents import Agent, load_results, run_experiment
from fbg_gym import InputError


class First(Agent):
    def __init__(self, shift=0):
        self.shift = shift

    def choose(self, context):
        return self.shift


def run(folder, *problems, agents=(First,)):
    experiment = {"seeds": 3, "agents": list(agents), "problems": list(problems)}
    return run_experiment(experiment, folder=folder, workers=1)


def lines(sweep, **options):
    ax = Figure().add_subplot()
    sweep.plot(ax=ax, **options)
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@pytest.fixture(scope="module")
def cliques(tmp_path_factory):
    grid = {"k": [4, 2, 1], "horizon": [3, 5]}
    problem = {"label": "c", "graph": "cliques:8,count={k}", "grid": grid}
    return run(tmp_path_factory.mktemp("cliques"), problem)


def test_each_value_of_another_parameter_gets_a_line(cliques, tmp_path):
    found = lines(cliques, x="k")
    assert list(found) == ["First (horizon=3)", "First (horizon=5)"]
    means = [cliques[f"c (k={k}, horizon=5)"].final_regret("First").mean() for k in (1, 2, 4)]
    np.testing.assert_allclose(found["First (horizon=5)"].T, [[1, 2, 4], means])
    cliques.plot(tmp_path / "k.pdf", x="horizon")
    assert (tmp_path / "k.pdf").read_bytes().startswith(b"%PDF")


def test_alpha_of_cliques_is_their_number_in_a_stored_sweep_too(cliques):
    for sweep in cliques, load_results(cliques.folder):
        np.testing.assert_equal(lines(sweep, x="alpha"), lines(cliques, x="k"))


@pytest.mark.parametrize(("x", "places"), [("alpha", [3, 5]), ("mas", [5, 6]), ("gamma", [1, 3])])
def test_an_invariant_puts_all_problems_on_one_line(tmp_path, x, places):
    ring = {"label": "ring", "graph": nx.cycle_graph(6, nx.DiGraph), "horizon": 2}
    star = {"label": "star", "graph": nx.DiGraph([(0, i) for i in range(1, 6)]), "horizon": 2}
    assert lines(run(tmp_path, ring, star), x=x)["First"][:, 0].tolist() == places
    with pytest.raises(InputError, match=r"made by Python code.*run_experiment"):
        lines(load_results(tmp_path), x=x)


def test_a_graph_of_each_seed_counts_with_its_mean(tmp_path):
    graph = "erdos-renyi:7,p=0.4,directed=false,redraw=episode"
    sweep = run(tmp_path, {"graph": graph, "horizon": 2})
    (game,) = sweep._games.values()
    graphs = [nx.Graph(game.run(seed).graphs.graph(1).to_numpy()) for seed in sweep.seeds]
    alphas = [nx.max_weight_clique(nx.complement(graph), None)[1] for graph in graphs]
    assert len(set(alphas)) > 1
    assert lines(sweep, x="alpha")["First"][0, 0] == pytest.approx(np.mean(alphas), abs=0.005)


def test_a_graph_of_each_round_counts_with_its_mean(tmp_path):
    sweep = run(tmp_path, {"graph": "erdos-renyi:2,p=0.5,directed=false", "horizon": 1000})
    assert lines(sweep, x="alpha")["First"][0, 0] == pytest.approx(1.5, abs=0.15)


def test_the_only_parameter_is_the_default(tmp_path):
    agents = [{"agent": First, "grid": {"shift": [0, 1]}}]
    sweep = run(tmp_path, {"losses": "bernoulli:0.5,0.25", "horizon": 4}, agents=agents)
    assert lines(sweep)["First"].tolist() == [[0, 1], [1, 0]]


def test_an_edited_graph_file_is_not_taken_for_the_one_that_was_played(study):
    folder = run_experiment(study, workers=1).folder
    assert lines(load_results(folder), x="alpha")
    with (study.parent / "data" / "ring.txt").open("a") as file:
        file.write("a c\n")
    with pytest.raises(InputError, match="has changed"):
        lines(load_results(folder), x="alpha")
    shutil.rmtree(study.parent / "data")
    with pytest.raises(InputError, match="cannot be made again"):
        lines(load_results(folder), x="alpha")


def test_wrong_requests(cliques, tmp_path):
    changing = {
        "graph": lambda t, rng: np.eye(2),
        "n_arms": 2,
        "label": "f",
        "grid": {"horizon": [1, 2]},
    }
    table = {"losses": [[0, 1]] * 2, "grid": {"horizon": [2]}}
    mixed = run(tmp_path, changing, table)
    for sweep, options, message in [
        (cliques, {}, "with x=: k, horizon, alpha"),
        (cliques, {"x": "horizn"}, "Did you mean 'horizon'"),
        (cliques, {"x": "k", "metric": "loss"}, "Unknown metric"),
        (mixed, {"x": "alpha"}, "made while it is played"),
        (mixed, {}, "One axis cannot show pseudo-regret and regret in hindsight"),
    ]:
        with pytest.raises(InputError, match=message):
            lines(sweep, **options)
