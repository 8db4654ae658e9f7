"""Runs a trainer stage by stage, so that it can stop, resume, and never replace a file unasked."""

import hashlib
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from fbg_agents.learned import policy_file
from fbg_agents.learned.training.inputs import code_digest
from fbg_agents.learned.training.progress import Progress
from fbg_agents.results.archive import Arrays
from fbg_gym.errors import InputError, check_flag
from fbg_gym.io.writing import check_outputs, check_writable

CHECKPOINT_SECONDS = 5.0


class Trainer(ABC):
    """A training run, each stage of which depends only on its number and on :meth:`state`.

    Attributes:
        plan: The options that decide the run, as JSON holds them.
        header: What a file needs in order to rebuild the policy.
        n_stages: How many stages it has.
        stage_steps: The steps in each.
    """

    plan: dict[str, Any]
    header: dict[str, Any]
    n_stages: int
    stage_steps: int

    @abstractmethod
    def run_stage(self, stage: int) -> float:
        """Run a stage, counted from 0, and return the regret of its training episodes."""

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of the policy's weights."""

    @abstractmethod
    def state(self) -> Arrays:
        """A copy of all that the stages change, the weights included."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Go back to a :meth:`state`."""

    def save(self, path: Path, header: dict[str, Any]) -> None:
        """Write the finished policy."""
        policy_file.write(path, policy_file.Saved(header, self.weights()))


def checkpoint_of(out: Path) -> Path:
    """Where a run that will write ``out`` keeps its state."""
    return out.with_name(out.name + ".checkpoint")


def checked_output(
    out: str | os.PathLike[str] | None, suffixes: tuple[str, ...], inputs: Iterable[object] = ()
) -> Path | None:
    """``out`` as a path, if it and its checkpoint can be written and are none of the inputs."""
    if out is None:
        return None
    path = check_writable(out)
    if path.suffix not in suffixes:
        endings = " or ".join(suffixes)
        raise InputError(f"The policy file {str(out)!r} needs a name that ends in {endings}.")
    check_outputs([path, checkpoint_of(path)], inputs)
    return path


def run_stages(
    trainer: Trainer,
    out: Path | None,
    overwrite: bool,
    on_progress: Callable[[Progress], None] | None,
) -> None:
    """Train to the end, from the checkpoint of ``out`` if there is one, and write ``out``."""
    reached: dict[str, Any] = {"stage": 0, "regret": None, "cpu_seconds": 0.0}
    code = code_digest()
    replaces = None if out is None else _begin(trainer, out, overwrite, reached, code)

    def header() -> dict[str, Any]:
        return trainer.header | {"training": trainer.plan | reached}

    def snapshot() -> policy_file.Saved:
        return policy_file.Saved(
            header() | {"replaces": replaces, "code": code}, trainer.state() if out else {}
        )

    def write_checkpoint() -> float:
        if out is not None:
            policy_file.write(checkpoint_of(out), last_stage)
        return time.monotonic()

    def report() -> None:
        done = reached["stage"] * trainer.stage_steps
        total = trainer.n_stages * trainer.stage_steps
        if on_progress:
            on_progress(Progress(done, total, reached["regret"], reached["cpu_seconds"]))

    last_stage = snapshot()
    written = write_checkpoint()
    try:
        report()
        for stage in range(reached["stage"], trainer.n_stages):
            began = time.process_time()
            reached |= {"regret": trainer.run_stage(stage), "stage": stage + 1}
            reached["cpu_seconds"] += time.process_time() - began
            last_stage = snapshot()
            if time.monotonic() - written > CHECKPOINT_SECONDS:
                written = write_checkpoint()
            report()
        if out is not None:
            if _digest(out) not in (None, replaces):
                raise InputError(
                    f"{str(out)!r} was written by something else while this run trained, and is "
                    "kept. Move it away; the same command then saves this run at once."
                )
            trainer.save(out, header())
            checkpoint_of(out).unlink(missing_ok=True)
    except (KeyboardInterrupt, InputError, OSError):
        write_checkpoint()
        raise


def _begin(
    trainer: Trainer, out: Path, overwrite: bool, reached: dict[str, Any], code: str
) -> str | None:
    """Resume from a checkpoint, if any. Returns the digest of a file that may be replaced."""
    checkpoint = checkpoint_of(out)
    present = _digest(out)
    if check_flag("overwrite", overwrite):
        return present
    saved = policy_file.read(checkpoint) if checkpoint.exists() else None
    if present is not None and (saved is None or saved.header.get("replaces") != present):
        again = "Choose another name" if saved is None else "Move it away to resume the stopped run"
        raise InputError(f"{str(out)!r} exists. {again}, or pass --overwrite.")
    if saved is not None:
        if saved.header.get("code") != code:
            raise InputError(
                f"{str(checkpoint)!r} is from a run with other code: fbg-gym or a library has "
                "changed since. Go back to that version to resume it, or pass --overwrite."
            )
        earlier = saved.header["training"]
        for key, value in trainer.plan.items():
            if earlier.get(key) != value:
                other = f"{key}={earlier.get(key)!r}, not {value!r}"
                if key in ("data", "inputs"):
                    other = "other data: its losses or its graph have changed since"
                raise InputError(
                    f"{str(checkpoint)!r} is from a run with {other}. Repeat that run's options "
                    "to resume it, or pass --overwrite."
                )
        reached |= {key: earlier[key] for key in reached}
        trainer.restore(saved.arrays)
    return present


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
