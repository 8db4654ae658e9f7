"""No command loses an input, another command's output, or its own results."""

import io
import os
import shutil
import sys
from pathlib import Path

import pytest

from fbg_agents import compare, paper_table
from fbg_agents.cli import main
from fbg_agents.results.archive import Format
from fbg_agents.sweeps.folder import Folder
from fbg_gym import InputError

AGENT = """
import fbg_agents
from fbg_agents.cli import main

class Reader(fbg_agents.Agent):
    def __init__(self, prior="prior.csv"):
        with open(prior) as file:
            self.arm = int(file.read())

    def choose(self, context):
        return self.arm

class Meanwhile(fbg_agents.Agent):
    def choose(self, context):
        assert main("compare --graph star:3 --horizon 1 --seeds 1 --agents uniform".split()) == 0
        return 0
"""
COMPARE = "compare --graph star:3 --horizon 1 --seeds 1 --workers 1"
TABLE = "a,b,c\n" + "0,1,1\n" * 4


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(AGENT)
    Path("prior.csv").write_text("1")


@pytest.mark.parametrize(
    ("agent", "output"),
    [("Reader:prior=prior.csv", "prior.csv"), ("Reader", "prior.csv"), ("Reader", "mine.py")],
)
def test_compare_keeps_an_agents_file_and_its_inputs(agent, output, capsys):
    assert main(f"{COMPARE} --no-files --agents mine.py:{agent} --csv {output}".split()) == 2
    assert "is an input" in capsys.readouterr().err
    assert (Path("prior.csv").read_text(), Path("mine.py").read_text()) == ("1", AGENT)


def test_a_comparison_that_starts_during_another_takes_other_names():
    assert main(f"{COMPARE} --agents mine.py:Meanwhile".split()) == 0
    assert "Meanwhile" in Path("regret.csv").read_text()
    assert "uniform" in Path("regret-2.csv").read_text()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("since", ["edited", "moved"])
def test_an_export_keeps_the_sweeps_own_table(since, capsys):
    Path("summary.csv").write_text(TABLE)
    Path("e.toml").write_text('seeds=1\nagents=["uniform"]\n[[problems]]\nlosses="summary.csv"')
    assert main(["run", "e.toml", "--workers", "1", "--folder", "far/away"]) == 0
    folder = shutil.move("far/away", "near") if since == "moved" else "far/away"
    table = TABLE + "1,0,0\n" if since == "edited" else TABLE
    Path("summary.csv").write_text(table)
    before = set(os.listdir())
    assert main(["report", folder, "--export", "."]) == 2
    assert "summary.csv is an input" in capsys.readouterr().err
    assert (Path("summary.csv").read_text(), set(os.listdir())) == (table, before)


def test_an_export_replaces_only_its_own_unedited_files(tmp_path):
    made, figures = tmp_path / "table.tex", Path("figures")
    for text in "12":
        made.write_text(text)
        Folder(Path("one")).export([made], figures)
    made.write_text("3")
    with pytest.raises(InputError, match="export to another folder"):
        Folder(Path("another")).export([made], figures)
    assert (figures / "table.tex").read_text() == "2"
    (figures / "table.tex").write_text("2, with a caption")
    with pytest.raises(InputError, match="export to another folder"):
        Folder(Path("one")).export([made], figures)


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.py", "--csv a.py"), ("a.npy", "--save a.npy"), ("a-pulls.csv", "--csv a.csv")],
)
def test_compare_keeps_a_file_of_another_kind_or_that_nobody_named(name, flags):
    Path(name).write_text("mine")
    assert main(f"{COMPARE} --agents uniform --metrics pulls {flags}".split()) == 2
    assert Path(name).read_text() == "mine"


def test_a_paper_table_keeps_the_table_that_it_came_from():
    Path("table.csv").write_text(TABLE)
    results = compare("informed", ["uniform"], losses="table.csv", seeds=1, workers=1)
    with pytest.raises(InputError, match="is an input"):
        paper_table(results, "table.csv")


def test_a_narrow_console_costs_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "ascii"))
    Path("mine.py").write_text(AGENT.replace("Reader", "Łoś"), encoding="utf-8")
    assert main(f"{COMPARE} --agents mine.py:Łoś".split()) == 0
    assert rb"\u0141o\u015b" in raw.getvalue()
    assert "Łoś" in Path("regret.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("flag", ["--save", "--csv"])
def test_results_replace_earlier_results_but_no_policy(flag, capsys):
    Format("a policy", 1, "policy").write("p.npz", {}, {"weights": [1.0]})
    before, words = Path("p.npz").read_bytes(), f"{COMPARE} --no-files --agents uniform"
    assert main(f"{words} {flag} p.npz".split()) == 2
    assert "such as a trained policy" in capsys.readouterr().err
    assert Path("p.npz").read_bytes() == before
    assert [main(f"{words} {flag} r.npz".split()) for _ in range(2)] == [0, 0]


def test_results_in_python_keep_the_table_that_they_came_from():
    Path("t.csv").write_text(TABLE)
    results = compare("bandit", ["uniform"], losses="t.csv:rewards=true", seeds=1, workers=1)
    with pytest.raises(InputError, match="is an input"):
        results.to_csv("t.csv")
    assert Path("t.csv").read_text() == TABLE
