"""fbg check: whatever a submission does, it costs that one mark."""

import inspect
import json
from pathlib import Path

import pandas as pd
import pytest

import students
from fbg_agents.cli import main
from fbg_agents.teaching.marking import Mark, Submission, as_frame, find_submissions
from fbg_agents.teaching.submission import assess

HEAD = "import numpy as np\nfrom fbg_agents import Agent\n"
UCB = inspect.getsource(students.LossUCB)
RIGHT = HEAD + UCB


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hand_in(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def assessed(text, file="a.py", name=None, time_limit=60, **options):
    hand_in({file: text})
    return assess(Path(file), name, options, "ucb-n", time_limit)


def test_a_folder_is_marked(capsys):
    hand_in(
        {
            "=class/Łucja Bąk/ucb.py": RIGHT + "print('noise'); open('marks.csv', 'w')\n",
            "=class/exits.py": "import os; os._exit(3)\n",
            "=class/greedy.py": "hoard = [b'x' * 10**8 for _ in range(30)]; input()\n",
            "=class/essay.pdf": "",
            "=class/.ipynb_checkpoints/old.py": "",
        }
    )
    assert (
        main(["check", "=class", "--like", "ucb-n", "--memory-limit", "500", "--workers", "1"]) == 0
    )
    marks = pd.read_csv("marks.csv")
    names = ["exits.py", "greedy.py", "Łucja Bąk/ucb.py"]
    assert list(marks["submission"]) == [f"'{Path('=class', name)}" for name in names]
    assert list(marks["result"]) == ["error", "memory", "passed"]
    assert list(marks["mark"]) == [0, 0, 1]
    assert "status 3" in marks["message"][0] and marks["decisions"][2] == "passed"
    out = capsys.readouterr().out
    assert "1 of 3 passed" in out and "essay.pdf" in out and "noise" not in out


@pytest.mark.parametrize(
    ("text", "result", "words"),
    [
        (RIGHT.replace("-1, 2.0", "1, 2.0"), "failed", "wrong sign"),
        (RIGHT.replace("self.n.all()", "self.m.all()"), "failed", "a.py, line 13"),
        (RIGHT + "def (:\n", "error", "SyntaxError"),
        (RIGHT + "raise SystemExit\n", "error", "SystemExit"),
        (RIGHT + "    def __init__(self): 1 / 0\n", "error", "ZeroDivisionError"),
        (RIGHT + "class Other(LossUCB): pass\n", "error", "LossUCB and Other. Say which"),
        (HEAD + "class Empty(Agent): pass\n", "error", "must define choose"),
        ("from fbg_agents.stochastic import UCBN\n", "error", "defines no subclass"),
    ],
)
def test_what_is_wrong_is_told(text, result, words):
    row = assessed(text)
    assert row["result"] == result and words in row["message"]


def test_an_endless_loop_is_located():
    row = assessed("x = 1\nwhile x: pass\n", time_limit=2)
    assert row["result"] == "timeout" and "line 2 of a.py" in row["message"]


def test_a_loop_that_lets_no_other_thread_run_is_ended_from_outside():
    hand_in({"a.py": "sum(range(10**15))"})
    assert main(["check", "a.py", "--like", "ucb-n", "--time-limit", "1", "--csv", "m.csv"]) == 0
    assert list(pd.read_csv("m.csv")["result"]) == ["timeout"]


def test_the_class_and_its_options_can_be_given():
    text = RIGHT + "class Tuned(LossUCB):\n    def __init__(self, c=9): self.c = c\n"
    assert assessed(text, name="Tuned", c=2)["result"] == "passed"
    assert find_submissions(["a.py:Tuned", "a.py"], "Other")[0] == [
        Submission(Path("a.py"), "Tuned"),
        Submission(Path("a.py"), "Other"),
    ]


def test_of_a_notebook_only_what_the_class_needs_is_run():
    sources = [
        "%matplotlib inline\n" + HEAD + "import not_installed",
        "try:\n    from math import sqrt\nexcept ImportError:\n    pass",
        "C = sqrt(4)\ncontext = 1 / 0\nassert False",
        "an unfinished ( cell",
        UCB.replace("-1, 2.0", "-1, C") + "\nresults = 1 / 0",
        "C = 0  # Now try it without a bonus.\nLossUCB.choose = None",
    ]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": each} for each in sources]})
    assert assessed(notebook, "a.ipynb", "LossUCB")["result"] == "passed"
    assert "--class" in assessed(notebook, "a.ipynb")["message"]
    assert "not a Jupyter notebook" in assessed("[", "a.ipynb", "LossUCB")["message"]


def test_a_file_name_that_is_no_text_is_escaped():
    frame = as_frame([Mark(Submission(Path("a\udcff\x1b.py")), "error", "")], None)
    assert frame["submission"][0] == r"a\udcff\x1b.py"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["class", "--csv", "class/a.py"], "is an input"),
        (["class", "--csv", "class/a.txt"], "is an input"),
        (["class/a.py", "--csv", "b.py"], "could be a submission"),
        (["class", "--like", "ucbn"], "'ucb-n'"),
        (["class", "--time-limit", "0"], "time limit"),
        (["class/a.txt"], "nothing to mark"),
        (["clas"], "no file or folder clas"),
    ],
)
def test_bad_input_is_refused_before_any_marking(words, message, capsys):
    hand_in({"class/a.py": RIGHT, "class/a.txt": RIGHT})
    assert main(["check", *words]) == 2
    out, err = capsys.readouterr()
    assert out == "" and message in err
    assert [path.read_text() for path in Path().rglob("*.*")] == [RIGHT, RIGHT]
