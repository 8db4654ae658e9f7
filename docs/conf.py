"""Sphinx settings. Build with: sphinx-build -W docs docs/_build"""

import sys
from pathlib import Path
from typing import Any

import fbg_gym

sys.path.insert(0, str(Path(__file__).parent))

project = "fbg-gym"
release = fbg_gym.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generated_pages", "mathml"]
exclude_patterns = ["_build", "**/.ipynb_checkpoints", "jupyter_execute"]
html_theme = "furo"
html_title = "fbg-gym"
html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True

# Building the site is what executes the course: a failed assertion in a lesson fails the build.
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_execution_in_temp = True


def _skip(app: Any, what: str, name: str, member: Any, skip: bool, options: Any) -> bool | None:
    """Leave out the hooks that every built-in agent and loss process overrides."""
    owner = getattr(member, "__qualname__", "").partition(".")[0]
    hooks = (
        "reset",
        "choose",
        "update",
        "plan",
        "needs_replan",
        "replan",
        "unmet_assumption",
        "guarantee",
        "run_notes",
        "graph_refusal",
        "size_refusal",
        "suited_to",
        "start",
    )
    inside = name in ("needs", "assumes", "about", "settings")
    homes = "Agent", "AlphaSample", "Learner", "MDPAgent", name
    return True if inside or (name in hooks and owner not in homes) else None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", _skip)
