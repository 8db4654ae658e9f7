"""What every agent must do, whatever its rule: return arms, obey its seed and forget on reset."""

import pickle
import random
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fbg_agents.core import probe
from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.engine import compatibility
from fbg_agents.teaching.checked_episode import Fault, fresh, watch
from fbg_agents.teaching.trials import MEANS, ROUNDS, Trial, few
from fbg_gym.arrays import Ints
from fbg_gym.game import Game

_USE_RNG = "Draw only from the rng that reset is given."


def check_actions(agent: Agent, trials: list[Trial]) -> list[str]:
    """It returns an arm in every round of every trial. A note says if ``@jit`` had to give way."""
    notes: list[str] = []
    for trial in trials:
        for means in (MEANS, MEANS[:3]) if trial is trials[0] else (MEANS,):
            game = trial.game(ROUNDS, means)
            if compatibility.refusal(agent, game) is None:
                player = fresh(agent, game.problem)
                watch(player, game, 0, trial.name)
                notes = notes or [f"It {note}." for note in probe.notes_of(player)]
    return notes


def check_seeding(agent: Agent, trials: list[Trial]) -> None:
    """The generator that ``reset`` is given decides its run, and nothing else does."""
    shared = _class_state(agent)
    for trial in few(trials):
        game = trial.game()
        before = _global_generators()
        first = fresh(agent, game.problem)
        other = fresh(agent, game.problem)
        played = watch(first, game, 1, trial.name)
        if used := _changed(before, _global_generators()):
            raise Fault(
                f"Seeding: it uses the global generator of {used}, so a seed does not decide its "
                f"run. {_USE_RNG}"
            )
        if t := _first_difference(played, watch(fresh(agent, game.problem), game, 1, trial.name)):
            if names := _changed(shared, _class_state(agent)):
                raise Fault(
                    f"State left over: {names} belongs to the class, so all copies and episodes "
                    "share it. Create it in reset."
                )
            raise Fault(
                f"Seeding: two runs with the same seed differ from round {t} on {trial.name}. It "
                f"has an unseeded generator, reads the clock, or keeps global state. {_USE_RNG}"
            )
        if not _first_difference(played, watch(other, game, 1, trial.name, agent_seed=2)):
            theirs = _generators(other)
            for name, state in _generators(first).items():
                if state == theirs.get(name):
                    raise Fault(
                        f"Seeding: self.{name} is a generator with a fixed seed, so all runs draw "
                        f"the same numbers and error bars mislead. {_USE_RNG}"
                    )


def check_reset(agent: Agent, trials: list[Trial]) -> None:
    """After an episode and ``reset``, it plays as a new agent does."""
    chosen = few(trials)
    for trial, earlier in zip(chosen, chosen[1:] + chosen[:1], strict=True):
        game = trial.game()
        expected = watch(fresh(agent, game.problem), game, 1, trial.name)
        for where, past in (
            (trial.name, trial.game(ROUNDS, MEANS[::-1])),
            (earlier.name, earlier.game(2 * ROUNDS, MEANS[:4])),
        ):
            used = fresh(agent, game.problem)
            same_class = type(fresh(agent, past.problem)) is type(used)
            if compatibility.refusal(used, past) or not same_class:
                continue
            watch(used, past, 2, where)
            spare = fresh(used, game.problem)
            try:
                t = _first_difference(expected, watch(used, game, 1, trial.name))
                symptom = f"it plays unlike a new agent from round {t}" if t else ""
            except Fault as fault:
                symptom = f"it fails where a new agent does not. {str(fault).rstrip('.')}"
            if symptom:
                raise Fault(
                    f"State left over: after an episode and reset, {symptom}. "
                    f"{_survivors(fresh(agent, game.problem), spare, game)}Set in reset, not in "
                    "__init__, all that changes during an episode."
                )


def _first_difference(one: Ints, other: Ints) -> int:
    """The first round in which the arms differ, or 0."""
    shared = min(len(one), len(other))  # An answer ends an episode early.
    differ = np.append(one[:shared] != other[:shared], len(one) != len(other))
    return int(differ.argmax()) + 1 if differ.any() else 0


def _survivors(new: Agent, used: Agent, game: Game) -> str:
    """A sentence that names the attributes in which two agents differ after the same reset."""
    try:
        for each in (new, used):
            each.reset(game.problem, agent_rng(1))
    except Exception:
        return ""
    own = {name: value for name, value in vars(new).items() if not isinstance(value, probe.Verdict)}
    names = _changed(_snapshot(own, "self."), _snapshot(vars(used), "self."))
    return f"What reset does not restore: {names}. " if names else ""


def _snapshot(values: Mapping[str, Any], prefix: str = "") -> dict[str, bytes]:
    """The pickle of each value that has one, to compare later."""
    frozen = {}
    for name, value in values.items():
        try:
            frozen[prefix + name] = pickle.dumps(value)
        except Exception:
            continue
    return frozen


def _changed(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> str:
    return " and ".join(name for name in before if after.get(name) != before[name])


def _class_state(agent: Agent) -> dict[str, bytes]:
    state: dict[str, bytes] = {}
    for cls in type(agent).__mro__:
        data = {k: v for k, v in vars(cls).items() if not k.startswith("__") and not callable(v)}
        state |= _snapshot(data, f"{cls.__name__}.")
    return state


def _generators(agent: Agent) -> dict[str, bytes]:
    kinds = np.random.Generator | np.random.RandomState | random.Random
    return _snapshot({k: v for k, v in vars(agent).items() if isinstance(v, kinds)})


def _global_generators() -> dict[str, bytes]:
    getters: dict[str, Callable[[], Any]] = {
        "np.random": np.random.get_state,
        "random": random.getstate,
    }
    if torch := sys.modules.get("torch"):
        getters["torch"] = lambda: torch.get_rng_state().numpy()
    return _snapshot({name: get() for name, get in getters.items()})
