"""Opens whatever was saved."""

import os
from pathlib import Path
from typing import Any

from fbg_agents.results.results import PathLike
from fbg_agents.results.storage import read_results
from fbg_agents.sweeps.results import load_sweep


def load_results(path: PathLike) -> Any:
    """Open what was saved: a file as :class:`Results`, or a sweep's folder as a :class:`Sweep`."""
    target = Path(os.path.expanduser(path))
    return (
        load_sweep(target) if target.is_dir() or target.suffix == ".json" else read_results(target)
    )
