"""The two kinds of page: games to play, and a run to replay."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import label_of
from fbg_agents.teaching.page.data import Json, PageData, rounded
from fbg_agents.teaching.page.outcomes import IN_THE_TERMINAL, opening_scene, outcome_table
from fbg_agents.teaching.page.writing import SUFFIXES, as_json, write_page
from fbg_agents.teaching.rivals import first_seed, rivals_for, short_game
from fbg_agents.teaching.snapshots import snapshots
from fbg_gym.envs.registry import PREFIX
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.io.writing import guarded

MAX_ARMS = 50
MAX_ROUNDS = 200
_MAX_GAMES = 6
_ENOUGH_BYTES = 2_000_000
"""A page with two games and this much data gets no further game."""


def game_page(
    env: Any,
    path: str | os.PathLike[str],
    *,
    agents: Any = None,
    seed: int | None = None,
    **env_kwargs: Any,
) -> Path:
    """Write a web page on which a person plays, as ``fbg play --html`` does.

    It holds up to six games and the algorithms' runs on them, all worked out here. So it needs no
    server and no network, and its source holds the answers.

    Args:
        env: An env id, or an env from ``gymnasium.make``.
        path: The file to write; it ends in ``.html``.
        agents: The rivals, as for ``compare``. By default the usual ones that fit.
        seed: The first game; the others have the next seeds. By default a new one.
        **env_kwargs: Options of the env. A game has 20 rounds unless ``horizon`` is given.

    Returns:
        The path. As a notebook cell's last value, it shows the page.
    """
    target = Path(path).expanduser()
    if target.suffix.lower() not in SUFFIXES:
        raise InputError(f"The page's path must end in .html, got {str(path)!r}.")
    with guarded([target], [env_kwargs, agents]):
        seed = first_seed(seed)
        # An agent's frames hold its true regret, which is shown only once the game is over.
        task, rounds = short_game(env, {**env_kwargs, "view": "learner", "oracle_info": True})
        _check_playable(task, rounds)
        players = rivals_for(task, agents)
        data = PageData()
        games: list[Json] = []
        size = 0
        while len(games) < _MAX_GAMES and (len(games) < 2 or size < _ENOUGH_BYTES):
            games.append(_game(data, task, players, seed + len(games), rounds))
            size += len(as_json(games[-1]))
        scene = opening_scene(task.game, seed)
        page = data.page(_title(task), scene, task.game.run(seed).ledger.kind, games)
        return write_page(target, page | {"fps": 2})


def replay_page(
    task: Task, agent: Any, seed: int, rounds: Collection[int], fps: float, path: Path
) -> Path:
    """Write the page of :func:`fbg_agents.record`, with a frame for each of ``rounds``."""
    _check_drawable(task, "Record a .gif instead.")
    data = PageData()
    shown = list(snapshots(task, agent, seed, rounds))
    last = shown[-1].scene
    name = "Random play" if agent is None else label_of(agent)
    game = {"seed": int(seed), "means": rounded(last.means), "runs": [data.run(name, shown)]}
    page = data.page(_title(task), last, last.regret_name, [game])
    return write_page(path, page | {"fps": fps})


def _game(
    data: PageData, task: Task, players: Mapping[str, Player], seed: int, rounds: int
) -> Json:
    table = outcome_table(task.game, seed, rounds)
    return {
        "seed": seed,
        "means": rounded(task.game.run(seed).losses.means),
        "opening": data.frame(opening_scene(task.game, seed)),
        "outcomes": [[data.outcome(each) for each in row] for row in table],
        "runs": [
            data.run(label, snapshots(task, player, seed, range(rounds + 1)))
            for label, player in players.items()
        ],
    }


def _title(task: Task) -> str:
    return task.env_id.removeprefix(PREFIX).removesuffix("-v0")


def _check_drawable(task: Task, instead: str) -> None:
    if not isinstance(task.game, Game):
        raise InputError(
            f"A page shows a graph of arms, and {task.env_id} has states, which depend on the "
            f"actions played. {instead}"
        )
    if task.game.n_arms > MAX_ARMS:
        raise InputError(
            f"A page has room for {MAX_ARMS} arms, and this problem has {task.game.n_arms:,}. "
            f"{instead}"
        )


def _check_playable(task: Task, rounds: int) -> None:
    _check_drawable(task, IN_THE_TERMINAL)
    if task.game.facts.oblivious is False:
        reason = "cannot work this problem out beforehand: its losses react to the arms played"
    elif task.takes_answers:
        reason = "scores by regret, and this problem asks you to stop and name the best arm"
    elif rounds > MAX_ROUNDS:
        reason = f"holds games of up to {MAX_ROUNDS} rounds, and this one has {rounds:,}"
    else:
        return
    raise InputError(f"A page {reason}. {IN_THE_TERMINAL}")
