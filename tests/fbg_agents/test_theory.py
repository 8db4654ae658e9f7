"""Guarantees and lower bounds as curves."""

import math

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents import theory
from fbg_agents.cli import main
from fbg_agents.extensions import MiniBatch
from fbg_agents.stochastic import TSN, UCBN
from fbg_gym.envs.registry import problem_ids
from fbg_gym.losses import Bernoulli
from support import HIDDEN, INFORMED

T = 2000
MEANS = [0.2, 0.5, 0.5, 0.7]


def cliques():
    return gym.make(INFORMED, graph="cliques:4", losses=Bernoulli(MEANS), horizon=T)


def at_horizon(bound):
    return bound.curve(np.array([T]))[0]


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("exp3", math.sqrt(2 * 4 * T * math.log(4))),
        ("exp3-set", math.sqrt(2 * 2 * T * math.log(4))),
        ("exp3-set:anytime=true", 2 * math.sqrt((4 + 2 * T) * math.log(4))),
        ("ucb1", 8 * math.log(T) * (2 / 0.3 + 1 / 0.5) + (1 + math.pi**2 / 3) * 1.1),
        ("ucb-n", 8 * math.log(T) * (2 / 0.3 + 1 / 0.5) + (1 + math.pi**2 / 3) * 1.1),
    ],
)
def test_bounds_by_hand(agent, expected):
    assert at_horizon(theory.guarantee(agent, cliques())) == pytest.approx(expected)


def test_ucb_n_pays_once_for_a_clique_of_equal_gaps():
    env = gym.make(INFORMED, graph="complete", losses=Bernoulli([0.2, 0.5, 0.5]), horizon=T)
    expected = 8 * math.log(T) / 0.3 + (1 + math.pi**2 / 3) * 0.6
    assert at_horizon(theory.guarantee("ucb-n", env)) == pytest.approx(expected)


def test_a_bound_is_averaged_over_the_instances_of_the_seeds():
    each = [at_horizon(theory.guarantee("ucb1", HIDDEN, seeds=[seed])) for seed in (0, 1)]
    assert each[0] != each[1]
    assert at_horizon(theory.guarantee("ucb1", HIDDEN, seeds=2)) == pytest.approx(np.mean(each))


def test_the_assumption_that_fails_is_named():
    assert "i.i.d." in theory.guarantee("ucb-n", gym.make(HIDDEN, losses="piecewise"))
    assert "graph after" in theory.guarantee("exp3-set", HIDDEN)
    assert "scale" in theory.guarantee("alpha-elimination:scale=0.1", HIDDEN)


@pytest.mark.parametrize("env_id", problem_ids())
def test_every_agent_reports_a_curve_or_a_reason_on_every_id(env_id):
    for name, bound in theory.bounds(gym.make(env_id, horizon=200), fbg_agents.names()).items():
        if not isinstance(bound, str):
            values = bound.curve(np.array([1.0, 100.0, 200.0]))
            assert values.shape == (3,), name
            assert np.isfinite(values).all(), name


def test_lower_bounds_say_what_kind_they_are():
    found = theory.lower_bounds(cliques())
    assert (found["minimax"].kind, found["LP lower bound"].kind) == ("rate only", "asymptotic")
    assert at_horizon(found["minimax"]) == pytest.approx(math.sqrt(2 * T))
    kl = 0.5 * math.log(0.5 / 0.2) + 0.5 * math.log(0.5 / 0.8)  # Arm 2 serves its whole clique.
    assert at_horizon(found["LP lower bound"]) == pytest.approx(0.3 / kl * math.log(T))
    weak = theory.lower_bounds("RevealingAction")
    assert at_horizon(weak["minimax"]) == pytest.approx(T ** (2 / 3))
    assert theory.lower_bounds(HIDDEN) == {}


def test_the_command_overlays_bounds(tmp_path, capsys):
    plot = tmp_path / "bounds.svg"
    options = ["--agents", "ucb-n,greedy-n", "--seeds", "2", "--no-files", "--plot", str(plot)]
    assert main(["compare", "star", "--bounds", *options]) == 0
    assert "No bound is drawn for greedy-n" in capsys.readouterr().err
    assert all(kind in plot.read_text() for kind in ("finite-time", "rate only", "asymptotic"))


class Restless(UCBN):
    def choose(self, context):
        return context.t % 4 if context.t % 5 == 0 else super().choose(context)


class Forgetful(TSN):
    def observe(self, i, loss):
        """A helper of the rule, and none of reset, choose and update."""


class Cautious(UCBN):
    def __init__(self):
        super().__init__(c=3)

    def metrics(self):
        return {"seen": self.bounds.counts}


class Proved(Restless):
    def guarantee(self, instance):
        return theory.Bound("t", "finite-time", lambda t: t)


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        (Restless, "overrides choose of UCBN"),
        (fbg_agents.jit(Restless), "overrides choose of UCBN"),
        (Forgetful, "overrides observe of TSN"),
        (MiniBatch(Restless, tau=1), "overrides choose of UCBN"),
    ],
)
def test_a_subclass_that_changes_the_rule_claims_no_bound(agent, words):
    assert words in theory.guarantee(agent, cliques())


def test_a_subclass_keeps_the_bound_of_an_unchanged_rule_and_may_state_its_own():
    expected = at_horizon(theory.guarantee("ucb-n:c=3", cliques()))
    assert at_horizon(theory.guarantee(Cautious, cliques())) == expected
    assert at_horizon(theory.guarantee(Proved, cliques())) == T


def test_a_bound_survives_a_setting_that_only_adds_observations():
    env = gym.make("FeedbackGraph-Noisy-v0", horizon=T)
    k = env.action_space.n
    bound = theory.guarantee("exp3", env)
    assert at_horizon(bound) == pytest.approx(math.sqrt(2 * k * T * math.log(k)))
    notes = fbg_agents.compare(env, ["exp3"], seeds=1, horizon=20).notes
    assert "exp3: it ignores the noisy observations." in notes


def test_no_bound_for_unit_losses_is_claimed_on_unbounded_ones():
    env = gym.make(INFORMED, graph="cliques:4", losses="normal:sigma=5")
    assert "it assumes losses in [0, 1]" in theory.guarantee("ucb-n", env)
