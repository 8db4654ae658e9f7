"""The Python examples of the README and the docs run, page by page."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from fbg_agents.experiments.catalogue import markdown_table

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    if "_build" not in page.parts and BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count(
            "\n", 0, block.start(1)
        )  # Tracebacks then name the page's line.
        exec(compile(padding + block[1], str(page), "exec"), namespace)
    plt.close("all")


def test_the_table_of_agents_is_up_to_date():
    page = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8")
    assert markdown_table() in page, "run: python scripts/agents_table.py"
