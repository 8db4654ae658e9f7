"""The founding algorithms against hand-worked rounds, special cases and reference figures."""

import math

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents import AlphaSample, Context, Feedback, Problem
from fbg_agents.adversarial import Exp3, Exp3SET, Hedge
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.stochastic import TSN, UCB1, UCBN, AlphaElimination, GreedyN, ThompsonSampling
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Bernoulli
from support import HIDDEN, INFORMED, UNINFORMED, by_engine

GRAPH = FeedbackGraph([[1, 1, 0], [0, 1, 1], [0, 0, 1]])


def started(agent, n_arms=3, horizon=100, **promises):
    problem = Problem(
        n_arms=n_arms, horizon=horizon, reveal="uninformed", self_loops=True, **promises
    )
    agent.reset(problem, np.random.default_rng(0))
    return agent


def feed(agent, t, arm, losses, graph=GRAPH):
    agent.update(Feedback(t, arm, graph.reveals(arm), np.float32(losses), graph))


def softmin(totals, eta):
    weights = np.exp(-eta * np.array(totals))
    return pytest.approx(weights / weights.sum(), abs=1e-12)


def test_exp3_set_by_hand():
    agent = started(Exp3SET(eta=0.5))
    feed(agent, 1, 0, [1, 0.5])  # q = (1/3, 2/3, 2/3)
    assert agent.probabilities == softmin([3, 0.75, 0], 0.5)
    p = agent.probabilities
    feed(agent, 2, 1, [0.25, 1])
    assert agent.probabilities == softmin([3, 0.75 + 0.25 / (p[0] + p[1]), 1 / (p[1] + p[2])], 0.5)


def test_exp3_set_by_hand_on_an_undirected_graph():
    path = FeedbackGraph([[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    agent = started(Exp3SET(eta=0.5), undirected=True)
    feed(agent, 1, 0, [1, 0.5], path)  # q = (2/3, 1, 2/3)
    assert agent.probabilities == softmin([1.5, 0.5, 0], 0.5)


def test_anytime_exp3_set_by_hand():
    agent = started(Exp3SET(anytime=True))
    feed(agent, 1, 0, [1, 0.5])  # Q = 1 + 1/2 + 1/2
    assert agent.probabilities == softmin([3, 0.75, 0], math.sqrt(math.log(3) / (3 + 2)))


@pytest.mark.parametrize(("agent", "mas"), [(Exp3SET(mas=2), 2), (Exp3SET(), 3)])
def test_exp3_set_tunes_from_the_given_or_the_disclosed_mas(agent, mas):
    feed(started(agent, fixed_graph=True), 1, 0, [1, 0.5])
    assert agent.probabilities == softmin([3, 0.75, 0], math.sqrt(2 * math.log(3) / (mas * 100)))


@pytest.mark.parametrize(
    ("agent", "eta"),
    [(Exp3(), math.sqrt(2 * math.log(3) / 300)), (Exp3(anytime=True), math.sqrt(math.log(3) / 6))],
)
def test_exp3_by_hand(agent, eta):
    feed(started(agent), 1, 1, [0.5, 1])
    assert agent.probabilities == softmin([0, 1.5, 0], eta)


@pytest.mark.parametrize(
    ("agent", "eta"),
    [
        (Hedge(), math.sqrt(8 * math.log(3) / 100)),
        (Hedge(anytime=True), math.sqrt(2 * math.log(3))),
    ],
)
def test_hedge_by_hand(agent, eta):
    feed(started(agent, full_information=True), 1, 1, [0.5, 1, 0], FeedbackGraph(np.ones((3, 3))))
    assert agent.probabilities == softmin([0.5, 1, 0], eta)


def test_ucb_by_hand():
    ucb_n = started(UCBN())
    ucb1 = started(UCB1())
    for agent in (ucb_n, ucb1):
        feed(agent, 1, 0, [0.5, 0.25])
        feed(agent, 2, 1, [0.75, 0.625])
    width = math.sqrt(2 * math.log(3))
    lower = [0.5 - width, 0.5 - width / math.sqrt(2), 0.625 - width]
    assert ucb_n.intervals(3)[0] == pytest.approx(lower, abs=1e-12)
    assert ucb_n.choose(Context(3)) == 0
    assert ucb1.intervals(3)[0] == pytest.approx([0.5 - width, 0.75 - width, -np.inf], abs=1e-12)
    assert ucb1.choose(Context(3)) == 2


def test_greedy_by_hand():
    agent = started(GreedyN())
    feed(agent, 1, 0, [0.25, 1])  # Means 1.25/3, 2/3 and 1/2.
    assert agent.choose(Context(2)) == 0
    feed(agent, 2, 0, [1, 0])  # Means 2.25/4, 2/4 and 1/2.
    assert {agent.choose(Context(3)) for _ in range(40)} == {1, 2}


@pytest.mark.parametrize(("kind", "chance"), [(TSN, 5 / 6), (ThompsonSampling, 2 / 3)])
def test_thompson_sampling_plays_an_arm_as_often_as_it_is_likely_best(kind, chance):
    agent = started(kind(), n_arms=2)
    feed(
        agent, 1, 0, [0, 1], FeedbackGraph(np.ones((2, 2)))
    )  # Beta(1, 2) against (2, 1) or (1, 1).
    firsts = [agent.choose(Context(2)) == 0 for _ in range(5000)]
    assert np.mean(firsts) == pytest.approx(chance, abs=0.025)


def test_thompson_sampling_counts_a_fractional_loss_as_a_coin():
    agent = started(ThompsonSampling())
    for t in range(1, 2001):
        feed(agent, t, 2, [0.25])
    assert np.mean(agent.intervals(2001), axis=0)[2] == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(
    ("graph", "general", "special"),
    [
        ("bandit:5", "exp3-set:eta=0.1", "exp3:eta=0.1"),
        ("bandit:5", "exp3-set", "exp3"),
        ("bandit:5", "exp3-set:anytime=true", "exp3:anytime=true"),
        ("complete:5", "exp3-set:eta=0.1", "hedge:eta=0.1"),
        ("bandit:5", "ucb-n", "ucb1"),
        ("bandit:5", "ts-n", "ts"),
    ],
)
def test_special_cases(graph, general, special):
    env = gym.make(INFORMED, graph=graph, losses="beta", horizon=500)
    assert by_engine(general, env, 0)[0] == by_engine(special, env, 0)[0]


@pytest.mark.parametrize(
    ("name", "graph"), [("hedge", "complete"), ("exp3", "bandit"), ("exp3-set", "star")]
)
def test_weights_stay_finite(name, graph):
    game = gym.make(
        INFORMED, graph=graph, losses=Bernoulli([0.1, 0.9]), horizon=100_000
    ).unwrapped.game
    agent = as_player(f"{name}:eta=0.5").fresh(game, 0)
    for _ in loop.play(agent, game.run(0)):
        assert np.isfinite(agent.probabilities).all()
        assert agent.probabilities.sum() == pytest.approx(1, abs=1e-12)


def test_alpha_sample_keeps_the_first_sample_of_each_of_its_arms():
    agent = started(AlphaSample(arms=[1, 2]))
    feed(agent, 1, 0, [1, 0.5])
    assert (agent.samples, agent.done, agent.choose(Context(2))) == ({1: 0.5}, False, 2)
    feed(agent, 2, 1, [0.25, 0.75])
    assert (agent.samples, agent.done) == ({1: 0.5, 2: 0.75}, True)


def test_a_sweep_of_a_total_order_takes_the_harmonic_number_of_rounds():
    env = gym.make(HIDDEN, graph="total-order:8", horizon=10_000)
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    lengths = [AlphaSample().sweep(env, rng)[1] for _ in range(1000)]
    assert np.mean(lengths) == pytest.approx(sum(1 / i for i in range(1, 9)), abs=0.14)


def test_elimination_by_hand():
    # With K = 3 and T = 5000, n_1 = 330 and n_2 = 1320.
    # Phase 1 drops gaps above 1/2, and phase 2 gaps above 1/4.
    table = np.tile([0, 0.5, 0.51], (5000, 1))
    actions, _ = by_engine(AlphaElimination(), gym.make(HIDDEN, graph="bandit", losses=table), 0)
    assert np.bincount(actions[: 3 * 330]).tolist() == [330, 330, 330]
    assert np.bincount(actions[3 * 330 : 3 * 330 + 2 * 1320]).tolist() == [1320, 1320]
    assert np.bincount(actions).tolist() == [5000 - 330 - 1650, 330 + 1320, 330]


def test_elimination_uses_only_the_samples_of_the_current_phase():
    table = np.tile([0.0, 0.45], (4000, 1))
    table[310:] = [0.3, 0.0]  # Over both phases the gap would be too small to drop arm 0.
    actions, _ = by_engine(AlphaElimination(), gym.make(HIDDEN, graph="complete", losses=table), 0)
    assert set(actions[310 : 310 + 1240]) == {0, 1}  # n_1 = 310 and n_2 = 1240.
    assert set(actions[310 + 1240 :]) == {1}
    assert 0 in actions[310 + 1220 : 310 + 1240]


def test_results_say_when_elimination_never_left_phase_one():
    short = fbg_agents.compare(HIDDEN, ["alpha-elimination"], seeds=3)
    assert "never left phase 1" in short.notes[0]
    assert "3 of 3 runs" in short.notes[0]
    long = fbg_agents.compare("FeedbackGraph-HiddenLong-v0", ["alpha-elimination"], seeds=5)
    assert long.notes == ()
    curves = long.curves("alpha-elimination")
    assert (curves[:, -1] == curves[:, curves.shape[1] * 3 // 4]).all()


REFERENCE = {  # Mean and standard deviation over 200 runs of a separate NumPy implementation.
    "bandit:20": [(961, 84), (1005, 56), (179, 20), (5700, 0)],
    "cliques:20,size=5": [(401, 28), (207, 16), (53.7, 8.0), (2504, 206)],
    "complete:20": [(175.5, 10.2), (3.5, 2.5), (7.5, 4.0), (664, 236)],
    "total-order:20": [(802, 34), (80.8, 9.6), (28.8, 6.3), (2272, 80)],
}


@pytest.mark.parametrize("graph", REFERENCE)
def test_the_reference_table(graph):
    agents, means = ["exp3-set", "ucb-n", "ts-n", "alpha-elimination"], np.full(20, 0.6)
    means[7] = 0.3
    results = fbg_agents.compare(
        UNINFORMED, agents, seeds=100, graph=graph, losses=Bernoulli(means), horizon=20_000
    )
    for agent, (mean, deviation) in zip(agents, REFERENCE[graph], strict=True):
        final = results.final_regret(agent)
        error = math.sqrt(deviation**2 / 200 + final.var(ddof=1) / len(final))
        assert final.mean() == pytest.approx(mean, abs=3.5 * error + 1e-6), agent
