"""Why the loop stops, and that blocks change nothing."""

import dataclasses
import itertools

import gymnasium as gym
import numpy as np
import pytest

from fbg_agents import Agent, Needs, compare, jit
from fbg_agents.engine import loop, short_runs
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import Task
from fbg_agents.experiments.jobs import Job
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.stochastic import UCBN
from fbg_gym import InputError
from fbg_gym.losses import Bernoulli, Beta
from support import INFORMED, by_engine, by_hand


@jit
class Always(Agent):
    def __init__(self, arm, named=-1):
        self.arm = arm
        self.named = named
        self.t = 0

    def choose(self, context):
        self.t = context.t
        return self.arm

    def answer(self):
        return self.named if self.t == 5 else None


@jit
class Hooked(Agent):
    """Plays what its hooks have left: 1 once it has planned, and 2 from round 4 on."""

    needs, plans = Needs(graph="after"), True

    def reset(self, problem, rng):
        self.arm, self.calls = 0, []

    def plan(self, graph):
        self.arm, self.calls = 1, [*self.calls, "plan"]

    def needs_replan(self, context):
        return context.t >= 4 and self.arm < 2

    def replan(self, context):
        self.arm, self.calls = 2, [*self.calls, context.t]

    def choose(self, context):
        return self.arm


@pytest.mark.parametrize("arm", [2, -1])
def test_a_choice_that_is_no_arm_is_named(arm):
    with pytest.raises(InputError, match=f"Always's choice .* got {arm}"):
        compare("bandit", [Always(arm)], n_arms=2, seeds=1, workers=1)


def test_an_answer_ends_only_an_episode_that_takes_one():
    game = gym.make(INFORMED, n_arms=3, horizon=8).unwrapped.game

    def actions(named):
        agent = as_player(Always(1, named)).fresh(game, 0)
        return np.concatenate(list(loop.play(agent, game.run(0)))).tolist()

    assert actions(2) == [1] * 8
    game.problem = dataclasses.replace(game.problem, takes_answers=True)
    assert actions(2) == [1] * 5 + [3 + 2]
    with pytest.raises(InputError, match=r"answer .* got 3"):
        actions(3)


def test_hooks_run_at_their_moments_in_both_loops():
    env = gym.make(INFORMED, graph="star:3", horizon=6)
    assert by_engine(Hooked, env, 0)[0] == by_hand(Hooked, env, 0)[0] == [0, 1, 1, 2, 2, 2]
    game = env.unwrapped.game
    agent = as_player(Hooked).fresh(game, 0)
    assert loop.is_compiled(agent, game.run(0))
    list(loop.play(agent, game.run(0)))
    assert agent.calls == ["plan", 4]


@pytest.mark.parametrize("agent", ["ucb-n", "exp3-set"])
def test_slow_rounds_get_short_blocks_and_the_same_run(agent, monkeypatch):
    env = gym.make(INFORMED, graph="cliques:12,count=3", horizon=2000)
    whole, game = by_engine(agent, env, 0)[0], env.unwrapped.game
    clock = itertools.count(step=0.06)
    monkeypatch.setattr(loop.time, "perf_counter", lambda: next(clock))
    blocks = list(loop.play(as_player(agent).fresh(game, 0), game.run(0), [5, 1000]))
    assert np.concatenate(blocks).tolist() == whole
    assert len(blocks) > 4 and {5, 1000} <= set(np.cumsum([len(block) for block in blocks]))


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["star:6", "erdos-renyi:6,p=0.3"])
def test_a_long_run_in_the_engine_equals_one_played_from_python(graph):
    class InPython(UCBN):
        def choose(self, context):
            return super().choose(context)

    horizon = 2**16 + 300  # Past the end of the engine's longest block.
    options = {"graph": graph, "horizon": horizon, "seeds": 1, "workers": 1}
    results = compare("FeedbackGraph-Hidden-v0", [UCBN, InPython], **options)
    assert np.array_equal(results.regret[0], results.regret[1])


def _drawn_means(rng):
    return {"losses": Bernoulli(rng.random(4))}


def _drawn_kinds(rng):
    """Episodes with other kernels, or other graphs, than the one before."""
    graphs = "erdos-renyi:4,p=0.3", "erdos-renyi:4,p=0.8", "random-cliques:4", "star:4", "cycle:4"
    process = Bernoulli if rng.random() < 0.5 else Beta
    return {"losses": process(rng.random(4)), "graph": graphs[rng.integers(5)]}


@pytest.mark.parametrize(
    ("options", "is_short"),
    [
        ({}, True),
        ({"n_arms": 30}, True),
        ({"graph": "star:10"}, True),
        ({"graph": "random-star"}, True),
        ({"instance": _drawn_means}, True),
        ({"instance": _drawn_kinds}, True),
        ({"losses": np.linspace(0, 1, 200).reshape(50, 4)}, True),
        ({"losses": "piecewise"}, True),
        ({"losses": lambda t, rng: rng.random(10)}, False),
    ],
)
@pytest.mark.parametrize("metrics", [(), ("actions", "loss")])
def test_short_runs_are_those_played_in_the_usual_way(options, is_short, metrics, monkeypatch):
    task = Task.create("hidden", {"horizon": 50, **options}, checkpoints=7)
    player = as_player("ucb-n")
    task = with_metrics(task, metrics, [player])
    singly = [player.play(task, [seed], lambda rounds: None)[0] for seed in range(40)]
    short = short_runs.ShortRuns(task).play(player.fresh(task.game, 0), 0)
    assert (short is not None) == is_short
    monkeypatch.setattr(short_runs, "suits", lambda *given: True)  # It reads the clock.
    ticks = []
    together = player.play(task, range(40), ticks.append)
    np.testing.assert_equal(list(map(tuple, together)), list(map(tuple, singly)))
    assert sum(ticks) == 40 * 50


class Unlucky(UCBN):
    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.arm = -1 if rng.random() < 0.2 else 0

    def choose(self, context):
        return self.arm or super().choose(context)


@pytest.mark.slow
def test_a_fault_in_a_short_run_costs_a_sweep_only_that_seed(monkeypatch):
    task = Task.create("hidden", {"horizon": 50})
    plain = Job("it", as_player(Unlucky), task, range(40), tolerant=True).run()
    monkeypatch.setattr(short_runs, "suits", lambda *given: True)
    short = Job("it", as_player(jit(Unlucky)), task, range(40), tolerant=True).run()
    doomed = [[seed] for seed in range(40) if as_player(Unlucky).fresh(task.game, seed).arm]
    assert 3 < len(doomed) < 20
    assert [mishap.seeds for mishap in short.mishaps] == doomed
    assert len(short.runs) == 40 - len(doomed)
    np.testing.assert_equal(
        {seed: run.regret for seed, run in short.runs.items()},
        {seed: run.regret for seed, run in plain.runs.items()},
    )


class Blind:
    def pick(self, context):
        return 1


class Sighted:
    def pick(self, context):
        return 1 if context.graph is None else 2


class Either(Agent):
    """Whether it reads the graph, and so its program, depends on the seed."""

    def reset(self, problem, rng):
        self.helper = Blind() if rng.random() < 0.5 else Sighted()

    def choose(self, context):
        return self.helper.pick(context)


@pytest.mark.slow
def test_a_short_run_is_shown_what_its_own_program_reads(monkeypatch):
    monkeypatch.setattr(short_runs, "suits", lambda *given: True)
    agents = {"plain": Either, "fast": jit(Either)}
    results = compare(INFORMED, agents, horizon=20, seeds=30, workers=1, metrics="actions")
    plain = results.metric("actions", "plain")
    assert set(plain[:, 0]) == {1, 2}
    assert np.array_equal(results.metric("actions", "fast"), plain)
