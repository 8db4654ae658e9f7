"""The ``fbg`` command. Each module in ``commands`` is a subcommand, named ``command`` in it."""

import atexit
import gc
import importlib
import io
import itertools
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import fbg_gym
from fbg_agents.cli import commands
from fbg_gym.errors import InputError


def build_app() -> typer.Typer:
    """The command with all its subcommands."""
    app = typer.Typer(
        help="Online learning with feedback graphs. Start with: fbg compare",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fbg-gym {fbg_gym.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version),
    ] = False,
) -> None:
    """The options that come before a subcommand."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. Bad input gives one line and status 2."""
    if arguments is None:  # The process is ours.
        # Imports and numba make many lasting objects, which the collector would scan again and
        # again, and once more at exit.
        gc.set_threshold(200_000, 50, 100)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # As on standard error: a code page may be narrow.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        status = build_app()(args=words, prog_name="fbg", standalone_mode=False)
    except typer.Abort:
        return 130
    except (InputError, ImportError, OSError) as error:
        return _refuse(str(error))
    except Exception as error:
        if not hasattr(error, "format_message"):  # Usage errors have no public class in typer.
            raise
        return _refuse(error.format_message() + _given(error, words))
    return status if isinstance(status, int) else 0


def _given(error: Exception, words: list[str]) -> str:
    """The value that a usage error is about, which its own message leaves out."""
    flags = getattr(getattr(error, "param", None), "opts", ())
    pieces = [piece for word in words for piece in word.split("=", 1)]
    values = [value for flag, value in itertools.pairwise(pieces) if flag in flags]
    return f" (got {values[-1]!r})" if values else ""


def _refuse(message: str) -> int:
    print(f"Error: {' '.join(message.splitlines())}", file=sys.stderr)
    return 2
