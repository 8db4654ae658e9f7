import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parent / "example"
collect_ignore = ["example"]


@pytest.fixture
def study(tmp_path):
    """A copy of the example experiment, with its input files, away from the working directory."""
    return shutil.copytree(EXAMPLE, tmp_path / "study") / "study.toml"


@pytest.fixture(scope="session")
def uninterrupted(tmp_path_factory):
    """Every run of the example, played in one go in this process."""
    from fbg_agents.sweeps import run_experiment

    folder = tmp_path_factory.mktemp("uninterrupted")
    sweep = run_experiment(EXAMPLE / "study.toml", folder=folder, workers=1)
    assert sweep.played == 24
    return sweep.to_frame()


class Processes:
    """Starts processes in groups of their own, and holds back the example's agent in them."""

    def __init__(self, folder):
        self.folder = folder
        self.gate = folder / "gate"
        self.started = []
        self.gate.mkdir(parents=True)

    def allow(self, runs):
        """Let so many runs of the agent pass in all. Later ones wait in their first round."""
        for i in range(runs):
            (self.gate / f"allowed-{i}").touch()

    def waiting(self):
        """The ids of the processes that have been held back."""
        return [int(path.name.split("-")[1]) for path in self.gate.glob("waiting-*")]

    def start(self, module, *arguments):
        log = self.folder / f"{len(self.started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, arguments)],
                cwd=self.folder,
                env={**os.environ, "GATE": str(self.gate)},
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A shell's background jobs inherit "ignore Ctrl-C".
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.output = log.read_text
        self.started.append(process)
        return process

    def until(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            crashed = any((process.poll() or 0) in (1, 2) for process in self.started)
            if crashed or time.monotonic() > deadline:
                pytest.fail("\n".join(process.output() for process in self.started))
            time.sleep(0.05)


@pytest.fixture
def processes(tmp_path):
    if os.name != "posix":
        pytest.skip("needs process groups and signals")
    processes = Processes(tmp_path / "elsewhere")
    yield processes
    for process in processes.started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
