"""fbg check: whatever a submission does, it costs that one mark."""

import inspect
import json
from pathlib import Path

import pandas as pd
import pytest

import students
from fbg_agents.cli import main
from fbg_agents.teaching.course import LESSONS
from fbg_agents.teaching.gradebook import marks_table
from fbg_agents.teaching.marking import Mark, Submission, find_submissions
from fbg_agents.teaching.notebook_code import versions_of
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


def as_notebook(sources, counts=None):
    cells = [
        {"cell_type": "code", "source": source, "execution_count": count}
        for source, count in zip(sources, counts or [None] * len(sources), strict=True)
    ]
    return json.dumps({"cells": cells})


@pytest.mark.slow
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


@pytest.mark.slow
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
    notebook = as_notebook(sources)
    assert assessed(notebook, "a.ipynb", "LossUCB")["result"] == "passed"
    assert "--class" in assessed(notebook, "a.ipynb")["message"]
    assert "not a Jupyter notebook" in assessed("[", "a.ipynb", "LossUCB")["message"]


READS_C = "class A:\n    def value(self):\n        return c"
CHECK = "fbg_agents.check_agent(A, like='ucb-n')"


@pytest.mark.parametrize(
    ("sources", "counts", "values"),
    [
        ([f"c = 1\n{READS_C}\n{CHECK}\nc = 2"], None, [1]),
        (["c = 1", READS_C, CHECK, READS_C.replace("return c", "return 2")], None, [1]),
        (["c = 1", READS_C, CHECK, "c += 1", "check_agent(A())", "c = 3"], None, [2, 1]),
        (["c = 1", READS_C, "A.value = lambda self: 2", CHECK], None, [2]),
        (["c = 1 / 0", "c = 1", READS_C, "print([1 / 0 for c in 'a'])", CHECK], None, [1]),
        ([READS_C, CHECK, "c = 1", "c = 2"], None, [1]),
        (["c = 1", READS_C, CHECK, "c = 2"], [1, 2, 4, 3], [1, 2]),
        (["c = 1", READS_C, f"# {CHECK}", "c = 2"], None, [1]),
        (["c = 1", READS_C, CHECK, "class A(:"], None, [1]),
        (["%%time\nc = 1", "%%capture out\n" + READS_C, "%time " + CHECK, "c = 2"], None, [1]),
        (["c = %time 0 + 1\nhere = !pwd", READS_C + "\nA?\n!ls", CHECK], None, [1]),
        (["try:\n    c = 1\nexcept ImportError:\n    !pip install x", READS_C], None, [1]),
        (["c = 1", "%%bash\nc=2", READS_C], None, [1]),
        (["c = len('''\n%''') \\\n% 5", READS_C], None, [2]),
    ],
)
def test_a_class_is_taken_as_it_stood_at_each_check(sources, counts, values):
    hand_in({"a.ipynb": as_notebook(sources, counts)})
    found = []
    for code in versions_of(Path("a.ipynb"), "A"):
        exec(code, defined := {})
        found.append(defined["A"]().value())
    assert found == values


@pytest.mark.slow
def test_any_checked_version_earns_the_mark_and_an_unchecked_one_does_not():
    check = "\ncheck_agent(LossUCB)"
    greedy = UCB.replace("-1, 2.0", "-1, 0.0")
    for cells, result in (
        ([UCB + check, greedy + check], "passed"),
        ([greedy + check, UCB], "failed"),
    ):
        assert assessed(as_notebook([HEAD, *cells]), "a.ipynb", "LossUCB")["result"] == result


@pytest.mark.slow
def test_a_lesson_is_marked_into_a_gradebook(capsys):
    lesson = json.loads((LESSONS / "8-extensions.ipynb").read_bytes())
    solved = json.loads((LESSONS / "solutions" / "8-extensions.ipynb").read_bytes())
    (stub,) = (cell for cell in lesson["cells"] if "class Batched" in "".join(cell["source"]))
    (answer,) = (cell for cell in solved["cells"] if "class Batched" in "".join(cell["source"]))
    stub["source"] = answer["source"]
    hand_in({"class/ann.ipynb": json.dumps(lesson)})
    assert main(["check", "class", "--lesson", "8", "--workers", "1"]) == 0
    (row,) = pd.read_csv("marks.csv").to_dict("records")
    assert list(row)[:4] == ["submission", "total", "exercise 8.2", "exercise 8.3"]
    assert list(row.values())[1:4] == [1, 1, 0]
    assert "not written yet" in row["message 8.3"]
    assert "ann.ipynb, exercise 8.3" in capsys.readouterr().out


def test_a_file_name_that_is_no_text_is_escaped():
    frame = marks_table([Mark(Submission(Path("a\udcff\x1b.py")), "error", "")], None)
    assert frame["submission"][0] == r"a\udcff\x1b.py"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["class", "--csv", "class/a.py"], "is an input"),
        (["class", "--csv", "class/a.txt"], "is an input"),
        (["class/a.py", "--csv", "b.py"], "could be a submission"),
        (["class", "--like", "ucbn"], "'ucb-n'"),
        (["class", "--lesson", "6"], "These do: 1, 2, 3, 4, 5, 7, 8"),
        (["class", "--lesson", "3", "--like", "ucb-n"], "Leave out --like"),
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
