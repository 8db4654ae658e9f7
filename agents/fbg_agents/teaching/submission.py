"""Checks one submitted file. ``fbg check`` runs this module in a process of its own."""

import ast
import faulthandler
import inspect
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from fbg_agents.core.agent import Agent
from fbg_agents.experiments.resolve_agents import AgentSpec
from fbg_agents.experiments.user_code import load_file
from fbg_agents.teaching import watchdog
from fbg_agents.teaching.checking import examine
from fbg_gym.errors import InputError

CALLS_PER_LIMIT = 4
"""Loading the file, or one call of a method, may take the whole time limit divided by this."""
_MAX_VERSIONS = 5


def assess(
    path: Path, name: str | None, options: dict[str, Any], like: str | None, time_limit: float
) -> dict[str, Any]:
    """The submission's ``result``, ``agent``, ``checks`` and ``message``, as far as they go.

    A notebook may have checked several versions of the class: failed attempts, the answer, and
    experiments that were meant to fail. One that passes earns the mark, or else the last is told.
    """
    try:
        files = _notebook_versions(path, name) if path.suffix.lower() == ".ipynb" else [path]
    except Exception as error:
        return _failure(error)
    rows = []
    for file in files:
        rows.append(_assess_file(file, name, options, like, time_limit))
        if rows[-1]["result"] == "passed":
            return rows[-1]
    return rows[0]


def _notebook_versions(path: Path, name: str | None) -> list[Path]:
    """A Python file for each version of the class, the latest first."""
    from fbg_agents.teaching.notebook_code import versions_of

    if name is None:
        raise InputError("It is a notebook. Give --lesson, or say with --class what to check.")
    files = []
    for source in versions_of(path, name)[:_MAX_VERSIONS]:
        files.append(Path(tempfile.mkdtemp(dir="."), path.name).absolute())
        files[-1].write_text(source, encoding="utf-8")
    return files


def _assess_file(
    path: Path, name: str | None, options: dict[str, Any], like: str | None, time_limit: float
) -> dict[str, Any]:
    row: dict[str, Any] = {}

    def work() -> None:
        watchdog.begin("Running the file")
        row["agent"], found = _find(_run(path, name), name)
        agent = AgentSpec(row["agent"], found).with_options(options)
        report = examine(agent, like=like)
        row["checks"] = {check: check not in report.faults for check in report.checks}
        row["result"] = "failed" if report.faults else "passed"
        row["message"] = " ".join([*report.messages(), *report.notes])

    try:
        watchdog.guarded(work, time_limit / CALLS_PER_LIMIT)
    except BaseException as error:
        return row | _failure(error)
    return row


def _failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, watchdog.Stalled):
        return {"result": "timeout", "message": f"{error} Is there an endless loop?"}
    if isinstance(error, InputError):
        return {"result": "error", "message": str(error)}
    return {"result": "error", "message": f"It raised {type(error).__name__}: {error}"}


def _run(path: Path, name: str | None) -> dict[str, Any]:
    """The agents and agent classes that the file itself defines, by name."""
    module, sources = load_file(path)
    bound = {name} if name else _class_names(ast.parse(sources[path.absolute()]))
    return {
        key: value
        for key, value in vars(module).items()
        if key in bound
        and (isinstance(value, Agent) or (isinstance(value, type) and issubclass(value, Agent)))
    }


def _class_names(tree: ast.Module) -> set[str]:
    """The names of the file's ``class`` statements, which leaves out what it imports."""
    return {node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def _find(agents: dict[str, Any], name: str | None) -> tuple[str, Any]:
    complete = [key for key, value in agents.items() if not inspect.isabstract(value)]
    names = complete or list(agents)
    if not names:
        called = f" called {name}" if name else ""
        raise InputError(f"The file defines no subclass of fbg_agents.Agent{called}.")
    if len(names) > 1:
        raise InputError(f"The file defines {' and '.join(names)}. Say which with --class.")
    return names[0], agents[names[0]]


def main(job_file: Path) -> None:
    """Do the job that a JSON file describes, and put the answer beside it."""
    job = json.loads(job_file.read_bytes())
    # Should the marking process die, this one must not spin for ever.
    faulthandler.dump_traceback_later(2 * job["time_limit"], exit=True)
    job_file.with_suffix(".started").touch()
    row = assess(Path(job.pop("path")), **job)
    job_file.with_suffix(".answer").write_text(json.dumps(row), encoding="ascii")
    os._exit(0)  # Whatever threads or exit handlers the submission has left.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
