"""``fbg train``."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fbg_agents import learned
from fbg_agents.cli import options
from fbg_agents.learned.training.progress import TrainingDisplay
from fbg_gym.errors import InputError


def command(
    env_id: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help="See fbg list; meta-hidden by default.")
    ] = None,
    env: Annotated[str | None, typer.Option(help="The same as ENV.")] = None,
    algo: Annotated[
        str | None,
        typer.Option(help="ppo, a2c, dqn or recurrent-ppo: SB3's own, with our recipe for it."),
    ] = None,
    out: Annotated[
        Path, typer.Option(help="The file to write: .npz, or .zip for SB3's own format.")
    ] = Path("policy.npz"),
    steps: Annotated[
        float | None,
        typer.Option(metavar="INTEGER", help="Rounds in all; the recipe's by default."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the whole run.")] = 0,
    policy: Annotated[
        str | None,
        typer.Option(
            help="shared (one network for all arms; the default without --algo), mlp or lstm. "
            "generalist trains on a mixture of problems, and takes no env."
        ),
    ] = None,
    observation: Annotated[
        str | None,
        typer.Option(help="stats, ranked, or round, which only recurrent-ppo can learn from."),
    ] = None,
    reward: Annotated[
        str | None, typer.Option(help="regret (shaped; the default) or loss (the env's).")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Falls linearly to zero.")] = None,
    n_envs: Annotated[int | None, typer.Option(help="Envs stepped together.")] = None,
    graph: options.Graph = None,
    directed: options.Directed = None,
    losses: options.Losses = None,
    n_arms: options.NArms = None,
    horizon: options.Horizon = None,
    reveal: options.Reveal = None,
    self_loops: options.SelfLoops = None,
    instance_seed: options.InstanceSeed = None,
    instance: options.Instance = None,
    adversary: options.Adversary = None,
    option: options.EnvOptions = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start afresh, replacing the file and checkpoint.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Train a policy, for use in fbg compare --agents policy.npz or fbg bench policy.npz.

    After Ctrl-C, the same command resumes from its checkpoint and ends with the same weights.
    """
    env = options.one_env(env_id, env)
    sizes = {"n_arms": n_arms, "horizon": horizon, "instance_seed": instance_seed}
    problem = {"graph": graph, "losses": losses, "reveal": reveal, "self_loops": self_loops}
    functions = {"instance": instance, "adversary": adversary}
    env_kwargs = options.env_options(option, directed, **sizes, **problem, **functions)
    display = TrainingDisplay()
    run: dict[str, Any] = {"out": out, "steps": steps, "seed": seed, "learning_rate": learning_rate}
    run |= {"overwrite": overwrite, "on_progress": display.show}
    model = {"algo": algo, "observation": observation, "reward": reward, "n_envs": n_envs}
    given: dict[str, Any] = {key: value for key, value in model.items() if value is not None}
    try:
        with display:
            if policy != "generalist":
                env = env or "meta-hidden"
                learned.train(env, policy=policy, env_kwargs=env_kwargs, **given, **run)
            elif env or given or env_kwargs:
                unused = [*(["env"] if env else []), *given, *env_kwargs]
                raise InputError(
                    "The generalist has its own method and mixture of problems, so it takes no "
                    f"{' or '.join(unused)}."
                )
            else:
                learned.train_generalist(**run)
    except KeyboardInterrupt:
        if display.last is not None:
            again = "the same command without --overwrite" if overwrite else "the same command"
            print(f"Stopped. To resume from {out}.checkpoint, run {again}.", file=sys.stderr)
        raise typer.Exit(130) from None
    assert display.last is not None
    if json:
        options.print_json({"version": 1, "file": str(out), **display.last._asdict()})
    else:
        print(f"Wrote {out} after {display.last}.")
