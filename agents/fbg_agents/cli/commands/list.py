"""``fbg list``."""

from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_agents.experiments.catalogue import catalogue, details, overview
from fbg_gym.envs.registry import resolve_id


def command(
    env: Annotated[str | None, typer.Argument(help="Explain who fits this env, and why.")] = None,
    json: options.Json = False,
) -> None:
    """Show the envs and the agents, and which fit which."""
    listing = catalogue(None if env is None else [resolve_id(env)])
    if json:
        options.print_json(listing)
    else:
        print(overview(listing) if env is None else details(listing["envs"][0]))
