"""``fbg tune``."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fbg_agents.cli import options
from fbg_agents.experiments.defaults import default_env
from fbg_agents.experiments.tuning import DEFAULT_SEEDS, tune
from fbg_agents.results.outputs import Outputs, drawing
from fbg_agents.results.tables import write_csv
from fbg_agents.results.tuned import as_json
from fbg_gym.errors import InputError
from fbg_gym.strings import parse_value


def command(
    agent: Annotated[str, typer.Option(help="A name, file.py:Class, or a model's file.")],
    grid: Annotated[
        list[str],
        typer.Option(metavar="KEY=V1,V2,...", help="The values to try for an option; may repeat."),
    ],
    env_id: Annotated[str | None, typer.Argument(metavar="[ENV]", help="See fbg list.")] = None,
    env: Annotated[str | None, typer.Option(help="The same as ENV.")] = None,
    graph: options.Graph = None,
    directed: options.Directed = None,
    losses: options.Losses = None,
    instance: options.Instance = None,
    adversary: options.Adversary = None,
    n_arms: options.NArms = None,
    horizon: options.Horizon = None,
    reveal: options.Reveal = None,
    self_loops: options.SelfLoops = None,
    instance_seed: options.InstanceSeed = None,
    option: options.EnvOptions = None,
    seeds: Annotated[int, typer.Option(help="How many training seeds to play.")] = DEFAULT_SEEDS,
    metric: Annotated[str, typer.Option(help="What to choose by, such as loss.")] = "regret",
    workers: options.Workers = None,
    plot: Annotated[Path | None, typer.Option(help="Draw regret against each option.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the table.")] = None,
    json: options.Json = False,
) -> None:
    """Choose an agent's options on training seeds, which fbg compare never plays.

    For example: fbg tune star --agent ucb-n --grid c=0.05,0.1,0.5,2
    """
    written = options.written_options(
        option,
        directed,
        graph=graph,
        losses=losses,
        instance=instance,
        adversary=adversary,
        n_arms=n_arms,
        horizon=horizon,
        reveal=reveal,
        self_loops=self_loops,
        instance_seed=instance_seed,
    )
    env = options.one_env(env_id, env) or default_env(written)
    with Outputs.settle(plot, csv, None, False, [written, agent, grid]):
        how: dict[str, Any] = {"seeds": seeds, "metric": metric, "workers": workers}
        tuned = tune(env, agent, _grid(grid), env_kwargs=written, **how)
        if json:
            options.print_json(as_json(tuned))
        else:
            print(tuned, flush=True)
        if csv is not None:
            write_csv(tuned.summary().reset_index(), csv)
            print(f"Wrote {csv}", file=sys.stderr)
        if plot is not None:
            with drawing(plot):
                tuned.plot(plot)
            print(f"Wrote {plot}", file=sys.stderr)


def _grid(texts: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for text in texts:
        key, _, rest = (part.strip() for part in text.partition("="))
        values = [parse_value(part.strip()) for part in rest.split(",") if part.strip()]
        if not key or not values or "=" in rest:
            raise InputError(f"Each --grid takes one KEY=V1,V2,..., as in c=0.1,2; got {text!r}.")
        if key in grid:
            raise InputError(f"--grid gives {key} twice; join its values with commas.")
        grid[key] = values
    return grid
