"""Extreme inputs, refusals, and the work that is done once per graph."""

import gc
import re
import weakref
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from driving import NAMES, WEAK, Driven, finished, game, regrets
from fbg_agents import theory
from fbg_agents.adversarial import Exp3SET, _planning
from fbg_agents.core.agent import agent_rng
from fbg_agents.core.registry import build
from fbg_agents.engine import loop
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph, GraphSequence, invariants
from support import by_engine

WITHOUT_LOOPS = ["exp3-g", "exp3-g-fractional", "q-ftrl", "best-of-both-worlds"]
NO_BOUND = {
    "expban": "rarely picked clique",
    "exp3-res": "Erdős-Rényi graphs|r of at least ln T",
    "exp3-res:r=0.3": "Erdős-Rényi graphs|r = 0.3, but r is 1",
    "best-of-both-worlds": "c='theory', but c is 1",
}


def assert_distribution(p):
    assert p.min() >= 0
    assert p.sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(
    "name",
    [*NAMES, "elp:eta=0.5", "exp3-g:eta=0.5,gamma=0", "exp3-ix:eta=0.5,gamma=0", "q-ftrl:eta=0.5"],
)
def test_weights_do_not_overflow(name):
    problem = game(graph="bandit:2", losses="bernoulli:0.1,0.9", horizon=100_000)
    assert_distribution(finished(name, problem).probabilities)


@pytest.mark.parametrize("name", ["exp3-g:eta=0.5", "exp3-g-fractional:eta=0.5", "q-ftrl:eta=0.5"])
def test_weights_do_not_overflow_without_self_loops(name):
    problem = game(graph="loopless-clique:2", losses="bernoulli:0.1,0.9", horizon=100_000)
    p = finished(name, problem).probabilities
    assert_distribution(p)
    assert p[0] > 0.9


EXTREMES = [
    *(
        f"{name}:eta={eta}"
        for name in ("hedge", "exp3", "exp3-set", "exp3-g", "exp3-ix", "q-ftrl", "switching-star")
        for eta in (5e-324, 1e100)
    ),
    *(f"{name}=1e7" for name in ("exp3-set:mas", "elp:mas", "elp-p:mas", "exp3-g:d")),
    *(f"{name}=5e-324" for name in ("elp:eta", "elp-p:delta", "exp3-dom:gamma", "exp3-g:gamma")),
    *(f"{name}=1" for name in ("elp-p:delta", "exp3-dom:gamma", "exp3-g:gamma")),
    "exp3-res:r=0",
    "exp3-set:share=5e-324",
    "exp3-set:share=0.5,eta=1e100",
    "exp3-set:share=0.5,eta=5e-324",
    "exp3-ix:eta=1e100,gamma=0",
    "exp3-ix:eta=1,gamma=1e100",
    "best-of-both-worlds:c=1e100",
    "switching-star:tau=9e15",
    "mini-batch:tau=9e15",
]


@pytest.mark.parametrize("name", EXTREMES)
def test_the_most_extreme_options_play_to_the_end(name):
    problem = game(graph="complete:3", losses="bernoulli:0.1,0.5,0.9", horizon=20_000)
    agent = finished(name, problem)
    agent = getattr(agent, "inner", agent)
    assert_distribution(agent.p if hasattr(agent, "p") else agent.probabilities)
    bound = theory.guarantee(name, problem)
    if isinstance(bound, str):
        assert bound.startswith("its guarantee is void here")
    else:
        assert bound.curve(np.array([20_000.0]))[0] > 0  # And so not NaN.


@pytest.mark.parametrize("options", [{"eta": 1e100}, {"share": 0.1}])
def test_exp3_set_plays_the_same_in_python_even_if_all_weights_underflow(options):
    class Plain(Exp3SET):
        def choose(self, context):
            return super().choose(context)

    env = gym.make("FeedbackGraph-Uninformed-v0", graph="complete:3", horizon=200)
    assert by_engine(Plain(**options), env, 0) == by_engine(Exp3SET(**options), env, 0)


@pytest.mark.parametrize(
    ("name", "graph", "assumed"),
    [
        ("best-of-both-worlds", "bandit:4", "c='theory'"),
        ("best-of-both-worlds:c=theory,alpha=2", "bandit:4", "alpha <= 2, but it may be 4"),
        ("q-ftrl:alpha=2", "bandit:4", "alpha <= 2, but it may be 4"),
        ("q-ftrl:eta=0.1", "bandit:4", "its own learning rate"),
        ("exp3-ix:tuning=high-probability,alpha=2", "bandit:4", "alpha <= 2"),
        ("elp:eta=0.2", "bandit:4", "eta is at most 1 / (2K), which is 0.125"),
        ("elp-p:eta=0.01", "bandit:4", "its own learning rate"),
        ("elp-p:mas=2", "bandit:4", "mas <= 2, but it may be 4"),
        ("exp3-g:gamma=0", "bandit:4", "gamma is above 0"),
        ("exp3-g-fractional:gamma=0.9", "revealing-action:4", "at most 1/2"),
        ("exp3-g:eta=0.3,gamma=0.1", "loopless-clique:4", "eta is at most gamma / 2"),
        ("exp3-res:r=0.5", "erdos-renyi:4,p=0.5", "an unknown r"),
        ("mini-batch", "erdos-renyi:4,p=0.5", "a fixed graph"),
        ("mini-batch:agent=q-ftrl,eta=0.1", "bandit:4", "its own learning rate"),
    ],
)
def test_an_option_that_voids_the_guarantee_is_noted(name, graph, assumed):
    options = {"graph": graph, "horizon": 20, "seeds": 1, "workers": 1}
    (note,) = fbg_agents.compare("informed", [name], **options).notes
    assert "its guarantee is void here" in note and assumed in note


@pytest.mark.parametrize("name", ["q-ftrl:alpha=4", "elp:eta=0.125", "exp3-g:eta=0.3,gamma=0.1"])
def test_an_option_that_keeps_the_guarantee_is_not(name):
    options = {"graph": "bandit:4", "horizon": 20, "seeds": 1, "workers": 1}
    assert not fbg_agents.compare("informed", [name], **options).notes


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("graph", "horizon"), [("bandit:1", 20), ("bandit:4", 1), ("star:4", 2)])
def test_tiny_problems(name, graph, horizon):
    problem = game(graph=graph, horizon=horizon)
    assert_distribution(finished(name, problem).probabilities)
    bound = build(name).guarantee(fbg_agents.core.bounds.Instance(problem))
    if name in NO_BOUND:
        assert re.search(NO_BOUND[name], bound)
    else:
        first, last = bound.curve(np.array([1.0, horizon]))
        assert 0 <= first <= last < np.inf
        if bound.kind == "finite-time":
            options = {"graph": graph, "horizon": horizon, "seeds": 10}
            assert regrets(name, **options).mean() <= last


@pytest.mark.parametrize("name", NAMES)
def test_the_order_of_the_arms_does_not_matter(name):
    first, last = (
        regrets(name, graph="bandit:3", losses=f"bernoulli:{means}", seeds=40, horizon=300)
        for means in ("0.2,0.6,0.6", "0.6,0.6,0.2")
    )
    assert abs(first.mean() - last.mean()) <= 4 * np.sqrt((first.var() + last.var()) / 40)


@pytest.mark.parametrize("name", WITHOUT_LOOPS)
@pytest.mark.parametrize("matrix", [[[0]], [[0, 0], [0, 0]], [[0, 1, 1], [0, 1, 1], [0, 1, 1]]])
def test_an_arm_that_nothing_reveals_is_named(name, matrix):
    graph = FeedbackGraph(matrix, labels="xyz"[: len(matrix)], self_loops="as-given")
    with pytest.raises(InputError, match="no arm reveals arm 'x'"):
        fbg_agents.make(name, gym.make("FeedbackGraph-Informed-v0", graph=graph))
    with pytest.raises(InputError, match="no arm reveals arm 'x'"):
        Driven(name, graph).play(0, np.zeros(len(matrix)))


@pytest.mark.parametrize(
    ("name", "graph", "reason"),
    [
        ("q-ftrl", WEAK, "strongly observable graph, but arm 1"),
        ("best-of-both-worlds", WEAK, "strongly observable graph, but arm 1"),
        ("exp3-g-fractional", "star:3", "every arm has one"),
        ("elp:eta=0.5", "bandit:3", "probability 1.5"),
        *[(name, WEAK, "arm 1 has no self-loop") for name in ("expban", "elp", "exp3-dom")],
        *[
            (name, WEAK, "arm 1 has no self-loop")
            for name in ("exp3-ix", "exp3-res", "tsallis-inf")
        ],
    ],
)
def test_refusals(name, graph, reason):
    with pytest.raises(InputError, match=reason):
        regrets(name, graph=graph, self_loops="as-given")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("elp:eta=0.1,mas=2", "only one"),
        *[
            (f"{name}=1e308", "must be a number")
            for name in ("hedge:eta", "exp3-set:mas", "exp3-g:d", "q-ftrl:eta", "elp:mas")
        ],
        ("exp3-set:share=0.6", "share must be"),
        ("exp3-set:share=0.1,anytime=true", "share needs a fixed learning rate"),
        ("elp-p:delta=0", "delta must be"),
        ("exp3-dom:gamma=2", "gamma must be"),
        ("exp3-g:alpha=0", "alpha must be"),
        ("exp3-g:alpha=2,d=1", "only one"),
        ("exp3-ix:tuning=high-prob", "Did you mean 'high-probability'"),
        ("exp3-ix:tuning=bandit,eta=0.1", "only one"),
        ("exp3-ix:gamma=0.1", "give eta too"),
        ("exp3-ix:alpha=2", "used only with"),
        ("exp3-res:r=1.5", "r must be"),
        ("tsallis-inf:estimator=rv", "reduced-variance"),
        ("best-of-both-worlds:c=0.5", "c must be"),
        ("best-of-both-worlds:c=theroy", "Did you mean 'theory'"),
        ("best-of-both-worlds:alpha=2", "used only with"),
    ],
)
def test_bad_options(name, reason):
    with pytest.raises(InputError, match=reason):
        build(name)


@pytest.mark.parametrize("name", ["exp3-g", "q-ftrl", "best-of-both-worlds"])
def test_a_changing_graph_that_is_not_strong_is_reported(name):
    sparse = game("uninformed", graph="erdos-renyi:4,p=0.5,loops=false", horizon=50)
    assert "not strongly observable" in finished(name, sparse).run_notes()[0]
    assert finished(name, game("unlearnable", reveal="uninformed")).run_notes() == []


def test_a_horizon_too_short_for_the_high_probability_bound_is_reported():
    short, enough = (game(graph="cliques:40,count=2", horizon=T) for T in (99, 100))
    (note,) = finished("exp3-ix:tuning=high-probability", short).run_notes()
    assert "K^2/(8 alpha) = 100" in note
    assert finished("exp3-ix:tuning=high-probability", enough).run_notes() == []
    assert finished("exp3-ix", short).run_notes() == []


def test_a_changing_graph_that_is_not_observable_is_reported():
    sparse = game(graph="erdos-renyi:4,p=0.2,loops=false", horizon=50)
    agent = finished("exp3-g:d=2", sparse)
    assert "were not observable" in agent.run_notes()[0]
    assert_distribution(agent.probabilities)
    weak = GraphSequence([WEAK, np.eye(3)], cycle=True, self_loops="as-given")
    assert finished("exp3-g:d=2", game(graph=weak, self_loops="as-given")).run_notes() == []


@pytest.mark.parametrize("name", [*NAMES, "exp3-g:d=2"])
def test_what_needs_no_solver_is_compiled(name):
    graphs = ["star:4"] if name.startswith(("elp", "expban")) else ["star:4", "erdos-renyi:4"]
    for graph in graphs:
        agent = build(name)
        problem = game(graph=graph)
        agent.reset(problem.problem, agent_rng(0))
        assert loop.is_compiled(agent, problem.run(0))


@pytest.fixture
def solved(monkeypatch):
    """The graphs whose linear program is asked for."""
    graphs, solve = [], invariants.fractional_domination

    def counted(graph, **options):
        graphs.append(graph)
        return solve(graph, **options)

    monkeypatch.setattr(invariants, "fractional_domination", counted)
    return graphs


def fresh_graphs(count, seed, self_loops="add"):
    """Graphs that no other test has put in a cache."""
    matrices = np.random.default_rng(seed).random((count, 11, 11)) < 0.5
    return [FeedbackGraph(matrix, self_loops=self_loops) for matrix in matrices]


def test_one_program_serves_all_rounds_seeds_and_agents(solved):
    (graph,) = fresh_graphs(1, 1)
    fbg_agents.compare("informed", ["elp", "elp-p"], graph=graph, seeds=4, workers=2, horizon=30)
    assert len(solved) == 1
    regrets("exp3-g-fractional", graph=fresh_graphs(1, 2, "as-given")[0], seeds=3, horizon=30)
    assert len(solved) == 2


def test_a_stored_cycle_is_solved_once_however_small_the_cache(solved, monkeypatch):
    monkeypatch.setattr(_planning, "_RECENT_BYTES", 0)
    regrets("elp", graph=GraphSequence(fresh_graphs(5, 3), cycle=True), seeds=2, horizon=20)
    assert len(solved) == 5


def test_a_cycle_read_from_observations_is_solved_once(solved):
    cycle = GraphSequence(fresh_graphs(3, 4), cycle=True)
    env = gym.make("FeedbackGraph-Informed-v0", graph=cycle, horizon=12)
    policy = fbg_agents.make("elp", env, seed=0)
    (obs, _) = env.reset(seed=0)
    for _ in range(12):
        obs = env.step(policy.predict(obs)[0])[0]
    assert len(solved) == 3


@pytest.mark.slow
def test_the_cache_lets_old_graphs_go(monkeypatch):
    monkeypatch.setattr(_planning, "_RECENT_BYTES", 10_000)
    cached = _planning.once_per_graph(lambda graph: graph.n_edges)
    graphs = fresh_graphs(50, 5)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(cached, graphs)) == [graph.n_edges for graph in graphs]
    alive = weakref.WeakSet(graphs)
    del graphs
    gc.collect()
    assert 1 <= len(alive) <= 5
