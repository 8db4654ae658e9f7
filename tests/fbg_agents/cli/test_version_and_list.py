"""fbg --version, and the descriptions in fbg list."""

import tomllib
from pathlib import Path

from fbg_agents.cli import main


def test_the_version_is_that_of_the_package(capsys):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"fbg-gym {project['project']['version']}\n"


def test_each_env_has_a_description_of_its_own(capsys):
    assert main(["list"]) == 0
    lines = capsys.readouterr().out.splitlines()
    described = [lines[i + 1] for i, line in enumerate(lines) if line.startswith("FeedbackGraph-")]
    assert len(described) > 25
    assert all(line.startswith("    ") and len(line.split()) > 3 for line in described)
    assert len(set(described)) == len(described)
