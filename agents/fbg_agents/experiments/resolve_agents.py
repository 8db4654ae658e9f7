"""Turns what users enter as an agent into a player: in Python, in a command and in TOML alike.

An entry is a built-in agent's name, ``file.py:Class`` or a model's file, each with options as in
``"exp3:eta=0.1"``; or an agent class; or an object that is ready to play.
"""

import functools
import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fbg_agents.core import registry
from fbg_agents.core.agent import Agent
from fbg_agents.engine.held_out import Training
from fbg_agents.engine.mdp_player import MDPPlayer
from fbg_agents.engine.players import AgentPlayer, Player
from fbg_agents.experiments.user_code import Loaded, load_file
from fbg_agents.mdp.agent import MDPAgent
from fbg_gym.errors import InputError, unknown
from fbg_gym.game import Game
from fbg_gym.strings import call, parse, parse_path


class TunedText(str):
    """An entry's text as ``tune`` chose it, which remembers the data that it was tuned on."""

    tuned_on: Training


class AgentSpec(NamedTuple):
    """An entry that has been looked up. It builds players, with any further options.

    Attributes:
        name: What messages call it.
        source: A built-in agent's name, a model file's ``Path``, a class, or a ready object.
        options: Those that the entry's text gives.
        code: The contents of the Python files that were run to find it.
        tuned_on: The data that its options were chosen on, if a comparison could meet it too.
    """

    name: str
    source: Any
    options: Mapping[str, Any] = {}
    code: Mapping[Path, bytes] = {}
    tuned_on: Training | None = None

    def with_options(self, options: Mapping[str, Any]) -> "AgentSpec":
        """The same entry with more options. None may be given twice."""
        if twice := sorted(self.options.keys() & options.keys()):
            raise InputError(f"The option {twice[0]} is given twice; keep one.")
        return self._replace(options={**self.options, **options})

    def build(self) -> Any:
        """A new agent or model, or the ready object itself."""
        source, options = self.source, self.options
        if isinstance(source, str):
            return call(registry.factories()[source], source, [], options)
        if isinstance(source, Path):
            from fbg_agents.learned.file_players import from_file

            return from_file(str(source), options)
        if isinstance(source, type) and issubclass(source, Agent | MDPAgent | Player):
            if inspect.isabstract(source):
                missing = " and ".join(sorted(source.__abstractmethods__))
                raise InputError(f"The agent {self.name} must define {missing}.")
            hint = "" if options or self.code else " (pass an instance to give it some)"
            return call(source, self.name + hint, [], options)
        if options:
            raise InputError(
                f"{self.name} is already built. Options such as {next(iter(options))!r} go with "
                "a name or a class."
            )
        return source

    def player(self) -> Player:
        """What :meth:`build` gives, as a player."""
        player = _wrapped(self.build())
        if self.tuned_on is not None:
            player.trained_on = player.trained_on.followed_by(self.tuned_on)
        return player


def resolve(
    entry: Any, base: Path = Path(), load: Callable[[Path], Loaded] = load_file
) -> AgentSpec:
    """Look an entry up, and build nothing yet.

    Args:
        entry: Anything that :func:`compare` takes as one agent.
        base: The folder that its paths start from.
        load: Runs a Python file. With ``functools.cache(load_file)`` each is run only once.

    Example:
        >>> resolve("exp3:eta=0.1").options
        {'eta': 0.1}
    """
    if isinstance(entry, AgentSpec):
        return entry
    if isinstance(entry, TunedText):
        return resolve(str(entry), base, load)._replace(tuned_on=entry.tuned_on)
    if not isinstance(entry, str | os.PathLike):
        return AgentSpec(label_of(entry), entry)
    text = str(os.fspath(entry))
    if (head := text.partition(":")[0].strip()) in registry.factories():
        return AgentSpec(head, head, _keywords(text, text))
    file, is_class, rest = text.partition(".py:")
    if is_class:
        path = base / os.path.expanduser(f"{file}.py")
        name = rest.partition(":")[0].strip()
        module, code = load(path)
        found = {key: value for key, value in vars(module).items() if _may_play(value)}
        if name not in found:
            raise unknown(f"class or agent in {path.name}:", name, found)
        return AgentSpec(name, found[name], _keywords(rest, text), code)
    if text.endswith(".py"):
        raise InputError(f"Name the agent's class too, as in '{text}:MyAgent'.")
    from fbg_agents.learned.file_players import is_model_file

    if not is_model_file(located := str(base / os.path.expanduser(text))):
        raise unknown("agent", head, registry.names())
    file, _, options = parse_path(located)
    return AgentSpec(file, Path(file), options)


def as_player(entry: Any, options: Mapping[str, Any] | None = None) -> Player:
    """The player of one entry, with ``options`` beside those in its text."""
    spec = resolve(entry).with_options(options or {})
    try:
        return spec.player()
    except InputError as error:
        if not isinstance(entry, str) or not isinstance(spec.source, str):
            raise
        raise InputError(f"In {entry!r}: {error}") from None


def as_players(agents: Any) -> dict[str, Player]:
    """The players of a list of entries, a dict of them by label, or a list that mixes both."""
    load = functools.cache(load_file)
    return {
        label: as_player(resolve(entry, load=load) if _names_class(entry) else entry)
        for label, entry in by_label(agents).items()
    }


def by_label(agents: Any) -> dict[str, Any]:
    """The entries that :func:`as_players` takes, each under its label."""
    if isinstance(agents, str | Mapping | AgentSpec) or not isinstance(agents, Iterable):
        agents = [agents]
    items = list(agents)
    defaults = iter(labels_of([item for item in items if not isinstance(item, Mapping)]))
    entries: dict[str, Any] = {}
    for item in items:
        for label, entry in item.items() if isinstance(item, Mapping) else [(next(defaults), item)]:
            if not isinstance(label, str) or not label:
                raise InputError(f"An agent's label must be text, got {label!r}.")
            if label in entries:
                raise InputError(
                    f"Two agents have the label {label!r}. Drop one, or in Python name them with "
                    "a dict {label: agent}."
                )
            entries[label] = entry
    if not entries:
        raise InputError("There are no agents; give at least one, such as 'ucb-n'.")
    return entries


def label_of(entry: Any) -> str:
    """The label of an entry that was given none: its text less any Python file, or its class."""
    if isinstance(entry, AgentSpec):
        return entry.name
    if isinstance(entry, str | os.PathLike):
        return str(entry).partition(".py:")[2] or str(entry)
    return (
        entry.__name__ if isinstance(entry, type) else getattr(entry, "label", type(entry).__name__)
    )


def labels_of(entries: Sequence[Any]) -> list[str]:
    """Their labels. Classes of one name from different files keep the file in theirs.

    >>> labels_of(["a.py:UCB", "b.py:UCB", "b.py:Greedy:c=2", "ucb1"])
    ['a.py:UCB', 'b.py:UCB', 'Greedy:c=2', 'ucb1']
    """
    pairs = [(label_of(entry), _full_label(entry)) for entry in entries]
    owners = Counter(short for short, _ in set(pairs))
    return [full if owners[short] > 1 else short for short, full in pairs]


def fitting(game: Game) -> list[str]:
    """The names of the built-in agents that can play ``game``."""
    return [name for name in registry.names() if as_player(name).refusal(game) is None]


def check_fit(label: str, player: Player, game: Game) -> None:
    """Refuse a player that cannot play ``game``, and name some that can."""
    reason = player.refusal(game)
    if reason is not None:
        others = ", ".join(fitting(game)) or "none of the built-in ones"
        raise InputError(f"{label} cannot play this problem: {reason}. Agents that fit: {others}.")


def _wrapped(built: Any) -> Player:
    if isinstance(built, Player):
        return built
    if isinstance(built, Agent):
        return AgentPlayer(built)
    if isinstance(built, MDPAgent):
        return MDPPlayer(built)
    if hasattr(built, "predict") and hasattr(built, "policy") and not isinstance(built, type):
        from fbg_agents.learned import from_sb3

        return from_sb3(built)
    if type(built) in (list, tuple):
        raise InputError(
            f"An agent cannot be {built!r}. Give one agent here; only bench takes a list of "
            "training runs as one entry."
        )
    raise InputError(
        f"An agent cannot be {built!r}. Give a name from fbg_agents.names(), a subclass of "
        "fbg_agents.Agent or an instance of one, 'file.py:Class', a trained SB3 model, or "
        "fbg_agents.from_policy(function) for any other policy."
    )


def _keywords(form: str, text: str) -> dict[str, Any]:
    _, values, options = parse(form)
    if values:
        raise InputError(f"Write {values[0]!r} in {text!r} as key=value.")
    return options


def _may_play(value: Any) -> bool:
    return isinstance(value, type | Agent | MDPAgent | Player) or hasattr(type(value), "predict")


def _names_class(entry: Any) -> bool:
    return isinstance(entry, str | os.PathLike) and ".py:" in str(entry)


def _full_label(entry: Any) -> str:
    if isinstance(entry, type):
        return f"{entry.__module__}.{entry.__name__}"
    return str(entry) if _names_class(entry) else label_of(entry)
