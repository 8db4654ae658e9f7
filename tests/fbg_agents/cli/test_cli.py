"""fbg compare and fbg list."""

import json

import matplotlib.image
import pandas as pd
import pytest

import fbg_agents
import fbg_gym
from fbg_agents.cli import main
from fbg_agents.experiments.defaults import default_agents

QUICK = ["--horizon", "50", "--seeds", "2", "--workers", "1"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compare_json(capsys, *arguments):
    assert main(["compare", *arguments, "--json", "--no-files"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.slow
def test_with_no_arguments_it_shows_what_side_observations_are_worth(capsys):
    report = compare_json(capsys)
    rows = {row["agent"]: row for row in report["agents"]}
    assert report["problem"]["env"] == "FeedbackGraph-SocialNetwork-v0"
    for blind, seeing in (("exp3", "exp3-set"), ("ucb1", "ucb-n"), ("ts", "ts-n")):
        assert rows[seeing]["high"] < rows[blind]["low"]


def test_it_writes_a_table_a_plot_and_a_csv_and_replaces_nothing(capsys, tmp_path):
    (tmp_path / "regret.csv").write_text("mine")
    assert main(["compare", "--agents", "ucb-n", "--save", "out/r.npz", *QUICK]) == 0
    assert capsys.readouterr().out.strip() == str(fbg_agents.load_results("out/r.npz"))
    assert (tmp_path / "regret.csv").read_text() == "mine"
    assert len(pd.read_csv("regret-2.csv")) == 100
    assert matplotlib.image.imread("regret-2.png").shape[1] >= 1000


def test_options_belong_to_the_agent_before_them(capsys):
    agents = ["--agents", "exp3,eta=0.1,ucb1", "--agents", "exp3-set:mas=2"]
    report = compare_json(capsys, "--graph", "star:5", *agents, *QUICK)
    labels = ["exp3:eta=0.1", "ucb1", "exp3-set:mas=2"]
    expected = fbg_agents.compare("Informed", labels, graph="star:5", horizon=50, seeds=2)
    assert {row["agent"]: row["final_regret"] for row in report["agents"]} == {
        label: expected.final_regret(label).tolist() for label in labels
    }


@pytest.mark.slow
def test_a_users_agent_and_graph_file(capsys, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import fbg_agents\n"
        "class Last(fbg_agents.Agent):\n"
        "    def choose(self, context):\n"
        "        return context.graph.reveals(1)[0]\n"
    )
    (tmp_path / "edges.txt").write_text("0 1\n")
    options = ["--graph", "edges.txt", "--losses", "bernoulli:0,1", "--agents", "mine.py:Last"]
    assert compare_json(capsys, *options, *QUICK, "--undirected")["agents"][0]["mean"] == 0
    report = compare_json(capsys, *options, *QUICK, "--directed", "--workers", "2")
    assert report["agents"][0]["mean"] == 50


def test_other_env_options(capsys):
    report = compare_json(capsys, "pricing", "-o", "prices=0.2,0.5", "--agents", "ts", *QUICK)
    assert report["problem"]["n_arms"] == 2


@pytest.mark.parametrize("env_id", fbg_gym.env_ids())
def test_every_env_has_default_agents(env_id):
    assert len(default_agents(env_id, {})) >= 1


def test_list_shows_which_fit_which(capsys):
    assert main(["list"]) == 0
    text = capsys.readouterr().out
    assert all(name in text for name in fbg_gym.env_ids() + fbg_agents.names())
    lines = text.splitlines()
    descriptions = len(fbg_gym.env_ids())
    assert len(lines) <= 90 + descriptions and max(map(len, lines)) <= 80
    assert main(["list", "hidden"]) == 0
    fitting, _, refused = capsys.readouterr().out.partition("Refused")
    assert "ucb-n" in fitting and "exp3-set" in refused and "exp3-set" not in fitting
    assert main(["list", "--agents"]) == 0
    assert "sqrt(2 mas T ln K)" in capsys.readouterr().out
    assert main(["list", "hidden", "--json"]) == 0
    (env,) = json.loads(capsys.readouterr().out)["envs"]
    assert "ucb-n" in env["agents"]
    assert "graph after" in env["refused"]["exp3-set"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "--agents", "ucbn"], "'ucb-n'"),
        (["compare", "Hiden"], "FeedbackGraph-Hidden-v0"),
        (["compare", "--graph", "nowhere.txt"], "nowhere.txt"),
        (["compare", "--horizon", "-5"], "-5"),
        (["compare", "--horizon", "soon"], "soon"),
        (["compare", "--horizn", "5"], "--horizon"),
        (["compare", "--plot", "a.pgn"], "'png'"),
        (["compare", "--csv", "."], "folder"),
        (["compare", "hidden", "--agents", "exp3-set"], "Agents that fit"),
        (["compare", "-o", "eps"], "KEY=VALUE"),
        (["list", "stars"], "FeedbackGraph-Star-v0"),
        (["compair"], "compare"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(capsys, tmp_path, arguments, message):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert list(tmp_path.iterdir()) == []


def test_an_output_never_replaces_an_input(capsys, tmp_path):
    (tmp_path / "t.csv").write_text(text := "a,b\n0.1,0.2\n0.3,0.4\n")
    assert main(["compare", "--losses", "t.csv:order=iid", "--csv", "./t.csv", *QUICK]) == 2
    assert "is an input" in capsys.readouterr().err
    assert (tmp_path / "t.csv").read_text() == text


def test_an_agent_from_a_file_takes_options(capsys, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import fbg_agents\n"
        "class Fixed(fbg_agents.Agent):\n"
        "    def __init__(self, arm=0): self.arm = arm\n"
        "    def reset(self, problem, rng): pass\n"
        "    def choose(self, context): return self.arm\n"
        "    def update(self, feedback): pass\n"
    )
    agents = "mine.py:Fixed,mine.py:Fixed,arm=1,mine.py:Fixed:arm=2"
    report = compare_json(capsys, "--losses", "bernoulli:0,0.5,1", "--agents", agents, *QUICK)
    means = {row["agent"]: row["mean"] for row in report["agents"]}
    assert means == {"Fixed": 0, "Fixed:arm=1": 25, "Fixed:arm=2": 50}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agents", "ucb1", "ucb-n"], "join names by commas"),
        (["--agents", "mine.py"], "mine.py:MyAgent"),
        (["-o", "graph=3", "--directed"], "no file '3'"),
    ],
)
def test_a_slip_in_the_arguments_is_named(capsys, arguments, message):
    assert main(["compare", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        ("sleeping", "auer-n"),
        ("switching", "mini-batch"),
        ("dependent-trap", "bias-gated-ucb"),
        ("apple-tasting", "exp3-g"),
    ],
)
def test_a_setting_shows_its_own_agents_by_default(env, agent):
    assert agent in default_agents(env, {})
