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
from fbg_agents.experiments.resolve_agents import Recipe
from fbg_agents.experiments.user_code import load_file
from fbg_agents.teaching import watchdog
from fbg_agents.teaching.checking import examine
from fbg_agents.teaching.notebook_code import code_for
from fbg_gym.errors import InputError

CALLS_PER_LIMIT = 4
"""Loading the file, or one call of a method, may take the whole time limit divided by this."""


def assess(
    path: Path, name: str | None, options: dict[str, Any], like: str | None, time_limit: float
) -> dict[str, Any]:
    """The submission's ``result``, ``agent``, ``checks`` and ``message``, as far as they go."""
    row: dict[str, Any] = {}

    def work() -> None:
        watchdog.begin("Running the file")
        row["agent"], found = _find(_run(path, name), name)
        agent = Recipe(row["agent"], found).with_options(options)
        report = examine(agent, like=like)
        row["checks"] = {check: check not in report.faults for check in report.checks}
        row["result"] = "failed" if report.faults else "passed"
        row["message"] = " ".join([*report.messages(), *report.notes])

    try:
        watchdog.guarded(work, time_limit / CALLS_PER_LIMIT)
    except watchdog.Stalled as stall:
        return {**row, "result": "timeout", "message": f"{stall} Is there an endless loop?"}
    except InputError as error:
        return {**row, "result": "error", "message": str(error)}
    except BaseException as error:
        return {**row, "result": "error", "message": f"It raised {type(error).__name__}: {error}"}
    return row


def _run(path: Path, name: str | None) -> dict[str, Any]:
    """The agents and agent classes that the file itself defines, by name."""
    if path.suffix.lower() == ".ipynb":
        if name is None:
            raise InputError("It is a notebook. Say with --class which of its classes to check.")
        source = code_for(path, name)
        path = Path(tempfile.mkdtemp(dir="."), path.name).absolute()
        path.write_text(source, encoding="utf-8")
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
