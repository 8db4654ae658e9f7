"""What every MDP agent must do, and what optimistic value iteration does."""

import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import fbg_agents
from fbg_agents.cli import main
from fbg_agents.experiments.resolve_agents import as_player
from fbg_agents.mdp import NAMES, MDPAgent, MDPFeedback, OptimisticVI, PlainOptimisticVI, engine
from fbg_agents.verify import runner
from fbg_gym import InputError
from fbg_gym.wrappers import FlatObservation, RegretReward
from support import by_hand

INVENTORY, TABULAR = "FeedbackGraph-Inventory-v0", "FeedbackGraph-TabularMDP-v0"
PROBLEMS = [
    (INVENTORY, {"horizon": 300}),
    (INVENTORY, {"horizon": 33, "graph": "complete", "reveal": "informed"}),
    (TABULAR, {"horizon": 200, "start": [0.2] * 5, "graph": "erdos-renyi:p=0.2,seed=0"}),
    (TABULAR, {"horizon": 9, "n_states": 1, "n_actions": 1, "episode_length": 1}),
]


class Softmin(MDPAgent):
    """A user's agent, whose policy is random and which draws numbers of its own."""

    def reset(self, problem, rng):
        super().reset(problem, rng)
        self.total = np.zeros((problem.n_states, problem.n_actions))

    def plan(self, episode):
        noise = self.rng.random((self.problem.episode_length, *self.total.shape))
        weights = np.exp(noise - self.total / episode)
        return weights / weights.sum(axis=2, keepdims=True)

    def update(self, feedback):
        self.total[feedback.states, feedback.actions] += feedback.losses * feedback.next_states


class Fixed(MDPAgent):
    def __init__(self, policy):
        self.policy = policy

    def plan(self, episode):
        return self.policy


class InPython(OptimisticVI):
    def plan(self, episode):
        return super().plan(episode)


contract = pytest.mark.parametrize("agent", [*NAMES, "optimistic-vi:scale=0.01", Softmin], ids=str)


def by_engine(agent, env, seed):
    game = env.unwrapped.game
    blocks = engine.play(as_player(agent).fresh(game, seed), game.run(seed))
    actions, regret = map(np.concatenate, zip(*blocks, strict=True))
    return actions.tolist(), regret


def final(agent, env_id=INVENTORY, seeds=3, **options):
    results = fbg_agents.compare(env_id, {"it": agent}, seeds=seeds, env_kwargs=options, workers=1)
    return results.final_regret("it")


@contract
def test_the_engine_and_a_step_loop_take_the_same_actions(agent):
    for seed, (env_id, options) in enumerate(PROBLEMS):
        env = gym.make(env_id, **options)
        assert by_engine(agent, env, seed)[0] == by_hand(agent, env, seed)[0]


@contract
def test_evaluate_policy_on_many_envs_replays_single_runs(agent):
    venv, regrets = make_vec_env(TABULAR, 3, seed=5, env_kwargs={"horizon": 40}), {}

    def keep(local, _):
        if local["done"]:
            regrets.setdefault(local["i"], local["info"]["regret"])

    evaluate_policy(fbg_agents.make(agent, venv, seed=5), venv, n_eval_episodes=6, callback=keep)
    env = gym.make(TABULAR, horizon=40)
    assert regrets == {i: by_hand(agent, env, 5 + i)[1] for i in range(3)}


@contract
def test_pickling_midway_and_asking_twice_change_nothing(agent):
    env = gym.make(TABULAR, horizon=60)
    expected, _ = by_hand(agent, env, 2)
    policy = fbg_agents.make(agent, env, seed=2)
    (obs, _) = env.reset(seed=2)
    for t, action in enumerate(expected):
        if t == 22:
            env, policy = pickle.loads(pickle.dumps((env, policy)))
        assert policy.predict(obs)[0] == policy.predict(obs)[0] == action
        obs, *_ = env.step(action)


@contract
def test_reset_forgets_the_last_run(agent):
    game = gym.make(TABULAR, horizon=60).unwrapped.game
    learner = as_player(agent).agent
    played = []
    for seed in (1, 0, 1):
        actor = engine.Actor(learner, game.problem, np.random.default_rng(seed))
        played.append(next(engine.play(actor, game.run(seed)))[0].tolist())
    assert played[0] == played[2] != played[1]


@contract
def test_ties_do_not_go_to_the_first_action(agent):
    game = gym.make(TABULAR).unwrapped.game
    player = as_player(agent)
    firsts = [player.fresh(game, seed).act(0, 0) for seed in range(450)]
    assert np.bincount(firsts) == pytest.approx([150] * 3, abs=40)  # 4 sigma.


@contract
def test_what_is_not_revealed_changes_no_action(agent):
    rng = np.random.default_rng(0)
    transitions = np.zeros((3, 2, 3))
    losses = rng.random((3, 2))
    transitions[:, :, :2] = rng.dirichlet(np.ones(2), (3, 2))  # Nothing leads to state 2.
    played = []
    for losses[2] in ([0, 1], [1, 0]):
        env = gym.make(TABULAR, transitions=transitions, losses=losses, graph="same-state")
        played.append(by_engine(agent, env, 0)[0])
    assert played[0] == played[1]


@contract
def test_it_is_refused_on_a_bandit(agent):
    with pytest.raises(InputError, match=r"mdp setting, not the standard one. .* fit: .*ucb-n"):
        fbg_agents.compare("hidden", [agent])


def test_every_bandit_agent_is_refused_on_an_mdp():
    env = gym.make(INVENTORY)
    for name in set(fbg_agents.names()) - set(NAMES):
        assert "not the mdp one" in as_player(name).refusal(env.unwrapped.game), name
    with pytest.raises(InputError, match=r"ucb-n cannot play .* fit: optimistic-vi, "):
        fbg_agents.make("ucb-n", env)


def test_an_agent_that_needs_the_graph_gets_it_or_is_refused():
    agent = Softmin()
    agent.needs = fbg_agents.Needs(graph="before")
    with pytest.raises(InputError, match="needs the graph before each round, but reveal is"):
        fbg_agents.make(agent, INVENTORY)
    env = gym.make(INVENTORY, reveal="informed", graph_in_obs=False)
    policy = fbg_agents.make(agent, env)
    policy.predict(env.reset()[0])
    assert policy.agent.problem.graph.reveals(1).tolist() == [0, 1, 6, 7]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (np.zeros(6, int), r"Fixed's policy has shape \(6,\)"),
        (np.full((5, 6), -1), "action -1 at step 0 in state 0"),
        (np.full((5, 6), 0.5), "integers from 0 to 5"),
        (np.full((5, 6, 6), 0.1), "sums to 0.6"),
        (None, "array of numbers"),
    ],
)
def test_a_bad_policy_is_named(policy, message):
    with pytest.raises(InputError, match=message):
        final(Fixed(policy))


def test_predict_refuses_observations_that_it_cannot_follow():
    env = gym.make(INVENTORY)
    policy = fbg_agents.make("optimistic-vi", env)
    start = env.reset()
    for obs, message in [
        (start, "pass obs"),
        (env.step(0)[0], "from reset"),
        (gym.make(TABULAR).reset()[0], "Make a policy for this env"),
    ]:
        with pytest.raises(InputError, match=message):
            policy.predict(obs)
    with pytest.raises(InputError, match="flattens"):
        fbg_agents.make("optimistic-vi", FlatObservation(env))


def test_the_compiled_loop_equals_the_python_one_across_blocks(monkeypatch):
    monkeypatch.setattr(engine, "_WORK_PER_BLOCK", 5000)
    agents = {"compiled": OptimisticVI(scale=0.05), "python": InPython(scale=0.05)}
    assert [engine.is_compiled(agent) for agent in agents.values()] == [True, False]
    options = {"start": [0.2] * 5, "horizon": 1203}
    results = fbg_agents.compare(TABULAR, agents, seeds=1, env_kwargs=options, workers=1)
    assert np.array_equal(results.curves("compiled"), results.curves("python"))
    _, regret = by_engine(agents["compiled"], gym.make(TABULAR, **options), 0)
    assert np.array_equal(results.curves("compiled")[0], regret[results.checkpoints - 1])


def test_compare_scores_each_policy_by_exact_evaluation():
    env = gym.make(TABULAR, episodes=30)
    policy = fbg_agents.make("optimistic-vi:scale=0.05", env, seed=0)
    (obs, _) = env.reset(seed=0)
    mdp, expected = env.unwrapped.mdp, 0.0
    for t in range(150):
        obs, *_ = env.step(policy.predict(obs)[0])
        expected += (mdp.evaluate(policy.agent.state.policy) - mdp.optimal_value) * (t % 5 == 0)
    assert final("optimistic-vi:scale=0.05", TABULAR, 1, episodes=30) == pytest.approx([expected])


def test_the_env_s_regret_has_the_expectation_of_the_exact_one():
    env = gym.make(INVENTORY, episodes=1000, oracle_info=True)
    agent = Fixed(np.random.default_rng(0).dirichlet(np.ones(6), (5, 6)))
    policy = fbg_agents.make(agent, env, seed=0)
    (obs, _) = env.reset(seed=0)
    regrets = [0.0]
    for _ in range(5000):
        obs, *_, info = env.step(policy.predict(obs)[0])
        regrets.append(info["regret"])
    exact = env.unwrapped.mdp.evaluate(agent.policy) - env.unwrapped.mdp.optimal_value
    episodes = np.diff(regrets[::5])
    assert episodes.mean() == pytest.approx(exact, abs=4 * episodes.std() / 1000**0.5)
    assert final(agent, seeds=1, episodes=10) == pytest.approx([10 * exact], abs=1e-12)


def test_an_optimal_policy_has_no_regret_of_either_kind():
    env = gym.make(TABULAR, instance_seed=1, start=[0.2] * 5, episodes=20)
    env.reset()
    agent = Fixed(env.unwrapped.mdp.optimal_q.argmin(axis=2))
    assert by_hand(agent, env, 0)[1] == by_engine(agent, env, 0)[1][-1] == 0


def test_a_plan_worked_by_hand():
    env = gym.make(TABULAR, n_states=2, n_actions=2, episode_length=2, episodes=10)
    agent = OptimisticVI(scale=0.1)
    agent.reset(env.unwrapped.game.problem, np.random.default_rng(0))
    for losses, after in (([0.75, 1, 0.5], [0, 1, 0]), ([0.75, 0.5, 0.5], [0, 0, 0])):
        agent.update(MDPFeedback(1, 0, 0, 0, *map(np.array, ([0, 0, 1], [0, 1, 0], losses, after))))
    bonus = 0.1 * math.sqrt(math.log(2 * 4 * 2**2 * 10 / 0.05) / (2 * 2))
    last = 0.75 - bonus  # State 1 has an untried action, so its value is 0.
    assert agent.plan(1)[0].tolist() == [1, 1]
    expected = [[0.75 + last / 2 - 2 * bonus, 0], [last, 0]]
    assert agent.values == pytest.approx(np.array(expected), abs=1e-12)


def test_one_state_and_one_step_is_ucb_n_with_a_fixed_logarithm():
    env = gym.make(TABULAR, n_states=1, n_actions=4, episode_length=1, graph="cycle", horizon=400)
    actions, _ = by_engine("optimistic-vi:ties=lowest", env, 0)
    env.reset(seed=0)
    total = np.zeros(4)
    count = np.zeros(4)
    log_term = math.log(2 * 4 * 400 / 0.05)
    for action in actions:
        n = np.maximum(count, 1)
        assert action == np.where(count, total / n - np.sqrt(log_term / (2 * n)), -np.inf).argmin()
        obs, *_ = env.step(action)
        total = total + obs["losses"]
        count = count + obs["observed"]


def test_the_baseline_plays_as_if_the_graph_were_empty():
    plain = by_engine("optimistic-vi-plain", gym.make(INVENTORY), 0)[0]
    assert plain == by_engine("optimistic-vi", gym.make(INVENTORY, graph="empty"), 0)[0]
    assert plain != by_engine("optimistic-vi", gym.make(INVENTORY), 0)[0]


def test_values_stay_optimistic_as_they_rise(monkeypatch):
    monkeypatch.setattr(engine, "_WORK_PER_BLOCK", 216 * 50)
    game = gym.make(INVENTORY, episodes=10_000).unwrapped.game
    actor = as_player("optimistic-vi").fresh(game, 0)
    run = game.run(0)
    values = np.array([actor.agent.values for _ in engine.play(actor, run)])
    assert (values <= run.mdp.optimal_q.min(axis=2)).all()
    assert values[-1, 0, 0] > 0.7 * run.mdp.optimal_value


def test_inventory_regret_falls_with_the_graph_to_its_known_figures():
    empty, censored, complete = (
        final("optimistic-vi:ties=lowest", seeds=1, graph=graph, episodes=20_000).mean()
        for graph in ("empty", "censored", "complete")
    )
    assert (empty, censored) == pytest.approx((1580, 510), rel=0.05)
    assert complete < 10


def test_ppo_learns_the_inventory_and_enters_a_comparison():
    options = {"episodes": 20, "graph": "empty"}
    env = RegretReward(gym.make(INVENTORY, **options))
    settings = {"gamma": 0, "n_steps": 256, "batch_size": 128, "n_epochs": 4, "learning_rate": 0.01}
    model = PPO("MultiInputPolicy", env, seed=100, **settings)
    before = final(model, seeds=2, **options).mean()
    assert final(model.learn(1024), seeds=2, **options).mean() < before / 2


def test_the_command_line_picks_the_mdp_agents_and_names_the_regret(capsys):
    command = ["compare", "inventory", "-o", "episodes=20", "--seeds", "2", "--workers", "1"]
    assert main([*command, "--no-files"]) == 0
    text = capsys.readouterr().out
    assert all(word in text for word in ("Final episodic regret, over 2 seeds", *NAMES))


def test_a_sweep_plays_an_mdp_from_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("p.npy", np.full((2, 2, 2), 0.5))
    np.save("l.npy", np.eye(2))
    (tmp_path / "sweep.toml").write_text(
        'version = 1\nseeds = 2\nagents = ["optimistic-vi"]\n[[problems]]\nenv = "tabular-mdp"\n'
        'transitions = "p.npy"\nlosses = "l.npy"\nepisodes = 5\ngrid.graph = ["empty", "complete"]'
    )
    assert main(["run", "sweep.toml", "--workers", "1"]) == 0
    assert capsys.readouterr().out.count("episodic regret") == 2


def test_the_claim_fails_for_an_agent_that_ignores_side_observations():
    stand_ins = {"optimistic-vi": PlainOptimisticVI}
    assert not runner.run(
        *runner.select(["mdp"]), quick=True, workers=1, stand_ins=stand_ins
    ).passed


def test_a_method_replaced_on_the_built_in_class_is_the_one_that_plays(monkeypatch):
    steps = []
    monkeypatch.setattr(OptimisticVI, "update", lambda self, feedback: steps.append(feedback))
    fbg_agents.compare("inventory", ["optimistic-vi"], seeds=1, horizon=10, workers=1)
    assert len(steps) == 10
