"""Each fast path against the plain computation that it stands for."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

from fbg_agents import compare
from fbg_agents.adversarial.exp3 import Exp3
from fbg_agents.adversarial.exp3_set import Exp3SET
from fbg_agents.ops import ConfidenceBounds, ExponentialWeights
from fbg_agents.ops.choices import draw
from fbg_agents.ops.sums import exp, total, total_over, totals_over
from fbg_agents.ops.weight_updates import step_down
from fbg_gym.envs.observations import RoundObserver
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.process import KernelGraphs
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses import Bernoulli, bernoulli_cache
from fbg_gym.losses.process import KernelLosses, filler
from fbg_gym.losses.regret import GapLedger, RowLedger
from fbg_gym.losses.stochastic import bernoulli_loss
from fbg_gym.records import Context, Feedback, Problem
from fbg_gym.seeding import Setup

SIZES = [1, 7, 8, 15, 16, 17, 32, 33, 45, 100]


def as_sets(members):
    return np.packbits(np.pad(members, [(0, 0), (0, 1)]), axis=1, bitorder="little")


def printed_without_the_compiler(code):
    command, environment = [sys.executable, "-W", "error", "-c", code], {"NUMBA_DISABLE_JIT": "1"}
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_exp_is_within_rounding_of_the_library():
    points = np.concatenate([np.linspace(-708, 709, 5001), np.linspace(-1, 1, 5001)])
    np.testing.assert_allclose([exp(x) for x in points], np.exp(points), rtol=5e-16)
    assert [exp(x) for x in (0.0, -709.0, -1e300, -math.inf)] == [1.0, 0.0, 0.0, 0.0]
    assert math.isnan(exp(math.nan))


@pytest.mark.parametrize("size", SIZES)
def test_sums_are_right(size):
    rng = np.random.default_rng(size)
    values = rng.random(size)
    members = rng.random((3, size)) < 0.5
    sets = as_sets(members)
    assert total(values) == pytest.approx(math.fsum(values), rel=1e-15)
    assert total(values) == total(values.repeat(2)[::2])
    for i in range(3):
        assert total_over(sets, i, values) == pytest.approx(values @ members[i], rel=1e-15)


SUMS = f"""
import numpy as np
from fbg_agents.ops.sums import total, total_over

for size in {SIZES}:
    rng = np.random.default_rng(size)
    values, sets = rng.random(size), np.packbits(rng.random((9, size + 1)) < 0.5, 1, "little")
    print(total(values), [total_over(sets, i, values) for i in range(9)])
"""


@pytest.mark.slow
def test_sums_have_the_same_bits_without_the_compiler(capsys):
    exec(SUMS, {})
    assert printed_without_the_compiler(SUMS) == capsys.readouterr().out


@pytest.mark.parametrize(("size", "count"), [(8, 4), (45, 7), (100, 16), (600, 257), (600, 600)])
def test_many_sums_and_weights_have_the_bits_of_single_ones(size, count):
    rng = np.random.default_rng(count)
    values = rng.random(size)
    arms = np.sort(rng.permutation(size)[:count]).astype(np.uint64)
    sets = as_sets(rng.random((size, size)) < 0.3)
    sums, expected = np.zeros((2, size))
    rows = rng.permutation(size).astype(np.int32)
    totals_over(sets, rows, arms, values, sums)
    expected[arms] = [total_over(sets, i, values) for i in rows[arms]]
    assert np.array_equal(sums, expected)
    many = ExponentialWeights(size, 900.0)
    single = ExponentialWeights(size, 900.0)
    for i in arms[1:]:  # One arm keeps its weight, and some of the others underflow.
        many.add_loss(i, values[i])
        single.add_loss(i, values[i])
        single.draw(np.array([0, 0]))
    many.draw(np.array([0, 0]))
    assert np.array_equal(many.probabilities, single.probabilities)


@pytest.mark.parametrize("size", [5, 16, 17, 70])
def test_draw_follows_p(size):
    p = np.random.default_rng(size).uniform(0.5, 1, size) * (np.arange(size) % 3 > 0)
    p = p / p.sum()
    stream = np.array([size, 0])
    counts = np.bincount([draw(p, stream) for _ in range(20_000)], minlength=size)
    assert not counts[p == 0].any()
    assert stats.chisquare(counts[p > 0], 20_000 * p[p > 0]).pvalue > 1e-4


def test_draw_survives_a_short_sum_and_refuses_nan():
    p = np.zeros(40)
    stream = np.array([0, 0])
    p[3] = 0.5
    assert {draw(p, stream) for _ in range(50)} == {3}
    with pytest.raises(ValueError, match="NaN"):
        draw(np.full(40, np.nan), stream)


@pytest.mark.parametrize(
    ("agent", "density", "directed", "fixed"),
    [
        (Exp3, 0.0, False, True),
        *[
            (Exp3SET, density, directed, fixed)
            for density in (0.01, 0.4)
            for directed in (False, True)
            for fixed in (False, True)
        ],
    ],
)
@pytest.mark.parametrize(("k", "eta"), [(45, 0.5), (16, 0.5), (10, 0.02)])
@pytest.mark.slow
def test_kept_weights_equal_the_formula_in_every_round(agent, density, directed, fixed, k, eta):
    rng = np.random.default_rng(0)
    edges = np.nonzero(rng.random((k, k)) < density)
    graph = FeedbackGraph.from_edges(k, *edges, directed=directed)
    dense = graph.to_numpy()
    learner = agent(eta=eta)
    promises = {"self_loops": True, "undirected": not directed, "fixed_graph": fixed}
    learner.reset(Problem(n_arms=k, horizon=600, reveal="uninformed", **promises), rng)
    for t in range(1, 601):
        p, before = learner.probabilities, learner.weights.totals.copy()
        arm = learner.choose(Context(t))
        arms = graph.reveals(arm)
        losses = rng.choice(np.float32([0, 0.3, 1]), len(arms))
        learner.update(Feedback(t, arm, arms, losses, graph))
        before[arms] += losses / (p @ dense)[arms]
        np.testing.assert_allclose(learner.weights.totals, before, rtol=1e-13)
        expected = special.softmax(-eta * learner.weights.totals)
        np.testing.assert_allclose(learner.probabilities, expected, rtol=1e-12, atol=1e-290)
    assert learner.weights._shift > 0 or eta < 0.1


@pytest.mark.parametrize("count", [1, 12, 200])
@pytest.mark.parametrize("gain", [0.5, 30.0, 5000.0])
def test_weights_follow_negative_losses_of_any_size(count, gain):
    weights = ExponentialWeights(40, 1.0)
    stream = np.array([0, 0])
    for n in range(count):
        weights.add_loss(n % 20, -gain * (1 + n / 1000))
    weights.draw(stream)
    chances = [weights.probability(i) for i in range(40)]
    np.testing.assert_allclose(chances, special.softmax(-weights.totals), rtol=1e-12, atol=1e-290)


def test_a_step_of_the_weights_is_exact_to_rounding_or_is_refused():
    rng = np.random.default_rng(0)
    for _ in range(200):
        known, w = rng.random((2, 16))
        totals = known + rng.uniform(-1 / 8, 1 / 8, 16)
        expected = w * np.exp(-0.5 * (totals - known))
        assert step_down(totals, known, 0.5, w) == pytest.approx(expected.sum(), rel=1e-15)
        np.testing.assert_allclose(w, expected, rtol=5e-16)
        assert np.array_equal(known, totals)
    for far in (0.13, -0.13, np.inf, np.nan):
        assert step_down(np.r_[np.zeros(15), far], np.zeros(16), 0.5, np.ones(16)) == 0


def test_roots_beyond_their_table_are_exact_to_rounding():
    bounds = ConfidenceBounds(1)
    for n in range(1, 2**17 + 20_000):
        bounds.observe(0, 0.5)
        assert abs(bounds._spreads[0] * math.sqrt(n) - 1) < 5e-16


def test_ledgers_equal_running_sums():
    rng = np.random.default_rng(0)
    table = rng.random((50, 4), np.float32)
    actions = rng.integers(4, size=50)
    rows = RowLedger("any", 4, lambda first, count: table[first - 1 :][:count])
    exact = table.astype(float)
    expected = exact[np.arange(50), actions].cumsum() - exact.cumsum(axis=0).min(axis=1)
    assert [*rows.add(actions[:7]), *rows.add(actions[7:])] == expected.tolist()
    gaps = GapLedger(exact[0])
    expected = (exact[0] - exact[0].min())[actions].cumsum()
    assert [*gaps.add(actions[:7]), *gaps.add(actions[7:])] == expected.tolist()
    with pytest.raises(IndexError):
        gaps.add(np.array([4]))


@kernel
def striped(params, key, t, u, v):
    if t > params[0, 0]:
        raise ValueError("A round beyond the horizon was drawn.")
    return (t + u * v) % 3 == 0


@pytest.mark.parametrize("k", [1, 10, 70])
def test_graphs_drawn_ahead_equal_their_edges_and_stop_at_the_horizon(k):
    graphs = KernelGraphs(striped, np.array([40.0]), 0, k, horizon=40)
    observer = RoundObserver(k, 40, True)
    for t in range(1, 41):
        expected = (t + np.outer(np.arange(k), np.arange(k))) % 3 == 0
        assert np.array_equal(graphs.graph(t).to_numpy(), expected)
        assert np.array_equal(observer.flat_graph(graphs.graph(t)), expected.ravel())
        assert np.array_equal(graphs.reveals(t, t % k), np.flatnonzero(expected[t % k]))


@pytest.mark.parametrize("count", [0, 7, 8, 256, 257, 600])
def test_the_losses_of_many_arms_equal_those_of_each(count):
    means = np.full((1, 1200), 0.5)
    arms = np.arange(count, dtype=np.int32) * 2
    out = np.empty(count)
    filler(bernoulli_loss)(means, 5, 3, arms, out)
    assert out.tolist() == [bernoulli_loss(means, 5, 3, int(arm)) for arm in arms]


@pytest.mark.parametrize("k", [1, 5, 16, 17, 300])
def test_bernoulli_losses_drawn_together_equal_the_losses_of_each_round(k):
    means = np.append(np.random.default_rng(k).random(k), [0, 1])[-k:]
    stream = Bernoulli(means).start(Setup(k, 1000, 1, 2))
    rng = np.random.default_rng(k)
    room = bernoulli_cache.cache_for(stream)
    for t in [*range(1, 3 * bernoulli_cache.STRETCH), 10**12]:
        arms = np.flatnonzero(rng.random(k) < 0.2).astype(np.int32)
        out = np.empty(len(arms) + bernoulli_cache.PADDING)
        bernoulli_cache.prepare(room, stream.key, t, arms)
        bernoulli_cache.draw_losses(room, stream.key, t, arms, out)
        assert np.array_equal(out[: len(arms)], stream.play(t, 0, arms)[1])


@pytest.mark.parametrize("k", [9, 70])
@pytest.mark.slow
def test_runs_are_the_same_without_the_compiler(k):
    agents = ["exp3", "exp3-set", "exp3-set:anytime=true", "ucb1", "ucb-n", "ts-n"]
    options = {"graph": f"erdos-renyi:{k},p=0.3,seed=0", "horizon": 150, "seeds": 1, "workers": 1}
    call = f"compare('FeedbackGraph-Uninformed-v0', {agents}, **{options}).regret.tolist()"
    plain = printed_without_the_compiler(f"from fbg_agents import compare; print({call})")
    results = compare("FeedbackGraph-Uninformed-v0", agents, **options)
    assert plain.strip() == str(results.regret.tolist())


def test_an_episode_of_a_users_process_ends_before_the_next_starts():
    class OneBuffer(Bernoulli):
        means = np.zeros(4)

        def start(self, setup):
            self.means[:] = setup.instance_rng().random(4)
            return KernelLosses(bernoulli_loss, self.means, setup, self.means)

    problem = {"n_arms": 4, "horizon": 200, "seeds": 24, "workers": 1}
    shared, plain = (
        compare("FeedbackGraph-Bandit-v0", ["ucb1"], losses=losses, **problem).regret
        for losses in (OneBuffer(), Bernoulli())
    )
    assert np.array_equal(shared, plain)
