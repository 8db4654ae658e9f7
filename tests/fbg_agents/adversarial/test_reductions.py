"""Special cases in which one algorithm is another, and what holds in every round."""

from math import ceil, log, sqrt

import numpy as np
import pytest

from driving import PATH, WEAK, Driven, same, softmin, tsallis
from fbg_agents.adversarial._tsallis import tsallis_weights
from fbg_agents.adversarial.exp3_res import resample
from fbg_gym.graphs import FeedbackGraph, invariants

TWO_STARS = [[1, 1, 1, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]]


def random_rounds(n_arms, count, density=0.3):
    rng = np.random.default_rng(0)
    for _ in range(count):
        yield rng.random(n_arms, np.float32), FeedbackGraph(rng.random((n_arms, n_arms)) < density)


def assert_twins(one, other):
    for losses, _ in random_rounds(one.graph.n_arms, 60):
        same(one.play(None, losses), other.play(one.arm, losses))
    assert np.ptp(one.p) > 0.01


@pytest.mark.parametrize(
    ("name", "twin", "graph"),
    [
        ("expban", "hedge:anytime=true", "complete:5"),
        ("expban", "exp3:anytime=true", "bandit:5"),
        ("exp3-ix:eta=0.1,gamma=0", "exp3-set:eta=0.1", PATH),
        ("exp3-g:eta=0.1,gamma=0", "exp3-set:eta=0.1", PATH),
        ("exp3-g-fractional", "exp3-g", WEAK),
        ("exp3-g-fractional", "exp3-g", "revealing-action:5"),
        ("exp3-res", "exp3-res:r=1", "complete:5"),
        ("exp3-dom:gamma=0.2", "exp3-g:gamma=0.2,eta=0.05", "bandit:5"),
    ],
)
def test_one_algorithm_is_another(name, twin, graph):
    assert_twins(Driven(name, graph), Driven(twin, graph))


def test_exp3_dom_with_a_fixed_gamma_is_exp3_g_on_the_dominating_set():
    dom = Driven("exp3-dom:gamma=0.2", TWO_STARS)
    g = Driven("exp3-g:gamma=0.2,eta=0.1", TWO_STARS)
    g.agent._tuning = lambda *_: ("weak", 0.1, 0.2, np.array([1.0, 0, 0, 1, 0]))
    assert_twins(dom, g)


@pytest.mark.parametrize(("name", "b"), [("elp", 0), ("elp-p", 0.04 * sqrt(log(400) / log(4)))])
def test_elp_on_self_loops_alone_is_exp3_on_gains(name, b):
    run = Driven(f"{name}:eta=0.02", "bandit:4")
    gains = np.zeros(4)
    gamma = (1 + b) * 0.02 * 4
    for losses, _ in random_rounds(4, 60):
        p = (1 - gamma) * softmin(-0.02 * gains) + gamma / 4
        same(run.play(None, losses), p)
        gains += ((np.arange(4) == run.arm) * (1 - np.float64(losses)) + b) / p


@pytest.mark.parametrize("name", ["elp", "elp-p", "elp-p:delta=1e-30"])
@pytest.mark.parametrize("horizon", [1, 1000])
def test_elp_keeps_its_steps_within_one(name, horizon):
    run = Driven(name, "bandit:6", horizon, fixed_graph=False)
    for losses, graph in random_rounds(6, 15):
        before = run.agent.minus_G.copy()
        run.play(None, losses.round(), graph)
        agent, value = run.agent, invariants.fractional_domination(graph).value
        assert agent.eta_t * np.abs(agent.minus_G - before).max() <= 1
        assert agent.beta <= 1 / 4 + 1e-12
        same(agent.gamma_t, (1 + agent.beta) * agent.eta_t * value)
        assert agent.s.min() >= 0
        assert (agent.s @ graph.to_numpy()).min() >= 1 / value - 1e-9


def test_fractional_domination_explores_less_than_a_set():
    ring = np.roll(np.eye(5), 1, axis=1) + np.roll(np.eye(5), -1, axis=1)  # f = 5/2, d = 3.
    for name, d in [("exp3-g-fractional", 2.5), ("exp3-g", 3)]:
        run = Driven(name, ring, horizon=10_000)
        run.play(0, np.ones(5))
        assert run.agent.gamma_t == pytest.approx((d * log(5) / 10_000) ** (1 / 3))


def test_exp3_g_reveals_a_lone_loopless_dominator():
    run = Driven("exp3-g", [[0, 1, 1], [1, 0, 0], [1, 0, 0]])  # Arm 0 is strongly observable.
    run.play(0, [0, 0, 0])
    assert (run.agent.u @ run.graph.to_numpy()).min() == 1 / 2


def test_exp3_dom_follows_its_definition_on_changing_graphs():
    k = 9
    run = Driven("exp3-dom", "bandit:9", fixed_graph=False)
    z = np.zeros((4, k))
    spent = [0] * 4
    r = [next(r for r in range(20) if sqrt(2**b * log(k) / 2**r) <= 1 / 2) for b in range(4)]
    first = list(r)
    used = set()
    order = run.agent.D.order
    for losses, graph in [each for p in (0.02, 0.2, 0.8) for each in random_rounds(k, 100, p)]:
        matrix = graph.to_numpy()
        dominating = order[list(invariants.greedy_dominating_set(matrix[order][:, order]))]
        b = int(np.log2(len(dominating)))
        gamma = sqrt(2**b * log(k) / 2 ** r[b])
        p = (1 - gamma) * softmin(z[b]) + gamma * np.isin(range(k), dominating) / len(dominating)
        same(run.play(None, losses, graph), p)
        z[b] += gamma * matrix[run.arm] * np.float64(losses) / (p @ matrix) / 2**b
        spent[b] += 1 + (p / (p @ matrix)).sum() / 2 ** (b + 1)
        if spent[b] > 2 ** r[b]:
            r[b], z[b] = r[b] + 1, 0
        used.add(b)
    assert used == {0, 1, 2, 3}
    assert r[0] > first[0] and r[1] > first[1]


def test_exp3_g_explores_the_greedy_set_of_each_changing_graph():
    k = 8
    rng = np.random.default_rng(0)
    sizes = set()
    run = Driven("exp3-g:d=3", np.zeros((k, k)), fixed_graph=False)
    totals = np.zeros(k)
    gamma = (3 * log(k) / 100) ** (1 / 3)
    for _ in range(100):
        matrix = rng.random((k, k)) < rng.random() / 2
        losses = rng.random(k, np.float32)
        np.fill_diagonal(matrix, rng.random(k) < rng.random())
        matrix[rng.integers(k, size=k), range(k)] = True  # Some arm reveals each.
        arms = invariants.greedy_dominating_set(matrix, loopless_only=True, self_loops="as-given")
        explore = np.isin(range(k), arms or range(k))
        p = (1 - gamma) * softmin(gamma**2 / 3 * totals) + gamma * explore / explore.sum()
        same(run.play(None, losses, matrix), p)
        totals += matrix[run.arm] * np.float64(losses) / (p @ matrix)
        sizes.add(len(arms))
    assert sizes >= {0, 1, 2, 3}
    assert run.agent.run_notes() == []


@pytest.mark.parametrize("graph", ["total-order:60", "cycle:60,directed=true", "complete:60"])
def test_exp3_ix_keeps_q_within_its_bound_by_alpha(graph):
    run = Driven("exp3-ix", graph)
    alpha = invariants.independence_number(run.graph, time_limit=0).upper
    for _ in range(300):
        before = run.agent.sum_Q
        run.play(None, np.linspace(1, 0, 60))  # Weights that rise along the order make Q large.
        gamma, q = sqrt(log(60) / (60 + before)), run.agent.sum_Q - before
        assert 0 < q <= 2 * alpha * log(1 + (ceil(60**2 / gamma) + 60) / alpha) + 2


@pytest.mark.parametrize(("k", "r"), [(2, 0.3), (5, 0.0), (5, 0.2), (5, 0.7)])
def test_exp3_res_has_the_stated_bias(k, r):
    run = Driven("exp3-res", f"bandit:{k}")
    rng = np.random.default_rng(0)
    count = 6000
    agent, p = run.agent, np.arange(1, k + 1) / (k * (k + 1) / 2)
    graphs = [FeedbackGraph(rng.random((k, k)) < r) for _ in range(count)]
    samples = np.empty((count, k))
    for row, graph in zip(samples, graphs, strict=True):
        agent.p[:], agent.L[:] = p, 0
        run.play(None, np.ones(k), graph)
        row[:] = agent.L
    error = samples.mean(axis=0) - (1 - (1 - (p + (1 - p) * r)) ** (k - 1))
    assert np.all(np.abs(error) <= 4 * samples.std(axis=0) / sqrt(count))


def test_resampling_draws_without_replacement():
    rng = np.array([1, 0])  # One of four arms was revealed, so its place is uniform on 1 .. 4.
    waits = [resample(0.0, 1, 4, 5, rng) for _ in range(4000)]
    assert np.bincount(np.int64(waits)) / 4000 == pytest.approx([0, *[1 / 4] * 4], abs=0.03)


@pytest.mark.parametrize("q", [0.5, 0.6, 0.95])
@pytest.mark.parametrize("spread", [0, 1e-3, 10, 1e12])
@pytest.mark.parametrize("k", [1, 2, 3000])
def test_the_tsallis_solver_agrees_with_bisection(q, spread, k):
    totals = spread * np.random.default_rng(k).normal(size=k)
    p = np.empty(k)
    tsallis_weights(totals, 0.3, q, p)
    same(p, tsallis(totals, 0.3, q))


def test_the_tsallis_weights_minimise_the_regularised_loss():
    rng = np.random.default_rng(0)
    p = np.empty(4)
    totals = 5 * rng.random(4)
    tsallis_weights(totals, 0.7, 0.8, p)
    rivals = np.vstack([p, 0.99 * p + 0.01 * rng.dirichlet(np.ones(4), 200)])
    assert np.argmin(0.7 * rivals @ totals - (rivals**0.8).sum(axis=1) / 0.2) == 0


def test_q_ftrl_on_self_loops_alone_is_tsallis_inf_with_a_fixed_rate():
    run = Driven("q-ftrl", "bandit:4")
    totals = np.zeros(4)
    for losses, _ in random_rounds(4, 30):
        p = run.play(None, losses)
        same(p, tsallis(totals, sqrt(2 / 100), 1 / 2))
        totals[run.arm] += float(losses[run.arm]) / p[run.arm]
