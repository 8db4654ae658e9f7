"""The progress display says when it is compiling."""

import numba
from rich.progress import Progress

from fbg_agents.experiments.progress import progress_bar


def test_the_title_changes_while_code_compiles_and_only_then(monkeypatch):
    titles = []
    monkeypatch.setattr(Progress, "update", lambda _, task, description: titles.append(description))
    inner = numba.njit(lambda x: x + 1)
    outer = numba.njit(lambda x: inner(x))
    with progress_bar("Playing", 1, True):
        assert (outer(1), outer(2)) == (2, 3)
    outer(1.0)
    assert titles == ["Compiling", "Playing"]
