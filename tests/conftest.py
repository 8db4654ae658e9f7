import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
gc.set_threshold(200_000, 50, 100)  # As in `fbg`: compiling makes many lasting objects.

# A background job starts with SIGINT ignored, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public graphs and tables, which are not ours to ship."""
    folder = os.environ.get("FBG_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FBG_TEST_DATA to the folder of public test data")
    return Path(folder)
