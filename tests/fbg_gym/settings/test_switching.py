"""Switching costs, the multi-scale walk, and the three algorithms for them."""

import math

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents import theory
from fbg_agents.adversarial import Exp3SET
from fbg_agents.core.bounds import Instance
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.extensions import MiniBatch, SwitchingCover
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.losses import Adaptive, Bernoulli
from support import (
    HIDDEN,
    INFORMED,
    UNINFORMED,
    FollowTheLeader,
    by_engine,
    by_hand,
    play_out,
    rounds,
)

SWITCHING, WALK = "FeedbackGraph-Switching-v0", "FeedbackGraph-MultiScaleWalk-v0"


def test_reward_and_regret_by_hand():
    table = [[0.25, 0.5], [0.25, 1.0], [0.0, 0.5], [0.5, 0.0]]
    env = gym.make(HIDDEN, graph="bandit:2", losses=table, switching_cost=2, oracle_info=True)
    steps = list(rounds(env, 0, lambda t: [0, 0, 1, 1][t - 1]))
    assert [reward for _, _, reward, _ in steps] == [-2.25, -0.25, -2.5, 0.0]
    assert [info["regret"] for *_, info in steps] == [2.0, 2.0, 4.5, 4.0]
    assert steps[2][1]["losses"].tolist() == [0, 0.5]


@pytest.mark.parametrize("name", ["Pricing", "Noisy", "DependentSleeping", "Routing"])
def test_the_cost_goes_on_any_problem_and_changes_nothing_else(name):
    free, paid = (
        gym.make(f"FeedbackGraph-{name}-v0", horizon=50, switching_cost=c) for c in (0, 0.5)
    )
    actions, regret = by_hand(FollowTheLeader, free, 3)
    expected = actions, pytest.approx(regret + 0.5 * (1 + np.count_nonzero(np.diff(actions))))
    assert by_hand(FollowTheLeader, paid, 3) == expected
    assert by_engine(FollowTheLeader, paid, 3) == expected
    kinds = [env.unwrapped.episode.ledger.kind for env in (free, paid)]
    assert kinds[1] == f"{kinds[0]} with switching costs"


def test_stats_show_the_arm_held():
    env = gym.make(SWITCHING, observation="stats", graph_in_obs=False, horizon=5)
    for action, obs, *_ in rounds(env, 0):
        assert obs in env.observation_space
        assert obs[-10:].tolist() == np.eye(10)[action].tolist()


def test_only_agents_that_allow_for_switches_keep_their_guarantee():
    agents = {"alone": FollowTheLeader, "exp3": "exp3", "batched": MiniBatch(FollowTheLeader)}
    results = fbg_agents.compare(SWITCHING, agents, seeds=2, horizon=100, workers=1)
    assert results.regret_kind == "pseudo-regret with switching costs"
    assert results.notes == (
        "alone: it assumes that switching arms is free.",  # It claims no guarantee.
        "exp3: its guarantee is void here: it assumes that switching arms is free.",
    )


def walk(seed, **options):
    env = gym.make(WALK, graph="complete:3", horizon=16, **options)
    return np.array([obs["losses"] for _, obs, *_ in rounds(env, seed)], np.float64)


def test_the_walk_has_the_covariance_of_its_tree_and_one_better_arm():
    def ancestors(t):
        return {t} | ancestors(t & (t - 1)) if t else set()

    game = gym.make(WALK, n_arms=2, horizon=16, sigma=0.02, eps=0).unwrapped.game
    levels = np.array([game.run(seed).losses.rows(1, 16)[:, 0] for seed in range(3000)])
    shared = [[len(ancestors(s) & ancestors(t)) for s in range(1, 17)] for t in range(1, 17)]
    assert np.cov(levels.T) / 0.02**2 == pytest.approx(np.array(shared), abs=0.4)
    losses = np.sort(walk(0), axis=1)
    assert losses[:, 1] - losses[:, 0] == pytest.approx((3 / 16) ** (1 / 3) / 36, abs=1e-6)
    assert (losses[:, 1] == losses[:, 2]).all()


def test_the_walk_is_clipped_and_scored_as_seen():
    losses = walk(1, sigma=1.0, eps=0.2)
    assert (losses.min(), losses.max()) == (0, 1)
    episode = gym.make(WALK, n_arms=3, horizon=16, sigma=1.0, eps=0.2).unwrapped.game.run(1)
    assert (episode.losses.rows(1, 16) == losses).all()


class Recorder(fbg_agents.Agent):
    def reset(self, problem, rng):
        self.horizon, self.told = problem.horizon, []

    def choose(self, context):
        return context.t % 2

    def update(self, feedback):
        self.told.append(feedback)  # It may keep the arrays.


def test_a_users_agent_gets_batch_means():
    table = np.arange(14).reshape(7, 2) / 16
    game = gym.make(HIDDEN, graph="star:2", losses=table).unwrapped.game
    agent = as_player(MiniBatch(Recorder, tau=3)).fresh(game, 0)
    assert next(loop.play(agent, game.run(0))).tolist() == [1, 1, 1, 0, 0, 0, 1]
    assert agent.inner.horizon == 3
    told = [(each.t, each.arms.tolist(), each.losses.tolist()) for each in agent.inner.told]
    assert told == [(1, [1], [3 / 16]), (2, [0, 1], [8 / 16, 9 / 16])]


def test_compiled_batches_equal_plain_ones_and_one_round_batches_the_inner_agent():
    class Plain(MiniBatch):
        def choose(self, context):
            return super().choose(context)

    env = gym.make(UNINFORMED, graph="cycle:6", losses="beta", horizon=200, switching_cost=1)
    game = env.unwrapped.game
    assert loop.is_compiled(as_player(MiniBatch(Exp3SET)).fresh(game, 0), game.run(0))
    assert not loop.is_compiled(as_player(Plain(Exp3SET)).fresh(game, 0), game.run(0))
    assert by_engine(MiniBatch(Exp3SET), env, 0) == by_engine(Plain(Exp3SET), env, 0)
    assert by_engine("mini-batch:agent=exp3-set,tau=1", env, 0) == by_hand("exp3-set", env, 0)


def test_a_users_compiled_agent_keeps_its_checks_inside_batches():
    @fbg_agents.jit
    class Overrun(fbg_agents.Agent):
        def choose(self, context):
            return int(np.zeros(2)[context.t - 1])

    game = gym.make(HIDDEN, graph="bandit:2", horizon=20).unwrapped.game
    agent = MiniBatch(Overrun, tau=3)  # Not probed, so its compiled code meets the error.
    agent.reset(game.problem, np.random.default_rng(0))
    assert loop.is_compiled(agent, game.run(0))
    with pytest.raises(IndexError):
        play_out(agent, game.run(0))


@pytest.mark.parametrize(
    ("inner", "env_id", "options"),
    [
        ("exp3-g", INFORMED, {"graph": "revealing-action:4"}),
        ("exp3-wix", "FeedbackGraph-Noisy-v0", {}),
    ],
)
def test_batches_pass_on_plans_and_readings(inner, env_id, options):
    env = gym.make(env_id, horizon=100, **options)
    assert by_engine(f"mini-batch:agent={inner},tau=1", env, 0) == by_hand(inner, env, 0)


def test_the_batch_length_and_the_bound_follow_the_tuning():
    game = gym.make(SWITCHING, graph="cliques:20,count=4", horizon=10**6).unwrapped.game
    agent = MiniBatch("exp3-set", mas=4)
    assert agent.batch_length(game.problem) == 55  # (2e6 / (4 ln 20))^(1/3) = 55.05
    bound = agent.guarantee(Instance(game)).curve(np.array([1e6]))[0]
    assert bound == pytest.approx(3 * (2 * math.log(20)) ** (1 / 3) * 1e4, rel=0.01)


def test_batches_void_a_guarantee_against_adaptive_losses():
    env = gym.make(INFORMED, graph="complete:2", losses=Adaptive(lambda t, actions, rng: [0, 1]))
    assert "do not react" in theory.guarantee("mini-batch:agent=hedge,tau=50", env)
    assert theory.guarantee("mini-batch:agent=hedge,tau=1", env).kind == "finite-time"


@pytest.mark.parametrize("agent", ["switching-cover", "mini-batch"])
def test_at_the_greatest_cost_there_is_a_bound_and_no_switch(agent):
    env = gym.make(SWITCHING, switching_cost=1e308, horizon=50)
    assert theory.guarantee(agent, env).curve(np.ones(1)) > 1e100
    assert len(set(by_engine(agent, env, 0)[0])) == 1


def test_the_star_never_switches_between_leaves():
    env = gym.make(SWITCHING, graph="star:6,hub=2", horizon=3000)
    actions = np.array(by_engine("switching-star", env, 0)[0])
    moved = np.flatnonzero(np.diff(actions))
    assert len(moved) > 100
    assert ((actions[moved] == 2) | (actions[moved + 1] == 2)).all()


def test_a_batch_of_the_star_by_hand():
    env = gym.make(SWITCHING, graph="star:2", losses=np.tile([0.5, 0.25], (8, 1)))
    game = env.unwrapped.game
    for seed in range(8):
        agent = as_player("switching-star:tau=4").fresh(game, seed)
        episode = game.run(0)
        arms = []
        for _ in range(2):  # p(centre) = 3/8 + 1/4, so the batch has floor(2.5) rounds.
            arms.append(agent.choose(episode.context()))
            agent.update(episode.play(arms[-1])[0])
        assert arms[0] == arms[1]
        assert agent.rounds_left == 0
        assert pytest.approx([1.6, 0.8] if arms[0] == 0 else [0, 0]) == agent.L


def test_the_cover_estimates_without_bias_and_keeps_its_bound_without_loops():
    graph = FeedbackGraph.from_edges(4, [0, 0, 0, 1, 1], [1, 2, 3, 0, 3], self_loops="as-given")
    means = np.array([0.8, 0.6, 0.2, 0.5])
    env = gym.make(SWITCHING, graph=graph, losses=Bernoulli(means), horizon=200_000)
    game = env.unwrapped.game
    agent = as_player("switching-cover").fresh(game, 0)
    _, regret = play_out(agent, game.run(0))
    assert pytest.approx(means, abs=0.1) == agent.L / 200_000
    bound = SwitchingCover().guarantee(Instance(game)).curve(np.array([2e5]))[0]
    assert bound == pytest.approx(3 * (3 * math.log(4)) ** (1 / 3) * 2e5 ** (2 / 3) + 1)
    assert regret < bound


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("switching-star", {"graph": "cycle:5"}, "an arm that reveals every arm"),
        ("switching-cover", {"graph": "star", "reveal": "hidden"}, "graph before"),
        ("mini-batch:agent=exp3-set", {}, "a fixed graph"),
        ("mini-batch:agent=exp33", {}, "Did you mean 'exp3'"),
        ("mini-batch:tua=3", {}, "'tua'"),
        ("mini-batch:tau=1e308", {}, "tau must be a whole number from 1 to"),
        ("exp3", {"switching_cost": -1}, "switching_cost must be"),
    ],
)
def test_refusals(agent, options, message):
    with pytest.raises(ValueError, match=message):
        fbg_agents.compare(INFORMED, [agent], env_kwargs=options)
