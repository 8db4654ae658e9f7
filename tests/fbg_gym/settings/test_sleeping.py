"""Sleeping experts."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents import theory
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym.graphs import GraphSequence
from fbg_gym.losses import Bernoulli, Table
from support import HIDDEN, by_engine, by_hand, rounds

SLEEPING, DEPENDENT = "FeedbackGraph-Sleeping-v0", "FeedbackGraph-DependentSleeping-v0"


def test_awake_sets_are_independent_coins_given_that_one_is_awake():
    chances = np.array([0.1, 0.5, 0.3])
    game = gym.make(SLEEPING, n_arms=3, awake=chances).unwrapped.game
    awake = game.run(0).losses.awake_rows(1, 100_000)
    for flags in itertools.product([False, True], repeat=3):
        chance = np.where(flags, chances, 1 - chances).prod() / (1 - 0.9 * 0.5 * 0.7) * any(flags)
        assert (awake == flags).all(axis=1).mean() == pytest.approx(chance, abs=0.006)


def test_every_round_follows_the_rules():
    means = np.array([0.2, 0.4, 0.6, 0.8])
    row = np.float32([0.2, 0.4, 0.6, 0.8])
    losses = Table([row], order="iid")
    options = {"graph": "cycle:4", "losses": losses, "reveal": "informed", "oracle_info": True}
    env = gym.make(SLEEPING, horizon=200, **options)
    rng = np.random.default_rng(0)
    cycle = np.abs(np.subtract.outer(range(4), range(4))) != 2
    loops = np.eye(4, dtype=bool)
    (obs, _), regret = env.reset(seed=0), 0.0
    for arm in rng.integers(4, size=200):
        awake = env.unwrapped.action_masks()
        graph = cycle & np.outer(awake, awake) | loops
        assert obs["awake"].tolist() == awake.tolist()
        assert obs["graph"].tolist() == graph.ravel().tolist()
        obs, reward, _, _, info = env.step(arm)
        assert obs["observed"].tolist() == graph[arm].tolist()
        assert obs["losses"].tolist() == (np.where(awake, row, 1) * graph[arm]).tolist()
        assert reward == -obs["losses"][arm]
        regret += (means[arm] if awake[arm] else 1) - means[awake].min()
        assert info["regret"] == pytest.approx(regret, abs=1e-4)


@pytest.mark.slow
def test_with_everyone_awake_auer_n_is_ucb_n():
    options = {"graph": "cycle:6", "horizon": 2000}
    plain = by_hand("ucb-n", gym.make(HIDDEN, **options), 4)
    assert by_engine("auer-n:c=2", gym.make(SLEEPING, awake=1, **options), 4) == plain
    assert by_engine("ucb-slg:c=2", gym.make(SLEEPING, awake=1, **options), 4) == plain


def test_a_guarantee_is_a_curve_or_says_why_not():
    env = gym.make(HIDDEN, graph="bandit", losses=Bernoulli([0.25, 0.75]))
    bound = theory.guarantee("auer-n", env).curve(np.array([1, np.e]))
    assert bound[1] - bound[0] == pytest.approx(4 * 5 / 0.5)
    assert "c of at least 2" in theory.guarantee("auer-n:c=1", env)
    assert "awake sets" in theory.guarantee("ucb-slg", DEPENDENT)


def test_ucb_slg_keeps_one_table_per_set_and_never_plays_a_sleeper():
    env = gym.make(SLEEPING, n_arms=5, graph="complete", horizon=2000)
    game = env.unwrapped.game
    agent = as_player("ucb-slg").fresh(game, 0)
    actions = np.concatenate(list(loop.play(agent, game.run(0))))
    awake = game.run(0).losses.awake_rows(1, 2000)
    assert awake[np.arange(2000), actions].all()
    sets, counts = np.unique(awake, axis=0, return_counts=True)
    assert agent.sets.used == 31
    assert sorted(agent.counts[:31].tolist()) == sorted((sets * counts[:, None]).tolist())


@pytest.mark.parametrize(
    ("awake", "n_arms"), [(0.5, 6), (0.5, 40), (0.999, 40), (1e-4, 40), (1, 9), ([[0], [1, 2]], 40)]
)
def test_the_problem_bounds_the_expected_number_of_awake_sets(awake, n_arms):
    game = gym.make(SLEEPING, n_arms=n_arms, awake=awake, horizon=5000).unwrapped.game
    runs = (game.run(seed).losses.awake_rows(1, 5000) for seed in range(20))
    seen = np.mean([len({row.tobytes() for row in rows}) for rows in runs])
    assert seen <= game.problem.awake_sets <= 4 * seen


def test_ucb_slg_is_refused_before_round_one_if_its_tables_could_not_fit():
    large = {"n_arms": 200, "horizon": 10**6}
    with pytest.raises(ValueError, match=r"cannot play this problem: .*1,000,000 awake sets"):
        fbg_agents.make("ucb-slg", gym.make(SLEEPING, **large))
    for awake in (0.9999, [[0, 1], [2, 3]]):
        game = gym.make(SLEEPING, awake=awake, **large).unwrapped.game
        assert as_player("ucb-slg").refusal(game) is None


def test_pooling_the_sets_costs_a_fifth_of_each_round():
    results = fbg_agents.compare(
        DEPENDENT, ["auer-n", "ucb-slg"], seeds=3, horizon=20_000, workers=1
    )
    assert results.regret_kind == "generalised sleeping regret"
    assert results.final_regret("auer-n") == pytest.approx([4000] * 3, rel=0.05)
    assert results.final_regret("ucb-slg").max() < 30
    assert [note.split(":")[0] for note in results.notes] == ["auer-n"]


def test_the_two_regrets_by_hand():
    options = {"awake": [[1, 0], [0]], "means": [[0.5, 0.2], [0.8]], "chances": [0.25, 0.75]}
    for regret, gap in ("generalised", 0), ("sleeping", 0.65 - 0.5):
        env = gym.make(DEPENDENT, regret=regret, horizon=4000, **options)
        steps = list(rounds(env, 0, lambda t: 0))
        both = np.array([obs["observed"][1] for _, obs, *_ in steps], bool)
        own = np.array([obs["losses"][0] for _, obs, *_ in steps])
        shares = both.mean(), own[both].mean(), own[~both].mean()
        assert shares == pytest.approx((0.25, 0.2, 0.8), abs=0.04)
        assert steps[-1][3]["regret"] == pytest.approx(gap * both.sum())


class FirstAwake(fbg_agents.Agent):
    settings = ("sleeping",)

    def choose(self, context):
        return context.awake[0]


def test_a_users_agent_gets_the_awake_arms_on_any_graphs():
    env = gym.make(SLEEPING, graph="erdos-renyi:p=0.5", losses=Bernoulli([0.1, 0.2, 0.3]))
    assert by_engine(FirstAwake, env, 0) == by_hand(FirstAwake, env, 0)
    assert by_engine(FirstAwake, env, 0)[1] == 0
    with pytest.raises(ValueError, match="plays the sleeping setting, not the standard one"):
        fbg_agents.make(FirstAwake, HIDDEN)


def test_a_policy_sees_a_second_reset():
    env = gym.make(SLEEPING)
    policy = fbg_agents.make(FirstAwake, env)
    for seed in range(10):
        obs, _ = env.reset(seed=seed)
        assert policy.predict(obs)[0] == np.argmax(obs["awake"])


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (SLEEPING, {"awake": 0}, "awake must be"),
        (SLEEPING, {"awake": [0.5, 0.5]}, "2 chances for 10 arms"),
        (SLEEPING, {"awake": [0] * 10}, "some arm must"),
        (SLEEPING, {"awake": [[0], []]}, "non-empty"),
        (SLEEPING, {"awake": [[0, 10]]}, "0 to 9"),
        (SLEEPING, {"awake": [[0, 1], [1, 0]]}, "twice"),
        (SLEEPING, {"awake": [[0], [1]], "chances": [0.5, 0.6]}, "sum to 1.1"),
        (SLEEPING, {"chances": [1]}, "list of awake sets"),
        (SLEEPING, {"losses": np.zeros((5, 3))}, "order='iid'"),
        (DEPENDENT, {"awake": [[0], [1]]}, "means= needs"),
        (DEPENDENT, {"means": [[0.5], [0.5] * 3]}, "one per arm"),
        (DEPENDENT, {"regret": "generalized"}, "'generalised'"),
    ],
)
def test_bad_options(env_id, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **options)


@pytest.mark.slow
@pytest.mark.parametrize("reveal", ["informed", "uninformed"])
@pytest.mark.parametrize(
    "graph", ["star:6", "erdos-renyi:6,p=0.4", GraphSequence(["star:6", "cycle:6"], cycle=True)]
)
def test_the_compiled_loop_cuts_any_graph_down_as_the_env_does(graph, reveal):
    env = gym.make(SLEEPING, graph=graph, reveal=reveal, horizon=300)
    game = env.unwrapped.game
    for name in "auer-n", "exp3-set":
        assert loop.is_compiled(as_player(name).fresh(game, 0), game.run(0))
        assert by_engine(name, env, 2) == by_hand(name, env, 2)
