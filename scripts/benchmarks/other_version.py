"""Calls this folder's functions on another checkout's packages, so two versions can take turns."""

import contextlib
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Call = Callable[..., Any]
"""``call(module, function, *arguments)``. The arguments and the result must suit JSON."""


def python_path(checkout: Path) -> str:
    """The ``PYTHONPATH`` under which the packages of ``checkout`` are imported."""
    if not (checkout / "fbg_gym").is_dir():
        sys.exit(f"{checkout} is no checkout of fbg-gym: it has no folder fbg_gym.")
    return os.pathsep.join(str(checkout.resolve() / part) for part in ("", "agents"))


@contextlib.contextmanager
def running(checkout: Path) -> Iterator[Call]:
    """A process that has the packages of ``checkout``, and a way to call functions in it."""
    variables = os.environ | {"PYTHONPATH": python_path(checkout)}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, __file__], env=variables, text=True, **pipes) as process:

        def call(*request: Any) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps(request), file=process.stdin, flush=True)
            reply = process.stdout.readline()
            if not reply:
                sys.exit(f"The code of {checkout} failed in {request}.")
            return json.loads(reply)

        yield call


def serve() -> None:
    for line in sys.stdin:
        module, function, *arguments = json.loads(line)
        with contextlib.redirect_stdout(sys.stderr):
            result = getattr(importlib.import_module(module), function)(*arguments)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    serve()
