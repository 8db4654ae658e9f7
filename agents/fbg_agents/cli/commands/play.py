"""``fbg play``."""

from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_agents.teaching.playing import DEFAULT_ROUNDS, play


def command(
    env: Annotated[str, typer.Argument(metavar="[ENV]", help="See fbg list.")] = "informed",
    horizon: Annotated[
        float | None, typer.Option(metavar="INTEGER", help=f"Rounds; {DEFAULT_ROUNDS} by default.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The game to play; new by default.")] = None,
    reveal: options.Reveal = None,
    agents: options.Agents = None,
    graph: options.Graph = None,
    directed: options.Directed = None,
    losses: options.Losses = None,
    n_arms: options.NArms = None,
    self_loops: options.SelfLoops = None,
    option: options.EnvOptions = None,
) -> None:
    """Play a problem yourself, then see your regret beside the algorithms'.

    They play the same sequence of losses and graphs. Stop early with q or Ctrl-D.
    """
    core = {"horizon": horizon, "reveal": reveal, "n_arms": n_arms, "self_loops": self_loops}
    env_kwargs = options.env_options(option, directed, graph=graph, losses=losses, **core)
    play(env, options.split_agents(agents or []), seed, env_kwargs)
