"""The ``fbg`` command. Each module in ``commands`` is a subcommand, named ``command`` in it."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence

import typer

from fbg_agents.cli import commands
from fbg_gym.errors import InputError


def build_app() -> typer.Typer:
    """The command with all its subcommands."""
    app = typer.Typer(
        help="Online learning with feedback graphs. Start with: fbg compare",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. Bad input gives one line and status 2."""
    try:
        build_app()(args=arguments, prog_name="fbg")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except (InputError, ImportError, OSError) as error:
        print(f"Error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    return 0
