"""The structure of the course. Building the site is what executes it."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

from fbg_agents.teaching.course import LESSONS as COURSE
from fbg_agents.teaching.exercises import EXERCISES
from fbg_agents.teaching.notebook_code import versions_of

INDEX = Path(__file__).parents[2] / "docs" / "course" / "index.md"
LESSONS = sorted(path.name for path in COURSE.glob("*.ipynb"))
SOLUTIONS = sorted(f"solutions/{path.name}" for path in COURSE.glob("solutions/*.ipynb"))


def read(name):
    return nbformat.read(COURSE / name, as_version=4)


def exercises(name):
    """The code of each exercise, by its heading."""
    found = {}
    for cell in read(name).cells:
        if heading := re.match(r"#+ (Exercise .*)", cell.source):
            found[heading[1]] = ""
        elif found and cell.cell_type == "code":
            found[next(reversed(found))] += cell.source
    return found


def test_eight_lessons_are_in_the_plan_and_have_solutions():
    assert [name[0] for name in LESSONS] == list("12345678")
    assert [f"solutions/{name}" for name in LESSONS] == SOLUTIONS
    index = INDEX.read_text(encoding="utf-8")
    assert re.findall(r"teaching/lessons/(\S+\.ipynb)\)", index) == LESSONS


@pytest.mark.parametrize("name", LESSONS + SOLUTIONS)
def test_a_notebook_is_stored_clean(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert notebook.cells[0].source.startswith("# ")
    for cell in notebook.cells:
        assert not cell.get("outputs") and cell.get("execution_count") is None


@pytest.mark.parametrize("name", LESSONS + SOLUTIONS)
def test_the_build_skips_the_sliders_and_nothing_else(name):
    """nbclient sometimes hangs on a widget, and a skipped assertion would check nothing."""
    for cell in read(name).cells:
        skipped = "skip-execution" in cell.metadata.get("tags", [])
        assert skipped == ("interact(" in cell.source)
        assert not (skipped and "assert" in cell.source)


@pytest.mark.parametrize("name", LESSONS)
def test_each_exercise_has_a_checked_solution(name):
    asked = exercises(name)
    solved = exercises(f"solutions/{name}")
    assert len(asked) >= 2
    assert list(asked) == list(solved)
    for heading, code in solved.items():
        assert re.search(r"^ *(assert |fbg_agents\.check_agent)", code, re.MULTILINE), heading
    assert any("check_agent" in code for code in asked.values())


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_prints_no_agent_and_only_lesson_6_needs_torch(name):
    for cell in read(name).cells:
        if cell.cell_type == "code" and "exercise" not in cell.metadata.get("tags", []):
            assert "def choose" not in cell.source
            assert name.startswith("6") or not re.search("torch|stable_baselines3", cell.source)


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda each: each.number)
def test_marking_makes_the_check_that_the_exercise_shows(exercise):
    call = f'check_agent({exercise.class_name}, like="{exercise.like}")'
    lesson = int(exercise.number[0]) - 1
    for name in LESSONS[lesson], SOLUTIONS[lesson]:
        (cell,) = (cell.source for cell in read(name).cells if call in cell.source)
        assert cell.endswith(call)  # The rest of the exercise has a cell of its own.
        (code,) = versions_of(COURSE / name, exercise.class_name)
        taken = ast.parse(code).body  # And none of the experiments.
        assert all(isinstance(node, ast.Import | ast.ClassDef) for node in taken)
        assert taken[-1].name == exercise.class_name
