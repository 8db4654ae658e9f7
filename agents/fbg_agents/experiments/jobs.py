"""A job is some seeds of one player on one task: the unit of work of comparisons and sweeps."""

import functools
import platform
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import NamedTuple

from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.experiments.packing import Parcel, unpack
from fbg_gym import __version__


@functools.cache
def versions() -> dict[str, str]:
    """The software that a run depends on."""
    libraries = ("numpy", "scipy", "numba", "networkx", "gymnasium")
    found = {name: metadata.version(name) for name in libraries}
    return {"fbg-gym": __version__, "python": platform.python_version(), **found}


class Mishap(NamedTuple):
    """An error that cost some seeds, as text."""

    seeds: list[int]
    reason: str
    details: str


@dataclass
class Outcome:
    """The runs that a job played, by seed; the errors of the others; and the software that ran."""

    runs: dict[int, Run] = field(default_factory=dict)
    mishaps: list[Mishap] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=versions)

    def fail(self, seeds: Sequence[int], error: BaseException) -> "Outcome":
        """Record that ``error`` cost these seeds."""
        reason = f"{type(error).__name__}: {' '.join(str(error).split())}"[:500].rstrip(": ")
        self.mishaps.append(Mishap(list(seeds), reason, "".join(traceback.format_exception(error))))
        return self


@dataclass(frozen=True, eq=False)
class Job:
    """Some seeds of one player on one task.

    Attributes:
        label: Says whose runs they are.
        tolerant: An error costs only the seeds that raise it, and becomes part of the outcome.
    """

    label: str
    player: Player
    task: Task
    seeds: Sequence[int]
    tolerant: bool = False

    @property
    def rounds(self) -> int:
        """How many rounds it plays."""
        return len(self.seeds) * int(self.task.checkpoints[-1])

    def run(self, tick: Tick = lambda rounds: None) -> Outcome:
        """Play the seeds here and now."""
        outcome = Outcome()
        play = self.player.play_in_turn if self.tolerant else self.player.play
        done = 0
        while done < len(self.seeds):
            tick(0)  # Outside the guard, so that a request to stop ends the job.
            left = self.seeds[done:]
            try:
                for seed, run in zip(left, play(self.task, left, tick), strict=True):
                    outcome.runs[seed] = run
                    done += 1
            except (Exception, SystemExit) as error:
                if not self.tolerant:
                    error.add_note(f"While playing {self.label} on the seeds {list(left)}.")
                    raise
                outcome.fail(self.seeds[done : done + self.player.block], error)
                done += self.player.block
        return outcome


def run_packed(
    label: str, player: Parcel, task: Parcel, seeds: Sequence[int], tolerant: bool
) -> Outcome:
    """Play a job in the process that it was sent to."""
    try:
        job = Job(label, unpack(player), unpack(task), seeds, tolerant)
    except Exception as error:
        if not tolerant:
            raise
        return Outcome().fail(seeds, error)
    return job.run()
