"""The constant c, the prior, extreme options, and subclasses that change nothing."""

import inspect
import math

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents import extensions, stochastic, theory
from fbg_gym.errors import InputError
from fbg_gym.losses import Bernoulli
from playing import CHAIN, FORK, plays, taught
from support import INFORMED, by_engine

PUBLISHED_C = {
    **dict.fromkeys(["ucb1", "ucb-n", "ucb-maxn"], 2),
    **dict.fromkeys(["auer-n", "ucb-slg"], 5),
    **dict.fromkeys(["layered-ucb-n", "ucb-lp", "bias-gated-ucb"], 0.5),
    **dict.fromkeys(["independent-set-elimination", "phased-lp-elimination"], 0.5),
}
THOMPSON = ["ts", "ts-n", "ts-maxn", "ts-u", "ids-n", "idsn-lp"]
SETTINGS = ["lp-tracking", "auer-n", "ucb-slg", "bias-gated-ucb"]
CLASSES = stochastic.NAMES | {name: extensions.NAMES[name] for name in SETTINGS}


def problem(horizon=2000):
    return gym.make(INFORMED, graph="cycle:5", losses="bernoulli:gap=0.3", horizon=horizon)


def notes(name, env):
    return " ".join(fbg_agents.compare(env, [name], seeds=1, workers=1).notes)


@pytest.mark.parametrize(("name", "c"), PUBLISHED_C.items())
def test_c_defaults_to_the_published_value_and_a_smaller_one_explores_less(name, c):
    env = problem()
    assert by_engine(f"{name}:c={c}", env, 0) == by_engine(name, env, 0)
    assert by_engine(f"{name}:c={c / 5}", env, 0)[1] < by_engine(name, env, 0)[1]
    assert "void" not in notes(name, env)
    assert f"but c is {c / 5:g}" in notes(f"{name}:c={c / 5}", env)


@pytest.mark.parametrize("name", PUBLISHED_C)
def test_a_larger_c_raises_the_bound(name):
    narrow, wide = (theory.guarantee(f"{name}:c={c}", problem(10**6)) for c in (5, 10))
    assert 1.3 < (wide.curve(np.array([1e6])) / narrow.curve(np.array([1e6])))[0] <= 2 + 1e-9


def test_c_by_hand():
    # Arm 0 leaves once two radii sum to less than its gap of 1, or at the end of phase 1.
    wanted = math.floor(4 * 0.1 * math.log(4e6)) + 1
    assert plays("independent-set-elimination:c=0.1", "bandit:2", [1, 0], 1000)[0] == wanted
    assert plays("ucb-lp:c=0.1", "bandit:2", [1, 0], 1000)[0] == math.ceil(0.4 * math.log(1000))
    two_phases = math.ceil(64 * 0.1 * math.log(4e6))  # A gap of 1 is not above 2e = 1.
    assert plays("phased-lp-elimination:c=0.1", "bandit:2", [1, 0], 1000)[0] == two_phases
    agent = taught("kl-ucb:scale=0.5", FORK, [(0, [1, 1, 1])])
    assert agent.indices(16).tolist() == [pytest.approx(1 / 4), -math.inf, -math.inf]


@pytest.mark.parametrize("name", THOMPSON)
def test_the_prior_is_where_the_posterior_starts(name):
    agent = taught(f"{name}:a=2,b=5", CHAIN, [(2, [0, 0, 1])])
    assert (agent.alpha.tolist(), agent.beta.tolist()) == ([2, 2, 3], [5, 5, 5])
    assert ("uniform prior" in notes(f"{name}:a=2", problem(5))) == (name != "ts-maxn")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("kl-ucb", "c of at least 3"),
        ("kl-ucb:c=3,scale=0.5", "scale is 0.5"),
        ("ts-u:eps=0.5", "eps is 0.5"),
        ("epsilon-greedy-lp:d=0.4", "least positive gap, 0.3"),
        ("epsilon-greedy-lp:c=1", "a larger c"),
        ("alpha-elimination:scale=0.5", "scale is 0.5"),
        ("loopless-elimination:scale=0.5", "scale is 0.5"),
    ],
)
def test_results_say_when_an_option_voids_the_guarantee(name, reason):
    assert reason in notes(name, problem(50))


@pytest.mark.parametrize("name", ["ucb-lp", "phased-lp-elimination", "loopless-elimination"])
def test_results_say_when_it_never_left_its_first_phase(name):
    assert "never left" in notes(name, problem(3))
    assert "never left" not in notes(name, problem(5000))


@pytest.mark.parametrize("name", CLASSES)
def test_an_extreme_option_is_refused_by_name_or_plays(name):
    losses = Bernoulli([0.5, 0.5, 0.9])
    env = gym.make(INFORMED, graph="cycle:3", losses=losses, horizon=40)
    if name == "lp-tracking":
        env = gym.make("FeedbackGraph-Gaussian-v0", horizon=40)
    for option in inspect.signature(CLASSES[name]).parameters:
        for value in (0, 5e-324, 1e-12, 1e-6, 1e12, 1e308, 10**30, math.inf, math.nan, -1):
            try:
                agent = CLASSES[name](**{option: value})
            except InputError as error:
                assert f"{option} must be" in str(error)
                continue
            assert 0 <= value <= 1e12
            assert len(by_engine(agent, env, 0)[0]) == 40
            if not isinstance(bound := theory.guarantee(agent, env), str):
                assert np.isfinite(bound.curve(np.array([1.0, 40.0]))).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        *[(name, "Routing") for name in ("ucb-n", "ucb-lp", "epsilon-greedy-lp")],
        ("alpha-elimination", "Hidden"),
        ("ucb-slg", "Sleeping"),
        ("lp-tracking", "Gaussian"),
    ],
)
def test_a_subclass_that_only_calls_its_parent_plays_alike_in_python(name, env_id):
    class Mine(CLASSES[name]):
        def needs_replan(self, context):
            return super().needs_replan(context)

    class Chooser(CLASSES[name]):
        def choose(self, context):
            return super().choose(context)

    env = gym.make(f"FeedbackGraph-{env_id}-v0", horizon=300)
    assert by_engine(Mine(), env, 0) == by_engine(name, env, 0)
    if name != "ucb-n":  # Over base arms, UCB-N has a class of its own.
        assert by_engine(Chooser(), env, 0) == by_engine(name, env, 0)
