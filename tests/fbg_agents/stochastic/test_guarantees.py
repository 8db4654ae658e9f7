"""What the agents promise, and what they refuse."""

import itertools
import math

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

import fbg_agents
from fbg_agents import Context, theory
from fbg_agents.core.registry import build
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.stochastic import layering
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Bernoulli
from playing import taught
from support import INFORMED, by_engine

LEAST_OBSERVED = "independent-set-elimination:least_observed=true"
NEED_LOOPS = [
    "kl-ucb",
    "ucb-maxn",
    "ts-maxn",
    "ucb-lp",
    "independent-set-elimination",
    LEAST_OBSERVED,
]
NEED_REVEALERS = [
    "epsilon-greedy-lp",
    "phased-lp-elimination",
    "loopless-elimination",
    "explore-then-commit",
]
AGENTS = [
    *NEED_LOOPS,
    *NEED_REVEALERS,
    "ts-u",
    "ids-n",
    "idsn-lp",
    "layered-ucb-n",
]


def problem(graph="cycle:6", losses="bernoulli:0.9,0.9,0.1,0.9,0.7,0.9", horizon=10_000):
    return gym.make(INFORMED, graph=graph, losses=losses, horizon=horizon)


def level(name, env):
    return theory.guarantee(name, env).curve(np.array([env.unwrapped.game.horizon]))[0]


@pytest.mark.parametrize(
    ("name", "graph"),
    [
        ("layered-ucb-n", "cycle:6"),
        ("independent-set-elimination", "cycle:6"),
        (LEAST_OBSERVED, "cycle:6"),
        ("loopless-elimination", "loopless-clique:6"),
        ("explore-then-commit", "revealing-action:6"),
    ],
)
def test_mean_regret_stays_under_each_finite_time_bound(name, graph):
    env = problem(graph, horizon=1_000_000)
    marks = np.array([100, 10_000, 1_000_000])
    bound = theory.guarantee(name, env)
    results = fbg_agents.compare(env, [name], seeds=3, workers=1, checkpoints=marks)
    assert bound.kind == "finite-time"
    assert np.all(results.curves(name).mean(axis=0) <= bound.curve(marks))
    assert bound.curve(marks)[-1] < 0.63 * 1_000_000  # Uniform play would break it.


def test_the_bounds_by_hand():
    # The heaviest independent set is arms 1, 3 and 5, with three gaps of 0.8.
    env = problem()
    log = math.log(12e8) * math.log2(1e4)
    assert level("layered-ucb-n", env) == pytest.approx(8 * log * 3.75 + 2)
    assert level(LEAST_OBSERVED, env) == pytest.approx(32 * log * 3.75 + 2)
    close = problem(losses="bernoulli:gap=0.01")
    assert level("layered-ucb-n", close) == pytest.approx(2 + 4 * math.sqrt(6e4 * log))
    star = problem("star:6")
    assert level("epsilon-greedy-lp", star) == pytest.approx(125 * 0.8 * math.log(1e4))
    # All arms are due to leave in phase 2, so k' = 2 and y(hub) = 1.
    assert level("ucb-lp", star) == pytest.approx(32 * 0.8 * math.log(1e4))
    # On a bandit k' = 0, which leaves the bound of Improved UCB.
    improved = sum(32 * math.log(1e4 * gap**2) / gap for gap in (0.2, 0.4))
    many = problem("bandit:6", "bernoulli:0.1,0.1,0.1,0.1,0.3,0.5")
    assert level("ucb-lp", many) == pytest.approx(improved)
    k = math.log(12e4)
    stated = 3 * (6 * k) ** (1 / 3) * 1e4 ** (2 / 3) + 48 * math.log(6e4) + 15
    assert 0.98 * stated < level("explore-then-commit", env) <= stated


@pytest.mark.parametrize("seed", range(8))
def test_w_is_the_heaviest_independent_set_or_above_it(seed, monkeypatch):
    network = nx.gnp_random_graph(9, 0.4, seed=seed)
    graph = FeedbackGraph.from_networkx(network)
    weights = np.random.default_rng(seed).random(9)
    heaviest = max(weights[arms].sum() for arms in nx.find_cliques(nx.complement(network)))
    assert layering.heaviest_independent_set(graph, weights) == pytest.approx(heaviest, rel=2e-4)
    monkeypatch.setattr(layering, "_MOST_EDGES_SEARCHED", 0)
    assert layering.heaviest_independent_set(graph, weights) >= heaviest - 1e-12


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("kl-ucb", {}, "c of at least 3"),
        ("ts-maxn", {}, "no regret bound"),
        ("ts-u:eps=0.5", {}, "eps = 1/sqrt(T)"),
        ("epsilon-greedy-lp:d=0.7", {}, "least positive gap, 0.6"),
        ("epsilon-greedy-lp:c=4", {}, "larger c"),
        ("epsilon-greedy-lp:d=0.25", {}, "larger c"),
        ("phased-lp-elimination", {"losses": "bernoulli:gap=0"}, "unique best arm"),
        ("ucb-maxn", {"graph": "star:6"}, "undirected"),
        ("layered-ucb-n", {"graph": "star:6"}, "undirected"),
        ("independent-set-elimination", {"graph": "star:6"}, "undirected"),
        ("loopless-elimination:scale=0.5", {}, "scale is 0.5"),
    ],
)
def test_a_failed_assumption_is_named(name, options, reason):
    assert reason in theory.guarantee(name, problem(**options))


@pytest.mark.parametrize(
    "name", ["kl-ucb:c=3", "ucb-maxn", "ts-u", "ids-n", "idsn-lp", "ucb-lp", *NEED_REVEALERS[:2]]
)
def test_bounds_with_unknown_constants_are_not_called_finite_time(name):
    assert theory.guarantee(name, problem()).kind in ("rate only", "asymptotic")


NO_BOUND = {
    "kl-ucb": "c of at least 3",
    "ts-maxn": "no regret bound",
    ("epsilon-greedy-lp", "bandit:3"): "d below the least positive gap, 0.1,",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", AGENTS)
def test_one_arm_and_no_edges_are_played(name):
    for graph, horizon in itertools.product(("bandit:1", "bandit:3"), (1, 2, 50)):
        means = np.array([0.5, 0.4, 0.9])[: int(graph[-1])]
        env = problem(graph, Bernoulli(means), horizon)
        arms, regret = by_engine(name, env, 0)
        assert len(arms) == horizon
        assert 0 <= min(arms) <= max(arms) < env.action_space.n
        assert regret == pytest.approx(np.sum(means[arms] - means.min()), abs=1e-5)
        bound = theory.guarantee(name, env)
        if reason := NO_BOUND.get((name, graph)) or NO_BOUND.get(name):
            assert reason in bound
        else:
            assert 0 <= level(name, env) < math.inf
            assert bound.kind != "finite-time" or regret <= level(name, env)


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(("rows", "arm"), [([[1, 1, 0]] * 3, "'c'"), (np.zeros((3, 3)), "'a'")])
def test_an_arm_that_nothing_reveals_is_named_or_played(name, rows, arm):
    env = problem(FeedbackGraph(rows, labels="abc", self_loops="as-given"), "bernoulli", 50)
    if name in NEED_LOOPS + NEED_REVEALERS:
        with pytest.raises(ValueError, match=f"cannot play this problem: .*{arm}"):
            fbg_agents.make(name, env)
    else:
        assert set(by_engine(name, env, 0)[0]) <= {0, 1, 2}
        assert "void" in theory.guarantee(name, env)


@pytest.mark.parametrize("name", NEED_REVEALERS[:2])
def test_a_graph_met_only_in_play_is_refused_in_the_same_words(name):
    graph = FeedbackGraph([[1, 0], [1, 0]], self_loops="as-given")
    with pytest.raises(ValueError, match=build(name).graph_refusal(graph)):
        taught(name, graph).choose(Context(1, graph))


@pytest.mark.parametrize("name", NEED_REVEALERS[:2])
def test_the_programs_need_no_self_loops(name):
    arms, _ = by_engine(name, problem("revealing-action:3", "bernoulli:1,0.9,0.1", 3000), 0)
    assert np.bincount(arms).argmax() == 2


@pytest.mark.parametrize("name", AGENTS)
def test_each_plays_in_the_compiled_loop(name):
    game = problem().unwrapped.game
    assert loop.is_compiled(as_player(name).fresh(game, 0), game.run(0))


@pytest.mark.parametrize(
    "name",
    [
        "kl-ucb:c=-1",
        "ts-u:eps=2",
        "ids-n:a=0",
        "epsilon-greedy-lp:d=0",
        "layered-ucb-n:delta=0",
        "phased-lp-elimination:delta=2",
        "independent-set-elimination:least_observed=yes",
    ],
)
def test_a_bad_option_is_named(name):
    with pytest.raises(ValueError, match=name.split(":")[1].split("=")[0] + " must be"):
        build(name)


@pytest.mark.parametrize(
    "name", ["epsilon-greedy-lp", "independent-set-elimination", "phased-lp-elimination", "ucb-lp"]
)
def test_a_run_that_only_explored_says_so(name):
    def notes(horizon):
        game = problem("bandit:2", "bernoulli:0,1", horizon).unwrapped.game
        agent = as_player(name).fresh(game, 0)
        list(loop.play(agent, game.run(0)))
        return agent.run_notes()

    assert "only explored" in notes(3)[0]
    assert notes(2000) == []
