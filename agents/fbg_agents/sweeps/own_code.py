"""The hash of fbg-gym's own source. In a clone it changes while the version number stays."""

import sys
import time
from pathlib import Path

import fbg_gym
from fbg_agents.experiments.user_code import LOADED_AT
from fbg_gym.errors import InputError
from fbg_gym.source_code import source_digest, source_files

PACKAGES = Path(fbg_gym.__file__).parent, Path(__file__).parents[1]


def own_digest() -> str:
    """The hash of both packages.

    Raises:
        InputError: A file has changed since this process started, so other code is running.
    """
    for file in source_files(*PACKAGES):
        if LOADED_AT < file.stat().st_mtime <= time.time():
            raise InputError(
                f"{file} has changed since fbg-gym was imported. Restart Python, so that the runs "
                "are stored under the code that plays them."
            )
    return source_digest(*PACKAGES)


def software() -> str:
    """What a worker must have in common with the process that sends it jobs."""
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return f"fbg-gym {fbg_gym.__version__} (source {source_digest(*PACKAGES)[:8]}) on {python}"
