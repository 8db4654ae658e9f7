"""Mean regret against the guarantees, and against figures from elsewhere."""

from math import log, sqrt

import numpy as np
import pytest

from driving import LOOPLESS_SINK, WEAK, Driven, game, regrets
from fbg_agents.core.bounds import Instance
from fbg_agents.core.registry import build
from fbg_gym.graphs import GraphSequence

HORIZON = 20_000
RING = np.roll(np.eye(5), 1, axis=1) + np.roll(np.eye(5), -1, axis=1)
MOVING_HUB = GraphSequence(
    [np.outer(np.eye(4)[hub], np.ones(4)) for hub in range(4)], cycle=True, self_loops="as-given"
)


def switching_losses(k):
    """Arm 0 leads for a quarter of the game, but the last arm is the best in hindsight."""
    means = np.full((HORIZON, k), 0.9)
    means[: HORIZON // 4, 0] = means[HORIZON // 4 :, -1] = 0.1
    return np.float32(np.random.default_rng(0).random(means.shape) < means)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "graph"),
    [
        ("elp", "cliques:6"),
        ("elp", "total-order:6"),
        ("exp3-dom:gamma=0.02", "total-order:6"),
        ("exp3-dom:gamma=0.02", "erdos-renyi:6,p=0.3"),
        ("exp3-g:eta=0.001", "cliques:6"),
        ("exp3-g:eta=0.001", LOOPLESS_SINK),
        ("exp3-g:eta=0.001", "total-order:6"),
        ("exp3-g", "loopless-clique:6"),
        ("exp3-g", "revealing-action:6"),
        ("exp3-g", WEAK),
        ("exp3-g-fractional", RING),
        ("exp3-ix", "total-order:6"),
        ("exp3-ix", "erdos-renyi:6,p=0.3"),
        ("exp3-ix:tuning=high-probability", "cliques:6"),
        ("exp3-ix:tuning=bandit", "bandit:6"),
        ("exp3-res", "erdos-renyi:20,p=0.3"),
        ("tsallis-inf", "bandit:6"),
        ("tsallis-inf:estimator=reduced-variance", "bandit:6"),
        ("q-ftrl", "cliques:6"),
        ("q-ftrl", "loopless-clique:6"),
        ("q-ftrl:alpha=2", "random-cliques:6,count=2"),
    ],
)
def test_mean_regret_stays_under_the_guarantee(name, graph):
    k = game(graph=graph, self_loops="as-given").n_arms
    for losses in ("bernoulli:gap=0.8,base=0.9", switching_losses(k)):
        options = {"graph": graph, "losses": losses, "horizon": HORIZON, "self_loops": "as-given"}
        bound = build(name).guarantee(Instance(game(**options)))
        assert bound.kind == "finite-time"
        limit = bound.curve(np.array([HORIZON]))[0]
        assert limit < 0.8 * HORIZON * (k - 1) / k  # So that uniform play would fail.
        found = regrets(name, seeds=6, **options)
        if found.mean() + 2 * found.std() > limit:  # Too close to tell from so few runs.
            found = regrets(name, seeds=100, **options)
        assert found.mean() <= limit


@pytest.mark.parametrize(
    ("name", "graph", "horizon"),
    [
        ("exp3-g", "total-order:4", 200_000),  # Its bound says nothing about shorter games.
        ("exp3-g", LOOPLESS_SINK, 300_000),
        ("exp3-g:d=1", MOVING_HUB, 1500),
    ],
)
def test_exp3_g_stays_under_its_other_guarantees(name, graph, horizon):
    options = {"graph": graph, "losses": "bernoulli:gap=0.8,base=0.9", "horizon": horizon}
    problem = game(self_loops="as-given", **options)
    limit = build(name).guarantee(Instance(problem)).curve(np.array([horizon]))[0]
    assert limit < 0.8 * horizon * (1 - 1 / problem.n_arms)
    assert regrets(name, seeds=3, self_loops="as-given", **options).mean() <= limit


@pytest.mark.parametrize(
    ("name", "graph", "closed_form"),
    [
        ("elp", "cliques:6", 2 * sqrt(3 * 2 * HORIZON * log(6))),
        (
            "exp3-g-fractional",
            RING,
            2.5 * (2.5 * log(5)) ** (1 / 3) * HORIZON ** (2 / 3)
            + (2.5 * log(5) / HORIZON) ** (2 / 3) / 2.5 * 5 * HORIZON,
        ),
        ("q-ftrl", "cliques:6", 2 * sqrt(np.e * 2 * HORIZON * (2 + log(3)))),
    ],
)
def test_a_tuned_guarantee_ends_at_its_closed_form(name, graph, closed_form):
    problem = game(graph=graph, horizon=HORIZON, self_loops="as-given")
    bound = build(name).guarantee(Instance(problem))
    assert bound.curve(np.array([HORIZON]))[0] == pytest.approx(closed_form)


def test_the_weak_guarantee_is_within_its_closed_form_on_long_games():
    horizon = 6**3 * 2
    bound = build("exp3-g").guarantee(Instance(game(graph="revealing-action:6", horizon=horizon)))
    assert bound.curve(np.array([horizon]))[0] <= 5 * log(6) ** (1 / 3) * horizon ** (2 / 3)


@pytest.mark.parametrize(
    ("name", "graph", "reason"),
    [
        ("expban", "cliques:4", "no regret bound"),
        ("elp:eta=0.2", "cliques:4", "1 / (2K)"),
        ("exp3-g:gamma=0", "cliques:4", "gamma is above 0"),
        ("exp3-g:eta=0.2,gamma=0.1", LOOPLESS_SINK, "gamma / 2"),
        ("exp3-g", "erdos-renyi:4,loops=false", "not promised"),
        (
            "exp3-g",
            GraphSequence([WEAK, LOOPLESS_SINK], cycle=True, self_loops="as-given"),
            "strongly observable",
        ),
        ("exp3-g:d=2", "erdos-renyi:4,loops=false", "not known"),
        ("exp3-res", "star:4", "Erdős-Rényi"),
        ("exp3-res", "erdos-renyi:4,p=0.1", "r = 0.1"),
        ("q-ftrl:alpha=1", "cliques:4", "it may be 2"),
        ("best-of-both-worlds", "cliques:4", "c='theory'"),
    ],
)
def test_a_failed_assumption_is_named(name, graph, reason):
    assert reason in build(name).guarantee(Instance(game(graph=graph, self_loops="as-given")))


def test_exp3_ix_rarely_passes_its_high_probability_bound():
    k = 4
    delta = 0.1
    scale = log(5)
    limit = sqrt(8 * k * HORIZON * scale) + sqrt(k * HORIZON / (2 * scale)) * log(1 / delta)
    found = regrets("exp3-ix:tuning=bandit", "hidden", graph="bandit", losses=switching_losses(k))
    assert np.mean(found > limit + log((k + 1) / delta)) <= delta


@pytest.mark.parametrize(
    "name", ["tsallis-inf", "tsallis-inf:estimator=reduced-variance", "best-of-both-worlds"]
)
def test_regret_on_iid_losses_grows_more_slowly_than_the_root(name):
    options = {"graph": "cliques:4", "losses": "bernoulli:gap=0.4", "seeds": 10}
    short, long = (regrets(name, horizon=horizon, **options).mean() for horizon in (3000, 48_000))
    assert long / short < 16**0.4


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("exp3-set", 290),
        ("best-of-both-worlds", 360),
        ("best-of-both-worlds:c=theory", 1830),
    ],
)
def test_regret_is_near_that_of_a_separate_small_simulation(name, figure):
    found = regrets(name, graph="cliques:20,count=4", losses="bernoulli:gap=0.2", horizon=10_000)
    assert found.mean() == pytest.approx(figure, rel=0.2)


@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("elp", 651, 59), ("elp-p", 948, 52), ("q-ftrl", 275, 36)]
)
def test_regret_is_that_of_a_plain_numpy_version(name, mean, deviation):
    """The mean and the standard deviation are over 60 runs of that version."""
    options = {"graph": "cliques:20,count=4", "losses": "bernoulli:gap=0.2", "horizon": 10_000}
    found = regrets(name, seeds=60, **options)
    assert found.mean() == pytest.approx(mean, abs=3 * deviation * sqrt(2 / 60))


def test_exp3_set_within_the_cliques_has_the_bound_that_expban_lacks():
    whole = np.ones((7, 7), bool) ^ np.roll(np.eye(7, dtype=bool), 1, axis=1)  # All but i -> i + 1.
    run = Driven("expban", whole)
    run.play(0, np.zeros(7))
    clique = run.agent.clique
    within = clique[:, None] == clique
    c = clique.max() + 1
    assert c == 3 and (whole >= within).all() and whole.sum() > within.sum()

    run = Driven("exp3-set:anytime=true", within)
    for t, losses in enumerate(switching_losses(7)[:30], 1):
        run.play(None, losses)
        assert run.agent.sum_Q == pytest.approx(c * t)  # Q = c in every round.

    options = {"graph": within, "losses": switching_losses(7)}
    limit = sqrt(2 * c * HORIZON * log(7))
    bound = build("exp3-set").guarantee(Instance(game(**options)))
    assert bound.curve(np.array([HORIZON]))[0] == pytest.approx(limit)
    assert regrets("exp3-set", seeds=6, **options).mean() <= limit


@pytest.mark.parametrize(
    ("name", "graph", "unmet"),
    [
        ("exp3-res", "erdos-renyi:20,p=0.5", None),
        ("exp3-res", "complete:20", None),
        ("exp3-res:r=0.5", "erdos-renyi:20,p=0.5", "an unknown r"),
        ("exp3-res", "star:20", "Erdős-Rényi graphs"),
        ("exp3-res", "erdos-renyi:20,p=0.5,seed=0", "drawn each round"),
        ("exp3-res", "erdos-renyi:20,p=0.01", "r = 0.01"),
        ("exp3-res:r=0.2", "erdos-renyi:20,p=0.5", "r = 0.2, but r is 0.5"),
    ],
)
def test_exp3_res_names_the_graphs_that_bias_it(name, graph, unmet):
    found = build(name).unmet_assumption(game(graph=graph))
    assert found is None if unmet is None else unmet in found


def test_exp3_g_learns_the_unlearnable_problem_once_it_is_shown_the_graphs():
    found = regrets("exp3-g", "unlearnable", reveal="uninformed", horizon=HORIZON)
    assert found.mean() < HORIZON / 12 / 10


def random_walks(rng, horizon=500, k=50):
    rows = [rng.random(k)]
    for _ in range(horizon - 1):
        rows.append(np.clip(rows[-1] + rng.uniform(-0.1, 0.1, k), 0, 1))
    return np.array(rows)


@pytest.mark.parametrize(
    ("name", "r", "published"),
    [
        ("exp3-res", 0, 125),
        ("exp3-res:r=0", 0, 108),
        ("exp3-res", 0.06, 82),
        ("exp3-res:r=0.06", 0.06, 75),
        ("exp3-res:r=1", 1, 64),  # Hedge, with the same learning rate.
    ],
)
def test_exp3_res_is_near_the_published_figures(name, r, published):
    """Figure 1 of Kocák, Neu and Valko (2016), read by eye. We average 20 walks."""
    tables = [random_walks(np.random.default_rng(seed)) for seed in range(20)]
    graph = f"erdos-renyi:50,p={r}"
    found = [regrets(name, "hidden", seeds=3, graph=graph, losses=table) for table in tables]
    print(f"{name} at r = {r}: {np.mean(found):.0f}, sd {np.mean(found, axis=1).std():.0f}")
    assert np.mean(found) == pytest.approx(published, rel=0.2)
