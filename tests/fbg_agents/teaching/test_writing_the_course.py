"""fbg course."""

import re

import nbformat
import pytest

from fbg_agents.cli import main
from fbg_agents.teaching.course import LESSONS
from fbg_agents.teaching.lesson_page import as_page


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.ipynb"))


def test_the_solutions_come_only_on_request(tmp_path):
    assert main(["course", str(tmp_path)]) == 0
    assert written(tmp_path) == [name for name in written(LESSONS) if "solutions" not in name]
    assert not any("solutions/" in path.read_text("utf-8") for path in tmp_path.iterdir())
    assert main(["course", str(tmp_path), "--solutions"]) == 0
    assert written(tmp_path) == written(LESSONS)


def test_a_students_work_is_kept(tmp_path, capsys):
    (tmp_path / "2-exp3-set.ipynb").write_text("my homework")
    assert main(["course", str(tmp_path)]) == 0
    assert (tmp_path / "2-exp3-set.ipynb").read_text() == "my homework"
    assert capsys.readouterr().out.count("kept as it is") == 1


def test_a_first_cell_installs_from_the_address_and_only_lesson_6_asks_for_torch(tmp_path):
    address = "https://example.org/fbg_gym-0.2.0-py3-none-any.whl?a=1&b=2"
    assert main(["course", str(tmp_path), "--install", address]) == 0
    for path in tmp_path.iterdir():
        notebook = nbformat.read(path, as_version=4)
        nbformat.validate(notebook)
        first = notebook.cells[0].source
        assert first.startswith(f'%pip install --quiet "{address}"')
        assert ("stable-baselines3" in first) == path.name.startswith("6")


@pytest.mark.parametrize("name", written(LESSONS))
def test_a_lessons_page_has_its_formulas_and_loads_nothing(name):
    notebook = nbformat.read(LESSONS / name, as_version=4)
    page = as_page(notebook)
    text = "".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert page.count("<math") == text.replace("$$", "$").count("$") / 2
    assert "<script" not in page and not re.search(r'(src|href)="(http|//)|\.ipynb"', page)


@pytest.mark.slow
def test_html_runs_each_lesson_and_replaces_no_page(tmp_path, monkeypatch, capsys):
    code = "from PIL import Image\nprint('<b>', 6 * 7)\nImage.new('L', (2, 2))"
    cells = [nbformat.v4.new_markdown_cell("# One"), nbformat.v4.new_code_cell(code)]
    for name in ("1.ipynb", "2.ipynb"):
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / name)
    monkeypatch.setattr("fbg_agents.teaching.course.LESSONS", tmp_path)
    (out := tmp_path / "out").mkdir()
    (out / "2.html").write_text("mine")
    assert main(["course", str(out), "--html"]) == 0
    page = (out / "1.html").read_text("utf-8")
    assert "&lt;b&gt; 42" in page and 'src="data:image/png;base64,' in page
    assert (out / "2.html").read_text() == "mine" and "2.html: kept" in capsys.readouterr().out


@pytest.mark.parametrize("address", ['a" b', "$HOME/a.whl", "a\nb", "{x}", "--user", ""])
def test_an_address_that_would_not_stay_text_is_refused(tmp_path, address):
    assert main(["course", str(tmp_path), f"--install={address}"]) == 2
    assert written(tmp_path) == []
