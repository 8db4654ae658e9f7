"""``fbg play``."""

from pathlib import Path
from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_agents.teaching.page import game_page
from fbg_agents.teaching.playing import play
from fbg_agents.teaching.rivals import DEFAULT_ROUNDS
from fbg_gym.errors import InputError


def command(
    env: Annotated[str, typer.Argument(metavar="[ENV]", help="See fbg list.")] = "informed",
    horizon: Annotated[
        float | None, typer.Option(metavar="INTEGER", help=f"Rounds; {DEFAULT_ROUNDS} by default.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The game to play; new by default.")] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a web page to play on, which needs no network."),
    ] = None,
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
    rivals = options.split_agents(agents or [])
    if html is None:
        play(env, rivals, seed, env_kwargs)
        return
    if clashes := env_kwargs.keys() & {"env", "path", "agents", "seed"}:
        raise InputError(f"{min(clashes)} is no option of an env; see fbg play --help.")
    path = game_page(env, html, agents=rivals, seed=seed, **env_kwargs)
    print(f"Wrote {path}. Open it in a browser, or hand it out. Its source holds the answers.")
