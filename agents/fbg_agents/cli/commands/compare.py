"""``fbg compare``."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from fbg_agents.cli import options
from fbg_agents.core.registry import names
from fbg_agents.engine.task import Task
from fbg_agents.experiments.comparison import compare
from fbg_agents.experiments.defaults import default_agents, default_env
from fbg_agents.experiments.resolve_agents import by_label
from fbg_agents.experiments.user_code import load_functions
from fbg_agents.results.outputs import Outputs
from fbg_agents.results.results import Results
from fbg_agents.results.run_data import REGRET, Spread
from fbg_agents.results.tables import as_json, as_text
from fbg_gym.errors import InputError, check_choice


def command(
    env_id: Annotated[str | None, typer.Argument(metavar="[ENV]", help="See fbg list.")] = None,
    env: Annotated[str | None, typer.Option(help="The same as ENV.")] = None,
    agents: options.Agents = None,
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
    seeds: Annotated[
        int | None,
        typer.Option(
            help="Play this many seeds, from 0 on. By default 100, doubled up to 3,200 while one "
            "run makes over a tenth of an agent's regret."
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(help="Also record these, as in pulls,loss. Each gets a plot and a CSV."),
    ] = None,
    versus: Annotated[str | None, typer.Option(help="Test each agent against this one.")] = None,
    workers: options.Workers = None,
    plot: Annotated[Path | None, typer.Option(help="The plot: .png, .pdf or .svg.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Regret by agent, seed and round.")] = None,
    save: Annotated[Path | None, typer.Option(help="An .npz file for load_results.")] = None,
    files: Annotated[bool, typer.Option(help="Write regret.png and regret.csv by default.")] = True,
    bounds: Annotated[bool, typer.Option("--bounds", help="Draw theory's bounds too.")] = False,
    spread: Annotated[
        str, typer.Option(help="Around each line: interval, quantiles, runs or none.")
    ] = "interval",
    logx: Annotated[bool, typer.Option("--logx", help="A logarithmic x axis.")] = False,
    logy: Annotated[bool, typer.Option("--logy", help="A logarithmic y axis.")] = False,
    title: Annotated[str | None, typer.Option(help="The plots' title.")] = None,
    json: options.Json = False,
) -> None:
    """Compare agents on the same loss sequences: a table, a plot and a CSV.

    With no arguments, it shows what side observations are worth on a real social network.
    """
    env = options.one_env(env_id, env)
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
    if agents and env_id in names():
        raise InputError(f"{env_id!r} is an agent, not an env. In --agents, join names by commas.")
    env = env or default_env(written)
    given = options.split_agents(agents or [])
    listed = (name.strip() for text in metrics or [] for name in text.split(","))
    asked = [name for name in dict.fromkeys(listed) if name not in ("", REGRET)]
    check_choice("spread", spread, get_args(Spread))
    with Outputs.settle(plot, csv, save, files, [written, given], metrics=asked) as outputs:
        env_kwargs = load_functions(written)  # In here, so that what it reads is not overwritten.
        entries = given if agents else default_agents(env, env_kwargs)
        if versus is not None:
            check_choice("agent for --versus:", versus, by_label(entries))
        results = compare(
            env, entries, seeds=seeds, metrics=asked, env_kwargs=env_kwargs, workers=workers
        )
        try:
            if json:
                options.print_json(as_json(results, versus))
            else:
                print(as_text(results, versus=versus))
            sys.stdout.flush()
        finally:  # A closed pipe must not cost the files.
            _announce(outputs.write_data(results))
        overlay = _bounds(env, env_kwargs, entries, results) if bounds else {}
        look = {"spread": spread, "logx": logx, "logy": logy, "title": title}
        _announce(outputs.write_plots(results, overlay, **look))


def _bounds(
    env: str, env_kwargs: dict[str, Any], entries: list[str], results: Results
) -> dict[str, Any]:
    """The bounds to draw. It says which agents have none, and why."""
    from fbg_agents import theory

    bounds = theory.bounds(Task.create(env, env_kwargs).game, entries, seeds=results.seeds)
    for label, reason in bounds.items():
        if isinstance(reason, str):
            print(f"No bound is drawn for {label}: {reason}.", file=sys.stderr)
    return bounds


def _announce(written: Iterable[Path]) -> None:
    for path in list(written):
        print(f"Wrote {path}", file=sys.stderr)
