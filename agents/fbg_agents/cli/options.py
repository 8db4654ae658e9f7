"""Options that several subcommands share, and how their text is read."""

import json
import os
import re
from typing import Annotated, Any

import typer

from fbg_agents.experiments.user_code import load_functions
from fbg_gym.errors import InputError
from fbg_gym.strings import parse_value

Graph = Annotated[
    str | None,
    typer.Option(help="A file, or a family such as star:20 or erdos-renyi:50,p=0.1."),
]
Directed = Annotated[
    bool | None,
    typer.Option("--directed/--undirected", help="How to read the edges of a graph file."),
]
Losses = Annotated[
    str | None,
    typer.Option(help="A table file, or a process such as bernoulli:gap=0.2 or beta."),
]
Instance = Annotated[
    str | None,
    typer.Option(metavar="FILE.py:FUNCTION", help="Draws each run's losses, graph or both."),
]
Adversary = Annotated[
    str | None,
    typer.Option(metavar="FILE.py:FUNCTION", help="Picks each round's losses and graph together."),
]
NArms = Annotated[int | None, typer.Option(help="Arms, unless the graph or losses fix them.")]
Horizon = Annotated[float | None, typer.Option(metavar="INTEGER", help="Rounds per run.")]
Reveal = Annotated[str | None, typer.Option(help="informed, uninformed or hidden.")]
SelfLoops = Annotated[str | None, typer.Option(help="add (the default) or as-given.")]
InstanceSeed = Annotated[int | None, typer.Option(help="Use the same instance in every run.")]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--option", "-o", metavar="KEY=VALUE", help="Another env option; may repeat."),
]
Agents = Annotated[
    list[str] | None,
    typer.Option(
        help="Names with options, as in ucb-n,exp3-set:eta=0.01; file.py:Class for your own; "
        "or a trained model's file. May repeat."
    ),
]
Workers = Annotated[int | None, typer.Option(help="Cores to use; all by default.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def one_env(argument: str | None, option: str | None) -> str | None:
    """The env, which may be given as an argument or with ``--env``."""
    if argument and option:
        raise InputError(f"Two envs were given, {argument!r} and {option!r}; keep one.")
    return argument or option


def env_options(
    pairs: list[str] | None = None, directed: bool | None = None, **core: Any
) -> dict[str, Any]:
    """The env's keywords, as :func:`written_options` with each ``file.py:function`` loaded."""
    return load_functions(written_options(pairs, directed, **core))


def written_options(
    pairs: list[str] | None = None, directed: bool | None = None, **core: Any
) -> dict[str, Any]:
    """The ``core`` options that were given, and the ``--option`` pairs."""
    options = {key: value for key, value in core.items() if value is not None}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals:
            raise InputError(f"--option takes KEY=VALUE, got {pair!r}.")
        if key in options:
            raise InputError(f"The option {key} is given twice; keep one.")
        values = [parse_value(part) for part in value.split(",")]
        numbers = len(values) > 1 and not any(isinstance(part, str) for part in values)
        options[key] = values if numbers else parse_value(value)
    if isinstance(options.get("horizon"), float) and options["horizon"].is_integer():
        options["horizon"] = int(options["horizon"])
    if directed is not None:
        if "graph" not in options:
            raise InputError("--directed and --undirected describe a --graph; give one.")
        options["graph"] = _with_option(str(options["graph"]), f"directed={directed}")
    return options


def split_agents(texts: list[str]) -> list[str]:
    """Split at commas, except that a ``key=value`` token belongs to the name before it.

    >>> split_agents(["ucb-n,exp3-set:mas=4,hedge,eta=0.1", "ts"])
    ['ucb-n', 'exp3-set:mas=4', 'hedge:eta=0.1', 'ts']
    """
    entries: list[str] = []
    for token in filter(None, (part.strip() for text in texts for part in text.split(","))):
        if "=" not in token.partition(":")[0] or os.path.exists(token):
            entries.append(token)
        elif entries:
            entries[-1] = _with_option(entries[-1], token)
        else:
            raise InputError(f"The option {token!r} in --agents must follow an agent's name.")
    return entries


def _with_option(text: str, option: str) -> str:
    """A string form with one more option. The colon of a drive or of a file's name starts none."""
    rest = re.sub(r"^[A-Za-z]:[\\/]", "", text).rpartition(".py:")[2]
    return text + ("," if ":" in rest and not os.path.exists(text) else ":") + option


def print_json(value: Any) -> None:
    """Print strict JSON to standard output."""
    print(json.dumps(value, indent=2, allow_nan=False))
