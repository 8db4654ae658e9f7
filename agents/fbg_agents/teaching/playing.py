"""A person plays in the terminal, and is then compared with algorithms on the same sequence."""

import difflib
import textwrap
from collections.abc import Mapping
from typing import Any

from fbg_agents.engine.task import Task
from fbg_agents.results.tables import aligned
from fbg_agents.teaching.rivals import first_seed, rivals_for, short_game
from fbg_agents.teaching.stepping import step_through
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError
from fbg_gym.mdp.game import GAP_REGRET
from fbg_gym.rendering.scene import written

_MODES = {
    "informed": "You see beforehand which arms each arm will reveal.",
    "uninformed": "You see which arms each arm would have revealed only after you have played.",
    "hidden": "You are never told which arms each arm reveals.",
}
_KEYS = "Type a number to play it, Enter to play the same again, or q to stop."
_QUIT = ("q", "quit", "exit")


def play(env_id: str, agents: Any, seed: int | None, env_kwargs: Mapping[str, Any]) -> None:
    """Run the game on standard input and output. With no ``seed``, each game is a new one."""
    seed = first_seed(seed)
    task, rounds = short_game(env_id, env_kwargs)
    players = rivals_for(task, agents)
    with task.make_env(render_mode="ansi", graph_in_obs=False) as wrapped:
        env: Any = wrapped.unwrapped
        env.reset(seed=seed)
        print(textwrap.fill(_introduction(task, env, rounds), 80, break_on_hyphens=False))
        played = 0
        last = None
        over = False
        print(f"\n{env.render()}")
        while played < rounds and not over and (last := _ask(env, played + 1, last)) is not None:
            over = env.step(last)[2]
            played += 1
            print(f"\n{env.render()}")
        if not played:
            print("You played no round, so there is nothing to compare.")
            return
        print(f"{_best_arm(env)}The algorithms now play the same sequence.\n", flush=True)
        scores = [("You", env.running_regret())]
    if over and task.takes_answers:
        played = rounds  # The others may take as long as the person could have.
    # On the env, as the person did: in an MDP, compare scores policies and not actions.
    for label, player in players.items():
        for _, theirs, _ in step_through(task, player, seed, [played]):
            scores.append((label, theirs.running_regret()))
    kind = env.episode.ledger.kind if hasattr(env, "episode") else GAP_REGRET
    scores.sort(key=lambda score: round(score[1], 2))
    heading = "player", f"{kind} after round {played:,}"
    print(aligned([heading, *((name, f"{regret:z.2f}") for name, regret in scores)], "<>"))
    print(f"\nLower is better, and one short game is partly luck. To replay it, add --seed {seed}.")


def _introduction(task: Task, env: Any, rounds: int) -> str:
    rules = _MODES[task.game.reveal] if isinstance(env, FeedbackGraphEnv) else ""
    part = "the first " if rounds < task.game.horizon else ""
    aim = f"keep your loss low for {part}{rounds:,} rounds"
    if task.takes_answers:
        aim = f"name the arm of least mean loss, soon and within {rounds:,} rounds"
    return f"{task.env_id}: {aim}. {rules} {_KEYS}"


def _ask(env: Any, t: int, last: int | None) -> int | None:
    """The person's next arm, or None if they stop."""
    word = "arm" if isinstance(env, FeedbackGraphEnv) else "action"
    while True:
        try:
            text = input(f"Round {t}, your {word} (0-{env.action_space.n - 1})> ").strip()
        except (EOFError, KeyboardInterrupt):
            print()
            return None
        if text.lower() in _QUIT:
            return None
        try:
            return _read(env, text, last, word)
        except InputError as error:
            print(textwrap.fill(str(error), 80))


def _read(env: Any, text: str, last: int | None, word: str) -> int:
    count = int(env.action_space.n)
    labels = env.game.labels if word == "arm" else range(0)
    numbered = isinstance(labels, range)
    names = {} if numbered else {written(name): arm for arm, name in enumerate(labels)}
    named = [arm for name, arm in names.items() if name.lower() == text.lower()]
    if not text and last is not None:
        arm = last
    elif text.isascii() and text.isdigit() and len(text) < 10 and int(text) < count:
        arm = int(text)
    elif text in names or len(named) == 1:
        arm = names.get(text, named[0])
    elif names and text[:1].isalpha() and text.lower() != "help":
        near = difflib.get_close_matches(text, names, n=3)
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise InputError(f"Unknown {word} {text!r}.{hint} {_KEYS}")
    else:
        raise InputError(f"The {word}s are numbered from 0 to {count - 1}. {_KEYS}")
    if hasattr(env, "action_masks") and not (awake := env.action_masks())[arm]:
        others = ", ".join(map(str, awake.nonzero()[0][:30]))
        raise InputError(f"{word.capitalize()} {arm} cannot be played in this round. Try {others}.")
    return arm


def _best_arm(env: Any) -> str:
    if not isinstance(env, FeedbackGraphEnv) or env.episode is None:
        return ""
    means = env.episode.losses.means
    if means is None:
        return ""
    return f"The best arm was {means.argmin()}, with mean loss {means.min():.2f}. "
