"""Rewrite the table in docs/agents.md from the agents' own declarations."""

import re
from pathlib import Path

from fbg_agents.experiments.catalogue import markdown_table

PAGE = Path(__file__).parents[1] / "docs" / "agents.md"

if __name__ == "__main__":
    old = re.compile(r"^\| Name \| Needs .*?\n\n", re.MULTILINE | re.DOTALL)
    text = old.sub(lambda match: markdown_table() + "\n\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")
