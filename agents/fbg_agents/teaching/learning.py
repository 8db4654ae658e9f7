"""Whether an agent's regret per round dies away on an easy problem with an unlucky start."""

import functools
from typing import NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.engine import compatibility, loop
from fbg_agents.engine.task import Task
from fbg_agents.teaching import watchdog
from fbg_agents.teaching.checked_episode import Fault, fresh, probed, watch
from fbg_agents.teaching.trials import Trial, few
from fbg_gym.arrays import Ints
from fbg_gym.game import Game
from fbg_gym.records import Context, Problem

HORIZONS = (1_000, 5_000, 25_000)
"""The horizons that are tried in turn, until the agent passes."""
_GOOD = 0.2
_BAD = 0.65
_N_ARMS = 5
_UNLUCKY = 2 * _N_ARMS
"""For this many rounds the good arm loses 1 and the others 0. That traps greedy play."""
_NEGLIGIBLE = 0.03
"""An agent passes if its regret is below this share of random play's."""
_MODEST = 0.3
_FALL = 0.7
"""It also passes below the modest share, if that has fallen by this factor since the last horizon.
With five times the rounds, regret like T^(2/3) gives the factor 0.58, and linear regret gives 1."""
_BLOCK = 50


class _Outcome(NamedTuple):
    """The second half of a run."""

    share: float
    """Its regret, over that of random play."""
    favourite: str


def check_learning(agent: Agent, trials: list[Trial], seed: int) -> None:
    """Raise a :class:`Fault` if the agent's regret is linear."""
    fair = [trial for trial in trials if not agent.assumes.unmet(trial.game().facts)]
    covered = [trial for trial in fair if not compatibility.void_guarantee(agent, trial.game())]
    for trial in few(covered or fair or trials):
        if trial.game().facts.takes_answers:
            _check_answers(agent, trial, seed)
            continue
        shares: list[float] = []
        for horizon in HORIZONS:
            if trial.graph is None:
                outcomes = [_setting_run(agent, trial, horizon, seed + i) for i in range(3)]
            else:  # The agent's seed stays the same as the good arm moves, so luck cannot pass.
                outcomes = [_unlucky_run(agent, trial, horizon, seed, best) for best in (4, 0, 2)]
            shares.append(float(np.mean([outcome.share for outcome in outcomes])))
            if _learns(shares, trial):
                break
        else:
            figures = ", ".join(map("{:.0%} for T = {:,}".format, shares, HORIZONS))
            raise Fault(
                f"No learning: its regret stays linear on {trial.name}. In the second half of T "
                f"rounds, as a share of random play's, it is {figures}. In its worst run, "
                f"{max(outcomes).favourite}. {_cause(agent, trial, seed, outcomes)}"
            )


def _check_answers(agent: Agent, trial: Trial, seed: int) -> None:
    """Where the task is to name the best arm, it must do so in most runs. A guess rarely does."""
    horizon, missed = HORIZONS[-1], 0
    for best in range(_N_ARMS):
        game = trial.game(horizon, tuple(_GOOD if i == best else _BAD for i in range(_N_ARMS)))
        missed += int(
            _arms(agent, game.problem, game, seed + best, trial.name)[-1] != _N_ARMS + best
        )
    if missed > 1:
        raise Fault(
            f"No learning: in {missed} of {_N_ARMS} easy runs on {trial.name}, it names a wrong "
            f"arm or none within {horizon:,} rounds. answer() should return the arm of least mean "
            "loss once that is clear, and None until then."
        )


def _learns(shares: list[float], trial: Trial) -> bool:
    if trial.graph is None:  # Its gaps may be too small for the regret to level off so soon.
        return shares[-1] < 0.5
    falls = len(shares) > 1 and shares[-1] < min(_MODEST, _FALL * shares[-2])
    return falls or shares[-1] < _NEGLIGIBLE


def _unlucky_run(agent: Agent, trial: Trial, horizon: int, seed: int, best: int) -> _Outcome:
    """A run in which the arm ``best`` starts badly."""
    means = tuple(_GOOD if arm == best else _BAD for arm in range(_N_ARMS))
    # It is promised i.i.d. losses, and they are: any start has some chance.
    problem = trial.game(horizon, means).problem
    game = _unlucky_game(trial, horizon, means, seed)
    late = _arms(agent, problem, game, seed, trial.name)[horizon // 2 :]
    share = float(np.mean(late != best)) * _N_ARMS / (_N_ARMS - 1)
    return _Outcome(share, f"the mean losses are {list(means)} and {_favourite(late)}")


@functools.lru_cache(maxsize=32)
def _unlucky_game(trial: Trial, horizon: int, means: tuple[float, ...], seed: int) -> Game:
    table = np.random.default_rng(seed).random((horizon, _N_ARMS)) < means
    table[:_UNLUCKY] = np.equal(means, min(means))
    options = {"graph": trial.graph, "reveal": trial.reveal, "losses": table.astype(float)}
    return Task.create(trial.env, options).game


def _setting_run(agent: Agent, trial: Trial, horizon: int, seed: int) -> _Outcome:
    """A run on the env of a further setting, which may bring its own losses."""
    game = trial.game(horizon, tuple(_GOOD if arm == 2 else _BAD for arm in range(_N_ARMS)))
    played = [_arms(each, game.problem, game, seed, trial.name) for each in (agent, _Random())]
    curves = [game.run(seed).ledger.add(arms) for arms in played]
    own, random = (curve[-1] - curve[horizon // 2] for curve in curves)
    return _Outcome(own / max(random, 1e-9), _favourite(played[0][horizon // 2 :]))


def _arms(agent: Agent, problem: Problem, game: Game, seed: int, where: str) -> Ints:
    """The arms that it plays in ``game``, when told of ``problem``."""
    blocks = []
    step = f"A stretch of {_BLOCK} rounds on {where}"
    try:
        watchdog.begin(step)
        player = probed(agent, game, problem)
        player.reset(problem, agent_rng(seed))
        for block in loop.play(player, game.run(seed), range(_BLOCK, game.horizon, _BLOCK)):
            blocks.append(block.copy())
            watchdog.begin(step)
    except Exception:  # Played again and watched, the failure gets its round and its hint.
        return watch(fresh(agent, problem), game, seed, where, problem=problem)
    return np.concatenate(blocks)


def _favourite(arms: Ints) -> str:
    shares = np.bincount(arms) / len(arms)
    return f"it plays arm {shares.argmax()} most, {shares.max():.0%} of the time"


def _cause(agent: Agent, trial: Trial, seed: int, outcomes: list[_Outcome]) -> str:
    def seeks(worst: int) -> bool:
        game = trial.game(HORIZONS[0], tuple(0.95 if i == worst else 0.2 for i in range(_N_ARMS)))
        return bool(np.mean(_arms(agent, game.problem, game, seed, trial.name) == worst) > 0.5)

    if type(agent).update is Agent.update:
        return "It has no update method. For a baseline, pass learning=False."
    if seeks(1) and seeks(3):
        return "It seeks out the highest loss: these are losses, not rewards, so lower is better."
    if max(outcomes).share < _MODEST:
        return (
            "It finds the best arm, but explores at a rate that never falls. Let that rate shrink "
            "with t or T. If a constant one is meant, pass learning=False."
        )
    usual = "Check that update credits feedback.losses[j] to the arm feedback.arms[j]"
    if max(outcomes).share > 1.2:
        return (
            "It never returns to an arm that began badly. An index needs a bonus for arms that "
            f"were seldom observed, subtracted from their mean loss. {usual}."
        )
    return (
        f"{usual}, that a sum of losses is divided by a count or by the chance of seeing them, and "
        "that the learning rate is not tiny."
    )


class _Random(Agent):
    def choose(self, context: Context) -> int:
        arms = range(self.problem.n_arms) if context.awake is None else context.awake
        return int(arms[int(self.rng.random() * len(arms))])
