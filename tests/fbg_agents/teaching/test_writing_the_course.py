"""fbg course."""

import nbformat
import pytest

from fbg_agents.cli import main
from fbg_agents.teaching.course import LESSONS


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


@pytest.mark.parametrize("address", ['a" b', "$HOME/a.whl", "a\nb", "{x}", "--user", ""])
def test_an_address_that_would_not_stay_text_is_refused(tmp_path, address):
    assert main(["course", str(tmp_path), f"--install={address}"]) == 2
    assert written(tmp_path) == []
