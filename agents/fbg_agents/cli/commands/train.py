"""``fbg train``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fbg_agents import learned
from fbg_agents.cli import options
from fbg_agents.learned.progress import TrainingDisplay


def command(
    env_id: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help="See fbg list; meta-hidden by default.")
    ] = None,
    env: Annotated[str | None, typer.Option(help="The same as ENV.")] = None,
    out: Annotated[Path, typer.Option(help="The .npz file to write.")] = Path("policy.npz"),
    steps: Annotated[float, typer.Option(metavar="INTEGER", help="Rounds in all.")] = 10_000_000,
    seed: Annotated[int, typer.Option(help="Decides the whole run.")] = 0,
    policy: Annotated[
        str | None, typer.Option(help="shared (one network for all arms, the default) or mlp.")
    ] = None,
    observation: Annotated[str, typer.Option(help="stats, or round for no memory.")] = "stats",
    reward: Annotated[str, typer.Option(help="regret (shaped) or loss (the env's).")] = "regret",
    learning_rate: Annotated[float, typer.Option(help="Falls linearly to zero.")] = 6e-3,
    n_envs: Annotated[int | None, typer.Option(help="Envs stepped together; up to 512.")] = None,
    graph: options.Graph = None,
    directed: options.Directed = None,
    losses: options.Losses = None,
    n_arms: options.NArms = None,
    horizon: options.Horizon = None,
    reveal: options.Reveal = None,
    self_loops: options.SelfLoops = None,
    instance_seed: options.InstanceSeed = None,
    option: options.EnvOptions = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start afresh, replacing the file and checkpoint.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Train a policy with PPO, for use in fbg compare --agents policy.npz.

    After Ctrl-C, the same command resumes from its checkpoint and ends with the same weights.
    """
    env = options.one_env(env_id, env)
    sizes = {"n_arms": n_arms, "horizon": horizon, "instance_seed": instance_seed}
    problem = {"graph": graph, "losses": losses, "reveal": reveal, "self_loops": self_loops}
    env_kwargs = options.env_options(option, directed, **sizes, **problem)
    display = TrainingDisplay()
    try:
        with display:
            learned.train(
                env or "meta-hidden",
                out=out,
                steps=steps,  # type: ignore[arg-type]
                seed=seed,
                policy=policy,
                observation=observation,
                reward=reward,
                learning_rate=learning_rate,
                n_envs=n_envs,
                env_kwargs=env_kwargs,
                overwrite=overwrite,
                on_progress=display.show,
            )
    except KeyboardInterrupt:
        if display.last is not None:
            again = "the same command" + " without --overwrite" * overwrite
            print(f"Stopped. To resume from {out}.checkpoint, run {again}.", file=sys.stderr)
        raise typer.Exit(130) from None
    assert display.last is not None
    if json:
        options.print_json({"version": 1, "file": str(out), **display.last._asdict()})
    else:
        print(f"Wrote {out} after {display.last}.")
