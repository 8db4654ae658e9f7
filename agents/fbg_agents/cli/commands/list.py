"""``fbg list``."""

from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_agents.experiments.catalogue import agent_table, catalogue, details, overview
from fbg_gym.envs.registry import resolve_id


def command(
    env: Annotated[str | None, typer.Argument(help="Show the agents that fit this env.")] = None,
    agents: Annotated[
        bool, typer.Option("--agents", help="Show what each agent needs, and its regret bound.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show the envs and the agents, or the agents that fit one env."""
    listing = catalogue(None if env is None else [resolve_id(env)])
    if json:
        options.print_json(listing)
    elif agents:
        print(agent_table(listing))
    else:
        print(overview(listing) if env is None else details(listing["envs"][0]))
