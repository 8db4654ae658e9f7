"""``check_agent``: what Gymnasium's ``check_env`` is to an env."""

import copy
import pickle
import random
import sys
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.engine import fit
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.entries import as_player, label_of
from fbg_agents.teaching.trials import Fault, Played, Trial, trials_for, watch
from fbg_gym.errors import InputError, check_flag
from fbg_gym.game import Game
from fbg_gym.records import Context

_SHORT, _MEANS = 200, (0.6, 0.3, 0.7, 0.45, 0.5, 0.55)
"""The rounds and the mean losses of every check but that of learning."""
_HORIZONS = (1_000, 5_000, 25_000)
"""A slow learner gets the next one."""
_GOOD, _BAD, _N_ARMS = 0.05, 0.8, 5
_USE_RNG = "Draw only from the rng that reset is given."


def check_agent(agent: Any, *, learning: bool = True, quiet: bool = False) -> None:
    """Test an agent on small problems that meet its ``needs``, and say what is wrong with it.

    - Valid actions: it returns an arm and never crashes, on each graph and in each mode.
    - Seeding: a seed decides its actions, and it leaves the global random generators alone.
    - Reset: after an episode and ``reset``, it plays as a new agent does.
    - Learning: one of 5 arms has mean loss 0.05 and the others 0.8. Wherever that arm is, the
      regret in the last quarter of the rounds must be under half that of random play, with
      1,000, 5,000 or 25,000 rounds. That shows that it learns, not that it meets a bound.

    Args:
        agent: A subclass of :class:`Agent`, an instance of one (it is copied), or a name.
        learning: False leaves out the last check, for a baseline that is not meant to learn.
        quiet: Print nothing when all is well.

    Raises:
        AssertionError: The agent fails. The message lists the faults, and their usual cures.

    Example:
        >>> check_agent("ucb-n")
        ucb-n passed: valid actions, seeding, reset, learning.
    """
    player, label = as_player(agent), label_of(agent)
    if not isinstance(player, AgentPlayer):
        raise InputError(f"check_agent tests subclasses of fbg_agents.Agent, and {label} is none.")
    checks = {"valid actions": _check_actions, "seeding": _check_seeding, "reset": _check_reset}
    if check_flag("learning", learning):
        checks["learning"] = _check_learning
    trials = trials_for(player.agent, _SHORT, _MEANS)
    shared = _class_state(player.agent)
    faults: dict[str, Fault] = {}
    for name, check in checks.items():
        if "valid actions" in faults or (name == "reset" and faults):
            continue  # It would only find the same fault again.
        try:
            check(player.agent, trials)
        except Fault as fault:
            faults[name] = fault
    if faults:
        texts = [str(fault) for fault in faults.values()]
        if "seeding" in faults and (names := _changed(shared, _class_state(player.agent))):
            texts[0] = (
                f"State left over: {names} belongs to the class, so all copies and episodes share "
                "it. Create it in reset."
            )
        items = [textwrap.fill(f"- {text}", 96, subsequent_indent="  ") for text in texts]
        cause = next(iter(faults.values())).__cause__
        raise AssertionError("\n".join([f"{label} failed check_agent:", *items])) from cause
    if not check_flag("quiet", quiet):
        print(f"{label} passed: {', '.join(checks)}.")


def _check_actions(agent: Agent, trials: list[Trial]) -> None:
    for trial in trials:
        for means in (_MEANS, _MEANS[:3]) if trial is trials[0] else (_MEANS,):
            game = trial.game(_SHORT, means)
            if fit.refusal(agent, game) is None:
                watch(_fresh(agent, game), game, 0, trial.name)


def _check_seeding(agent: Agent, trials: list[Trial]) -> None:
    for trial in _few(trials):
        game, before = trial.game(_SHORT, _MEANS), _global_generators()
        first, other = _fresh(agent, game), _fresh(agent, game)
        played = watch(first, game, 1, trial.name)
        if used := _changed(before, _global_generators()):
            raise Fault(
                f"Seeding: it uses the global generator of {used}, so a seed does not decide its "
                f"run. {_USE_RNG}"
            )
        if t := _first_difference(played, watch(_fresh(agent, game), game, 1, trial.name)):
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


def _check_reset(agent: Agent, trials: list[Trial]) -> None:
    few = _few(trials)
    for trial, earlier in zip(few, few[1:] + few[:1], strict=True):
        game = trial.game(_SHORT, _MEANS)
        expected = watch(_fresh(agent, game), game, 1, trial.name)
        for where, past in (
            (trial.name, trial.game(_SHORT, _MEANS[::-1])),
            (earlier.name, earlier.game(2 * _SHORT, _MEANS[:4])),
        ):
            used = _fresh(agent, game)
            if fit.refusal(used, past) or type(_fresh(agent, past)) is not type(used):
                continue
            watch(used, past, 2, where)
            spare = _fresh(used, game)
            try:
                t = _first_difference(expected, watch(used, game, 1, trial.name))
                symptom = f"it plays unlike a new agent from round {t}" if t else ""
            except Fault as fault:
                symptom = f"it fails where a new agent does not. {str(fault).rstrip('.')}"
            if symptom:
                raise Fault(
                    f"State left over: after an episode and reset, {symptom}. "
                    f"{_survivors(_fresh(agent, game), spare, game)}Set in reset, not in "
                    "__init__, all that changes during an episode."
                )


def _check_learning(agent: Agent, trials: list[Trial]) -> None:
    fair = [each for each in trials if not agent.assumes.unmet(each.game(_SHORT, _MEANS).facts)]
    for trial in _few(fair or trials):
        for horizon in _HORIZONS:
            # The agent's seed stays the same as the good arm moves, so luck cannot pass this.
            outcomes = (_late_play(agent, trial, horizon, best) for best in (_N_ARMS - 1, 0, 2))
            failure = next((text for ratio, text in outcomes if ratio >= 0.5), None)
            if failure is None:
                break
        else:
            raise Fault(f"No learning: {failure} {_why_no_learning(agent, trial)}")


def _late_play(agent: Agent, trial: Trial, horizon: int, best: int) -> tuple[float, str]:
    """Its regret in the last quarter as a share of random play's, and that in words."""
    game = trial.game(horizon, tuple(_GOOD if arm == best else _BAD for arm in range(_N_ARMS)))
    late, means = 3 * horizon // 4, game.run(horizon).losses.means
    played = watch(_fresh(agent, game), game, horizon, trial.name)
    baseline = watch(_Random(), game, horizon, trial.name).regret
    ratio = (played.regret[-1] - played.regret[late]) / max(baseline[-1] - baseline[late], 1e-9)
    shares = np.bincount(played.arms[late:]) / (horizon - late)
    facts = "" if means is None else f", with the mean losses {means.round(2).tolist()}"
    return ratio, (
        f"on {trial.name}{facts}, its regret in the last quarter of {horizon:,} rounds is "
        f"{ratio:.0%} of random play's, and must be under 50%. It plays arm {shares.argmax()} "
        f"most, {shares.max():.0%} of the time."
    )


def _why_no_learning(agent: Agent, trial: Trial) -> str:
    def seeks(worst: int) -> bool:
        means = tuple(1 - (_GOOD if arm == worst else _BAD) for arm in range(_N_ARMS))
        game = trial.game(_HORIZONS[0], means)
        return bool(np.mean(watch(_fresh(agent, game), game, 0, trial.name).arms == worst) > 0.5)

    if type(agent).update is Agent.update:
        return "It has no update method. For a baseline, pass learning=False."
    if seeks(1) and seeks(3):
        return "It seeks out the highest loss: these are losses, not rewards, so lower is better."
    return (
        "Check that update credits feedback.losses[j] to the arm feedback.arms[j], that choose "
        "prefers low losses and tries every arm, and that the learning rate is not tiny."
    )


class _Random(Agent):
    def choose(self, context: Context) -> int:
        arms = range(self.problem.n_arms) if context.awake is None else context.awake
        return int(arms[int(self.rng.random() * len(arms))])


def _few(trials: list[Trial]) -> list[Trial]:
    """The first trial of two graphs, and of each other setting, whose later ids can be traps."""
    by_graph: dict[str, Trial] = {}
    by_setting: dict[str, Trial] = {}
    for trial in trials:
        if trial.graph is None:
            by_setting.setdefault(trial.game(_SHORT, _MEANS).facts.setting, trial)
        else:
            by_graph.setdefault(trial.graph, trial)
    return [*list(by_graph.values())[:2], *by_setting.values()]


def _fresh(agent: Agent, game: Game) -> Agent:
    try:
        twin = copy.deepcopy(agent)
    except Exception as error:
        raise Fault(
            f"It cannot be copied ({error}), and every run plays a copy. Keep files, locks and "
            "the like out of its attributes."
        ) from error
    return twin.suited_to(game.problem)


def _first_difference(one: Played, other: Played) -> int:
    """The first round in which the arms differ, or 0."""
    differ = one.arms != other.arms
    return int(differ.argmax()) + 1 if differ.any() else 0


def _survivors(new: Agent, used: Agent, game: Game) -> str:
    """A sentence that names the attributes in which two agents differ after the same reset."""
    try:
        for each in (new, used):
            each.reset(game.problem, agent_rng(1))
    except Exception:
        return ""
    names = _changed(_snapshot(vars(new), "self."), _snapshot(vars(used), "self."))
    return f"What reset does not restore: {names}. " if names else ""


def _snapshot(values: Mapping[str, Any], prefix: str = "") -> dict[str, bytes]:
    """The values in a form that can be compared later, but for those that have none."""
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
