import json

import networkx as nx
import numpy as np
import pytest

from fbg_agents import Agent
from fbg_agents.cli import main
from fbg_agents.core import registry
from fbg_agents.core.agent import About
from fbg_agents.core.needs import Needs
from fbg_gym.graphs import as_graph, observability, weak_domination_number


@pytest.fixture
def report(capsys):
    def run(*arguments):
        assert main(["graph", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def losses_by_agent(found):
    return {agent["name"]: agent["losses"] for agent in found["agents"]}


def test_the_karate_club(report):
    found = report("karate")
    values = {name: number["upper"] for name, number in found["invariants"].items()}
    assert values == {"alpha": 20, "mas": 20, "clique-cover": 20, "gamma": 4, "delta": 0}
    assert found["minimax_rate"]["coefficient"] == pytest.approx(20**0.5)
    suits = losses_by_agent(found)
    assert (suits["exp3-set"], suits["ucb-n"], suits["uniform"]) == ("any", "iid", None)
    assert not suits.keys() & {"mini-batch", "auer-n"}
    assert "hedge" in found["refused"]


@pytest.mark.parametrize(
    ("graph", "agents"),
    [
        ("karate", "ts-n,q-ftrl"),
        ("complete:4", "ts-n,hedge"),
        ("loopless-clique:4", "loopless-elimination,q-ftrl"),
        ("revealing-action:4", "explore-then-commit,exp3-g"),
    ],
)
def test_it_ends_with_two_agents_whose_guarantees_hold(graph, agents, report, capsys):
    assert losses_by_agent(report(graph, "--time-limit", 0)).get("best-of-both-worlds") is None
    main(["graph", graph, "--time-limit", "0"])
    assert f"--agents {agents}" in capsys.readouterr().out.splitlines()[-1]


def test_a_graph_that_lists_some_loops_is_judged_as_given(report, tmp_path):
    blind_spot = [[1, 1, 0], [1, 1, 0], [1, 1, 0]]
    np.savetxt(path := tmp_path / "blind.txt", blind_spot, "%d")
    for source in (blind_spot, nx.DiGraph(np.array(blind_spot)), path):
        assert observability(source) == "unobservable"
        assert observability(source, self_loops="add") == "strong"
        assert "every arm got one" in as_graph(source).notes[-1]
    assert report(path)["observability"] == "unobservable"
    assert report(f"{path}:self_loops=add")["observability"] == "strong"
    assert weak_domination_number([[1, 1, 1], [0, 0, 0], [0, 0, 0]]).upper == 1
    assert observability([[0, 1], [0, 0]]) == "strong"


def test_names_stay_text(tmp_path, capsys):
    path = tmp_path / "cost_$5_to_$10.csv"
    path.write_text("source,target\n\x1b[32mAda,$x_$\n\x1b[32mAda,Cy\n")
    assert main(["graph", str(path), "--directed", "--plot", str(tmp_path / "g.png")]) == 0
    out = capsys.readouterr().out
    assert "\x1b" not in out and r"\x1b[32mAda" in out


def test_an_unproved_rate_takes_the_upper_bound(report, capsys):
    rate = report("cycle:7", "--time-limit", 0)["minimax_rate"]
    assert (rate["coefficient"], rate["exact"]) == (2, False)
    main(["graph", "cycle:7", "--time-limit", "0"])
    text = capsys.readouterr().out
    assert "3 to 4" in text
    assert "sqrt(alpha T) <= 2 sqrt(T)" in text


def test_direction_and_self_loops_of_a_file(report, tmp_path, capsys):
    path = tmp_path / "edges.csv"
    path.write_text("Source,Target\nAda,Bo\nBo,Cy\nCy,Di\n")
    assert main(["graph", str(path)]) == 2 and "--undirected" in capsys.readouterr().err
    assert report(path, "--directed")["invariants"]["mas"]["upper"] == 4
    weak = report(path, "--undirected", "--self-loops", "as-given")
    assert weak["minimax_rate"]["coefficient"] == pytest.approx(2 ** (1 / 3))
    assert weak["minimax_rate"]["exponent"] == pytest.approx(2 / 3)
    assert losses_by_agent(weak)["ucb-n"] is None
    blind = report(path, "--directed", "--self-loops", "as-given")
    assert [blind["labels"][arm] for arm in blind["unobservable_arms"]] == ["Ada"]
    assert not any(losses_by_agent(blind).values())
    main(["graph", str(path), "--directed", "--self-loops", "as-given"])
    assert "nothing reveals: Ada" in capsys.readouterr().out


def test_advice_follows_what_an_agent_declares(report, monkeypatch):
    class Newcomer(Agent):
        assumes = Needs(undirected=True)
        about = About("sqrt(alpha T)")

        def choose(self, context):
            return 0

    monkeypatch.setitem(registry.factories(), "newcomer", Newcomer)
    assert losses_by_agent(report("cycle:4"))["newcomer"] == "any"
    assert losses_by_agent(report("star:4"))["newcomer"] is None


@pytest.mark.parametrize("graph", ["bandit:1", "revealing-action:5", "cliques:500,size=5"])
def test_it_draws(graph, tmp_path):
    path = tmp_path / "graph.png"
    assert main(["graph", graph, "--plot", str(path), "--mark", "clique-cover"]) == 0
    assert path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("karate --mark gama --plot a.png", "Did you mean 'gamma'"),
        ("karate --mark gamma", "--plot"),
        ("karate --plot a.doc", "picture format"),
        ("karate --time-limit -1", "time_limit"),
        ("erdos-renyi:9", "seed"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys):
    assert main(["graph", *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
