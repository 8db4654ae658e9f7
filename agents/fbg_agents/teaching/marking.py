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
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from fbg_agents.teaching.checking import warm_up
from fbg_agents.teaching.exercises import Exercise
from fbg_gym.errors import InputError, check_int, check_real
from fbg_gym.io.text import printable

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

    @property
    def passed(self) -> bool:
        """Whether it earns the mark."""
        return self.result == "passed"


@dataclass(frozen=True)
class Scheme:
    """How to mark.

    Attributes:
        like: As for ``check_agent``. Without it, learning is checked.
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


Job = tuple[Submission, Scheme]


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


def lesson_jobs(
    submissions: Sequence[Submission], scheme: Scheme, exercises: Sequence[Exercise]
) -> list[Job]:
    """A job for each exercise in each file, with the limits of ``scheme``."""
    if scheme.like or scheme.options or any(submission.name for submission in submissions):
        raise InputError(
            "--lesson knows the class and the check of each exercise. Leave out --like, --class, "
            "--option and any :Class."
        )
    return [
        (Submission(submission.path, each.class_name), replace(scheme, like=each.like))
        for submission in submissions
        for each in exercises
    ]


def mark_all(jobs: Sequence[Job], workers: int) -> Iterator[Mark]:
    """The marks, in the order of the jobs."""
    # This refuses a bad `like` once, and compiles what the jobs need before their clocks start.
    for like in dict.fromkeys(scheme.like for _, scheme in jobs):
        warm_up(like)
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(lambda job: _mark(job[0], job[1], stop), jobs)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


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
    like = scheme.like
    if like and ".py:" in like:  # The job runs in another folder.
        like = os.path.abspath(like)
    job = {
        "path": str(submission.path.absolute()),
        "name": submission.name,
        "options": dict(scheme.options),
        "like": like,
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
