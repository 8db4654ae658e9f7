"""The two algorithms for probabilistic graphs, against their definitions and known figures."""

from math import log, sqrt

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import rel_entr

import fbg_agents
from driving import PATH, finished, game, regrets, same, softmin
from fbg_agents import theory
from fbg_agents.core.agent import agent_rng
from fbg_agents.core.registry import build
from fbg_agents.engine import loop
from fbg_agents.extensions.edge_chances import cheapest_plays
from fbg_agents.extensions.probabilistic_tracking import set_needs
from fbg_gym import InputError
from fbg_gym.graphs import ProbabilisticGraph
from fbg_gym.losses import Bernoulli
from fbg_gym.records import Context, Feedback, Problem
from support import by_engine, by_hand

EXP3, TRACKING = "exp3-probabilistic", "probabilistic-tracking"
EVEN, SKEW = (np.where(np.eye(10, dtype=bool), 1, side) for side in (0.25, 0.05))
SKEW[:9, 9] = 0.9
HUB = np.vstack([np.full(10, 0.5), 0.02 * np.eye(10)[1:]])
MEANS = np.array([0.5] * 9 + [0.3])
HUB_MEANS = np.array([0.7, *MEANS[1:]])
SMALL = np.array([[1, 0.5, 0], [0, 0.5, 0.25], [0.5, 0, 0.5]])


def started(name, G, known=True, horizon=1000, **options):
    problem = game("probabilistic", graph=G, known=known, horizon=horizon, **options)
    agent = build(name)
    agent.reset(problem.problem, agent_rng(0))
    return agent, problem.run(0)


def test_a_round_by_hand():
    agent, _ = started(f"{EXP3}:explore=false", SMALL)
    agent.update(Feedback(1, 1, [1, 2], [0.5, 1.0]))  # P = (1/2, 1/3, 1/4), so Q = 3.
    same(agent.probabilities, softmin(sqrt(log(3) / 6) * np.array([0, 1.5, 4])))


def test_a_round_with_exploration_by_hand():
    agent, _ = started(EXP3, [[0.5, 0.5, 0.5], [0, 0, 0], [0, 0, 0]])  # x = (2, 0, 0).
    gamma = (log(3) / 1000) ** (1 / 3)
    u = np.array([1, 0, 0])
    p = (1 - gamma) / 3 + gamma * u
    same(agent.probabilities, p)
    agent.update(Feedback(1, 0, [2], [1.0]))
    eta = sqrt(gamma * log(3) / 1000)
    same(agent.probabilities, (1 - gamma) * softmin([0, 0, eta / (p[0] / 2)]) + gamma * u)


def test_an_unknown_matrix_is_estimated_from_earlier_rounds():
    agent, episode = started(EXP3, SMALL, known=False, losses="beta")
    L = np.zeros(3)
    hits = np.zeros((3, 3))
    plays = np.zeros((3, 1))
    sum_Q = 0
    for t in range(1, 200):
        p = softmin(sqrt(log(3) / (3 + sum_Q)) * L)
        same(agent.probabilities, p)
        feedback, _ = episode.play(arm := agent.choose(Context(t)))
        agent.update(feedback)
        P = p @ ((1 + hits) / (1 + plays))
        L[feedback.arms] += feedback.losses / P[feedback.arms]
        sum_Q += (p / P).sum()
        hits[arm, feedback.arms] += 1
        plays[arm] += 1


@pytest.mark.parametrize(
    ("G", "known", "twin"),
    [(PATH, True, "exp3-set:anytime=true"), (np.ones((3, 3)), False, "exp3-set:anytime=true")],
)
def test_sure_edges_give_exp3_set(G, known, twin):
    env = gym.make("FeedbackGraph-Uninformed-v0", graph=ProbabilisticGraph(G, known))
    assert by_engine(EXP3, env, 0) == by_engine(twin, env, 0)


def test_one_probability_gives_the_estimate_of_exp3_r():
    agents = [started(name, EVEN)[0] for name in (EXP3, "exp3-res:r=0.25")]
    for agent in agents:
        agent.p[:] = np.arange(1, 11) / 55
        agent.update(Feedback(1, 3, [0, 3, 8], [1.0, 0.5, 0.25]))
    same(agents[0].L, agents[1].L)
    assert agents[0].sum_Q < 10 / (1 + 9 * 0.25)


def test_the_estimates_have_no_bias_without_sure_loops():
    means = [0.2, 0.5, 0.8]
    problem = game("probabilistic", graph=SMALL, losses=Bernoulli(means), horizon=100_000)
    agent = finished(f"{EXP3}:explore=false,eta=1e-5", problem)
    assert pytest.approx(means, abs=0.025) == agent.L / 100_000


@pytest.mark.parametrize(
    ("G", "means", "f", "C"),
    [(EVEN, MEANS, 3.077, 0), (SKEW, MEANS, 6.429, 0), (HUB, HUB_MEANS, 2, 9.177)],
)
def test_the_values_of_the_programs(G, means, f, C):
    ones = np.ones(10)
    need = np.empty(10)
    gaps = means - 0.3
    assert cheapest_plays(G, ones, ones).sum() == pytest.approx(f, abs=1e-3)
    assert cheapest_plays(G / 2, ones, ones).sum() == pytest.approx(2 * f, abs=2e-3)
    set_needs(means, 1.0, need)
    assert gaps @ cheapest_plays(G, gaps, need) == pytest.approx(C, abs=1e-3)


def test_the_smaller_bound_chooses_the_tuning():
    T = np.array([10_000])
    even, hub = (game("probabilistic", graph=G, horizon=10_000) for G in (EVEN, HUB))
    assert theory.guarantee(EXP3, even).curve(T) == pytest.approx(2 * sqrt(40_010 * log(10)))
    assert theory.guarantee(EXP3, hub).curve(T) == pytest.approx(3 * (log(10) * 1e8) ** (1 / 3))
    assert theory.guarantee(f"{EXP3}:explore=false", hub).curve(T) > 2 * sqrt(5e6 * log(10))
    assert (finished(EXP3, even).gamma, finished(EXP3, hub).gamma > 0) == (0, True)
    assert "known edge probabilities" in theory.guarantee(EXP3, game("probabilistic", known=False))


def test_tracking_takes_the_step_that_its_definition_gives():
    G = np.array([[0.6, 0.7, 0.5], [0, 0.05, 0], [0, 0, 0.1]])
    agent, episode = started(TRACKING, G, losses="bernoulli:0.9,0.6,0.2")
    N = np.zeros(3)
    n = np.zeros(3)
    totals = np.zeros(3)
    k = 0
    steps = set()
    for t in range(1, 600):
        arm = agent.choose(Context(t))
        M = N @ G
        m = (totals + 0.5) / (n + 1)
        need = log(t) / np.maximum(rel_entr(m, m.min()) + rel_entr(1 - m, 1 - m.min()), 1e-6)
        need[m.argmin()] = np.delete(need, m.argmin()).max()
        step = 1 if ((n == 0) | (n < M / 2)).any() else 2 if (need <= M).all() else 4
        k += step == 4
        if step == 1 or (step == 4 and M.min() < sqrt(k) / 3):
            assert arm == 0  # The source of every arm.
        elif step == 2:
            assert m[arm] == m.min()
        else:
            assert (agent.x - N).argmax() == arm and agent.x[arm] > N[arm]
            if agent.solved == k:
                cost = m - m.min() + 1e-6
                assert cost @ agent.x == pytest.approx(linprog(cost, -G.T, -need).fun, rel=1e-4)
        feedback, _ = episode.play(arm)
        agent.update(feedback)
        N[arm] += 1
        n[feedback.arms] += 1
        totals[feedback.arms] += feedback.losses
        steps.add(step)
    assert steps == {1, 2, 4}


@pytest.mark.parametrize(
    ("name", "G", "known", "mean", "deviation", "runs"),
    [
        (EXP3, EVEN, True, 55, 22, 40),
        (EXP3, SKEW, True, 120, 28, 40),
        (EXP3, SKEW, False, 233, 38, 40),
        (EXP3, HUB, True, 907, 109, 40),
        (f"{EXP3}:explore=false", HUB, True, 1294, 294, 40),
        (f"{EXP3}:explore=true", EVEN, True, 795, 40, 40),
        ("ucb-n", SKEW, True, 218, 40, 40),
        ("ts-n", HUB, True, 974, 387, 40),
        (TRACKING, HUB, True, 146, 61, 6),
    ],
)
def test_regret_is_that_of_a_plain_numpy_version(name, G, known, mean, deviation, runs):
    """The mean and the standard deviation are over ``runs`` runs of that version."""
    losses = Bernoulli(HUB_MEANS if G is HUB else MEANS)
    options = {"graph": ProbabilisticGraph(G, known), "losses": losses, "horizon": 10_000}
    found = regrets(name, "hidden", seeds=runs, **options)
    assert found.mean() == pytest.approx(mean, abs=3 * deviation * sqrt(2 / runs))


@pytest.mark.parametrize("name", [EXP3, TRACKING])
@pytest.mark.parametrize("known", [True, False])
def test_the_compiled_loop_plays_as_a_step_loop_does(name, known):
    agent, episode = started(name, SMALL, known)
    assert loop.is_compiled(agent, episode)
    env = gym.make("FeedbackGraph-Probabilistic-v0", graph=SMALL, known=known, horizon=150)
    assert by_engine(name, env, 1) == by_hand(name, env, 1)


@pytest.mark.parametrize("name", [EXP3, f"{EXP3}:eta=1e100", TRACKING, f"{TRACKING}:c=1e6"])
@pytest.mark.parametrize("G", [[[0.5]], [[1, 1e-12], [0, 0]], [[1, 1], [1e-300, 5e-324]]])
def test_extreme_matrices_play_to_the_end(name, G):
    assert np.isfinite(regrets(name, "probabilistic", graph=G, seeds=1, horizon=100)).all()
    if name.startswith(EXP3):
        assert theory.guarantee(name, game("probabilistic", graph=G)).curve(np.ones(1)) >= 0


def test_batches_tell_the_chance_of_an_edge_in_a_whole_batch():
    agent, _ = started(f"mini-batch:agent={EXP3},tau=2", SMALL)
    same(agent.inner.edges.G[1], [0, 0.75, 7 / 16])


def test_refusals():
    with pytest.raises(InputError, match=r"explore=True needs .* known edge probabilities"):
        fbg_agents.compare("probabilistic", [f"{EXP3}:explore=true"], env_kwargs={"known": False})
    for G, message in [([[1, 2], [0, 1]], r"in \[0, 1\]"), ([[1, 0], [1, 0]], "reveal arm 1")]:
        with pytest.raises(InputError, match=message):
            build(EXP3).reset(Problem(n_arms=2, edge_probabilities=G), agent_rng(0))


@pytest.mark.parametrize("seed", range(3))
def test_a_large_dense_program_solved_in_parts_has_the_value_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    G = rng.random((150, 150)) ** 4
    cost = rng.random(150) + 0.01
    need = rng.exponential(size=150)
    x = cheapest_plays(G, cost, need, rng)
    assert np.all(x @ G >= need * (1 - 1e-6))
    assert cost @ x == pytest.approx(linprog(cost, -G.T, -need).fun, rel=1e-6)
