"""Opens whatever was saved."""

import os
from pathlib import Path
from typing import Any

from fbg_agents.results.results import Results
from fbg_agents.results.storage import read_fields
from fbg_agents.sweeps.sweep import load_sweep
from fbg_gym.io.writing import FilePath


def load_results(path: FilePath) -> Any:
    """Open what was saved: a file as :class:`Results`, or a sweep's folder as a :class:`Sweep`."""
    target = Path(os.path.expanduser(path))
    if target.is_dir() or target.suffix == ".json":
        return load_sweep(target)
    return Results(**read_fields(target))
