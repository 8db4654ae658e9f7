"""Marks many submissions, each in a process of its own with limits on time and memory."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil

from fbg_agents.teaching.checking import check_names, examine
from fbg_gym.errors import InputError, check_int, check_real

SUFFIXES = ".py", ".ipynb"
_LOOK_EVERY = 0.05
_START_LIMIT = 300
"""Seconds for Python and fbg-gym to start, which are not the student's."""
_MESSAGE_LENGTH = 2000


class Submission(NamedTuple):
    """A file, and the class to check in it; None if that is its only agent."""

    path: Path
    name: str | None = None


@dataclass(frozen=True)
class Mark:
    """What came of a submission.

    Attributes:
        result: ``"passed"``, ``"failed"``, ``"error"``, ``"timeout"`` or ``"memory"``.
        checks: Whether it passed each check that was made.
    """

    submission: Submission
    result: str
    message: str
    agent: str = ""
    checks: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Scheme:
    """How to mark.

    Attributes:
        like: The built-in agent to compare decisions with. Without one, learning is checked.
        options: Keywords for each student's class.
        time_limit: Seconds for one submission.
        memory_limit: Megabytes for one submission, with Python and fbg-gym.
    """

    like: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    time_limit: float = 60
    memory_limit: int = 2000

    def __post_init__(self) -> None:
        check_real("The time limit", self.time_limit, 0, 10**6, above=True)
        check_int("The memory limit in MB", self.memory_limit, 500)


def find_submissions(
    texts: Iterable[str], name: str | None = None
) -> tuple[list[Submission], list[Path]]:
    """The submissions in files, ``file:Class`` entries and folders, and the other files there."""
    found, others = [], []
    for text in texts:
        file, _, own = text.rpartition(":")
        if Path(text).exists() or not file.lower().endswith(SUFFIXES):
            file, own = text, ""
        path = Path(file).expanduser()
        if not path.exists():
            raise InputError(f"There is no file or folder {file}.")
        for each in _files_in(path) if path.is_dir() else [path]:
            if each.suffix.lower() in SUFFIXES:
                found.append(Submission(each, own or name))
            else:
                others.append(each)
    if not found:
        raise InputError("There is nothing to mark: no .py file and no .ipynb file was found.")
    return list(dict.fromkeys(found)), others


def mark_all(submissions: Sequence[Submission], scheme: Scheme, workers: int) -> Iterator[Mark]:
    """The marks, in the order of the submissions."""
    # This refuses a bad `like` once, and compiles on nobody's clock what they all need.
    examine(scheme.like or "ucb-n", like=scheme.like)
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(lambda each: _mark(each, scheme, stop), submissions)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def as_frame(marks: Iterable[Mark], like: str | None) -> pd.DataFrame:
    """A row for each submission. A check that was not made has an empty cell."""
    rows = [
        {
            "submission": printable(str(mark.submission.path)),
            "agent": mark.agent,
            "mark": int(mark.result == "passed"),
            "result": mark.result,
            **{
                check: {True: "passed", False: "failed", None: ""}[mark.checks.get(check)]
                for check in check_names(like)
            },
            "message": mark.message,
        }
        for mark in marks
    ]
    return pd.DataFrame(rows)


def holds_marks(path: Path) -> bool:
    """Whether a file begins as the CSV of :func:`as_frame` does."""
    try:
        with path.expanduser().open("rb") as file:
            return b"submission,agent,mark," in file.read(30)
    except OSError:
        return False


def printable(text: str) -> str:
    """The text with escapes for what a terminal would obey, or no encoding could hold."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _files_in(folder: Path) -> list[Path]:
    """All files under a folder, but for those that editors, Python and archivers leave."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if not path.is_dir()
        and not any(
            part.startswith(".") or part in ("__pycache__", "__MACOSX")
            for part in path.relative_to(folder).parts
        )
    ]


def _mark(submission: Submission, scheme: Scheme, stop: threading.Event) -> Mark:
    job = {
        "path": str(submission.path.absolute()),
        "name": submission.name,
        "options": dict(scheme.options),
        "like": os.path.abspath(like) if ".py:" in (like := scheme.like or "") else scheme.like,
        "time_limit": scheme.time_limit,
    }
    with tempfile.TemporaryDirectory(prefix="fbg-", ignore_cleanup_errors=True) as folder:
        job_file = Path(folder, "job.json").absolute()
        job_file.write_text(json.dumps(job), encoding="ascii")
        process = _start(job_file)
        answer = _supervise(process, job_file, scheme, stop)
    answer["message"] = printable(" ".join(answer["message"].split()))[:_MESSAGE_LENGTH]
    return Mark(submission, **answer)


def _start(job_file: Path) -> psutil.Popen:
    """With no input, no output and no window, in an empty folder for whatever it writes."""
    scratch = job_file.with_name("scratch")
    scratch.mkdir()
    settings = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if paths := os.environ.get("PYTHONPATH"):
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return psutil.Popen(
        [sys.executable, "-m", "fbg_agents.teaching.submission", str(job_file)],
        cwd=scratch,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _supervise(
    process: psutil.Popen, job_file: Path, scheme: Scheme, stop: threading.Event
) -> dict[str, Any]:
    """Wait for the answer, or end the process at a limit. Those that it has started end too."""
    family = {process}
    started = False
    deadline = time.monotonic() + _START_LIMIT
    try:
        while process.poll() is None and not stop.wait(_LOOK_EVERY):
            if not started and (started := job_file.with_suffix(".started").exists()):
                deadline = time.monotonic() + scheme.time_limit
            if time.monotonic() > deadline:
                message = f"It was not done within {scheme.time_limit:g} s."
                return {"result": "timeout", "message": message}
            with contextlib.suppress(psutil.Error):
                family.update(process.children(recursive=True))
            if sum(map(_memory, family)) > scheme.memory_limit * 10**6:
                message = f"It used more than {scheme.memory_limit:,} MB of memory."
                return {"result": "memory", "message": message}
    finally:
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()
    try:
        answer: dict[str, Any] = json.loads(job_file.with_suffix(".answer").read_bytes())
    except (OSError, ValueError):
        if not (started or stop.is_set() or job_file.with_suffix(".started").exists()):
            raise InputError(
                f"The marking process did not start (status {process.returncode}), through no "
                f"fault of a submission. Does {sys.executable} have fbg-gym installed?"
            ) from None
        message = f"It ended its Python process, with the status {process.returncode}."
        return {"result": "error", "message": message}
    return answer


def _memory(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0
