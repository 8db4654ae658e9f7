"""Lets a test stop a sweep at a known point, if the variable GATE names a folder."""

import os
import time
from pathlib import Path


def wait_for_turn():
    if "GATE" not in os.environ:
        return
    gate = Path(os.environ["GATE"])
    while True:
        for ticket in gate.glob("allowed-*"):
            try:
                (gate / f"taken-{ticket.name}").touch(exist_ok=False)
            except FileExistsError:
                continue
            return
        (gate / f"waiting-{os.getpid()}").touch()
        time.sleep(0.05)
