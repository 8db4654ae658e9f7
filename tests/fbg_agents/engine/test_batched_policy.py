"""The policy's compiled path, against the engine and against agents that are called one by one."""

import copy
import gc
import pickle
import traceback
import weakref

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import fbg_agents
from fbg_agents.core.agent import agent_rng
from fbg_agents.engine import policy_row
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.losses import Bernoulli
from numpy_agents import NumpyExp3SET
from support import HIDDEN, INFORMED, UNINFORMED, FollowTheLeader, by_engine, by_hand

UsersExp3SET = fbg_agents.jit(NumpyExp3SET)
N, HORIZON = 3, 12
PER_EPISODE = "erdos-renyi:6,p=0.4,redraw=episode"
CASES = {
    "hidden": ("ucb-n", HIDDEN, {}),
    "random draws": ("ts-n", HIDDEN, {"n_arms": 70}),
    "changing graphs, after": ("exp3-set", UNINFORMED, {"graph": "erdos-renyi:9,p=0.3"}),
    "changing graphs, before": ("exp3-set", INFORMED, {"graph": "erdos-renyi:11,p=0.3"}),
    "plans after round 1": ("exp3-set", UNINFORMED, {"graph": PER_EPISODE}),
    "graph left out": ("exp3-set", INFORMED, {"graph": "star:5", "graph_in_obs": False}),
    "switching cost": ("ts-n", "FeedbackGraph-Switching-v0", {}),
    "sleeping": ("auer-n", "FeedbackGraph-Sleeping-v0", {}),
    "features": ("lin-ucb-n", "FeedbackGraph-Contextual-v0", {}),
    "readings": ("exp3-wix", "FeedbackGraph-Noisy-v0", {}),
    "python": (FollowTheLeader, HIDDEN, {}),
    "user's jit": (UsersExp3SET, INFORMED, {}),
}
SLOW = {"sleeping", "features", "readings", "user's jit"}  # They compile much.
EACH_CASE = [
    pytest.param(*case, id=name, marks=[pytest.mark.slow] if name in SLOW else [])
    for name, case in CASES.items()
]


class Reference:
    """One env's agent, called through its own methods on the records of the game itself."""

    def __init__(self, agent, game, seed):
        self.agent = copy.deepcopy(as_player(agent).agent)
        self.game = game
        self.agent_rng = agent_rng(seed)
        self.env_rng = np.random.default_rng(seed)
        self.reset()

    def reset(self):
        self.episode = self.game.start(self.env_rng)
        self.agent.reset(self.game.problem, self.agent_rng)
        self.arm = self.agent.choose(self.episode.context())

    def step(self):
        self.agent.update(self.episode.play(self.arm)[0])
        if self.episode.t < self.game.horizon:
            self.arm = self.agent.choose(self.episode.context())


@pytest.mark.slow
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("agent", "env_id", "options"), EACH_CASE)
def test_the_first_episodes_of_a_batch_are_the_runs_of_compare(agent, env_id, options, mode):
    envs = gym.make_vec(env_id, N, autoreset_mode=mode, horizon=60, **options)
    policy = fbg_agents.make(agent, envs, seed=5)
    obs, _ = envs.reset(seed=5)
    actions = []
    for _ in range(60):
        actions.append(policy.predict(obs)[0])
        obs, _, _, _, info = envs.step(actions[-1])
    results = fbg_agents.compare(
        env_id,
        {"it": agent},
        seeds=[5, 6, 7],
        metrics=["actions"],
        workers=1,
        env_kwargs={"horizon": 60, **options},
    )
    assert np.array_equal(np.transpose(actions), results.metric("actions", "it"))
    assert np.array_equal(info.get("final_info", info)["regret"], results.final_regret("it"))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("agent", "env_id", "options"), EACH_CASE)
def test_a_batch_goes_on_across_autoresets_partial_resets_and_pickling(
    agent, env_id, options, mode
):
    envs = gym.make_vec(env_id, N, autoreset_mode=mode, horizon=HORIZON, **options)
    policy = fbg_agents.make(agent, envs, seed=5)
    references = [Reference(agent, envs.unwrapped.game, 5 + e) for e in range(N)]
    obs, _ = envs.reset(seed=5)
    for step in range(4 * HORIZON):
        actions = policy.predict(obs)[0]
        assert actions.tolist() == [each.arm for each in references], step
        if step % 17 == 9:
            policy = pickle.loads(pickle.dumps(policy))
        mask = np.array([each.episode.t == HORIZON for each in references])
        if mode is not AutoresetMode.DISABLED:
            mask[:] = False
        mask |= (np.arange(N) == 1) & (step in (3, 20))  # In the middle of an episode.
        if mask.any():
            obs, _ = envs.reset(options={"reset_mask": mask})
            for e in np.flatnonzero(mask):
                references[e].reset()
            continue
        obs = envs.step(actions)[0]
        for each in references:
            if each.episode.t == HORIZON:
                each.reset()
            else:
                each.step()
                if each.episode.t == HORIZON and mode is AutoresetMode.SAME_STEP:
                    each.reset()


@pytest.mark.parametrize(
    ("agent", "env_id", "options"), [case for case in EACH_CASE if case.id != "python"]
)
def test_only_the_first_rounds_are_played_in_python(agent, env_id, options, monkeypatch):
    calls = []
    act = policy_row.Row.act
    monkeypatch.setattr(policy_row.Row, "act", lambda *given: calls.append(1) or act(*given))
    env = gym.make(env_id, horizon=50, **options)
    assert by_hand(agent, env, 2) == by_engine(agent, env, 2)
    assert 1 <= len(calls) <= 2


@pytest.mark.slow
def test_an_agent_that_does_not_need_the_graph_still_gets_it():
    env = gym.make("FeedbackGraph-Contextual-v0", graph="cycle:6", horizon=40)
    assert by_hand("squarecb-ug", env, 1) == by_engine("squarecb-ug", env, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "key", "value", "words"),
    [
        ("sleeping", "awake", 0, "No arm is awake"),
        ("features", "features", 1e31, "within 1e"),
        ("readings", "readings", np.inf, "finite"),
    ],
)
def test_a_settings_fields_are_checked_in_mid_episode(case, key, value, words):
    _, policy, obs = after_some_rounds(*CASES[case][:2])
    obs[key][1] = value
    with pytest.raises(InputError, match=words):
        policy.predict(obs)


def after_some_rounds(agent="ts-n", env_id=HIDDEN, **options):
    envs = gym.make_vec(env_id, N, **options)
    policy = fbg_agents.make(agent, envs, seed=0)
    obs, _ = envs.reset(seed=0)
    for _ in range(5):
        obs = envs.step(policy.predict(obs)[0])[0]
    return envs, policy, obs


@pytest.mark.parametrize(
    ("key", "change", "words"),
    [
        ("losses", lambda x: x + np.float32([[0], [np.nan], [0]]), "finite"),
        ("losses", lambda x: x + np.float32([[0], [0], [2]]), r"lie in \[0, 1\]"),
        ("losses", lambda x: x[:, :-1], "made for 10 arms"),
        ("losses", lambda x: x.astype(str), "finite"),
        ("observed", lambda x: x * np.int8([[1], [0], [1]]), "is missing"),
        ("observed", lambda x: x[:2], "made for 10 arms"),
        ("progress", lambda x: x * np.float32([[1], [1], [2]]), "every observation"),
        ("progress", lambda x: x * np.nan, "finite"),
    ],
)
def test_a_bad_observation_in_mid_episode_is_refused_and_the_run_goes_on(key, change, words):
    envs, policy, obs = after_some_rounds()
    twin = after_some_rounds()[1]
    with pytest.raises(InputError, match=words):
        policy.predict({**obs, key: change(obs[key])})
    for _ in range(20):
        actions = policy.predict(obs)[0]
        assert np.array_equal(actions, twin.predict(obs)[0])
        obs = envs.step(actions)[0]


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, np.ndarray.tolist, lambda x: x.astype(np.float32)]
)
def test_other_layouts_and_overruled_actions_give_the_same_run(convert):
    envs, policy, obs = after_some_rounds("exp3-set", INFORMED)
    twin = copy.deepcopy(policy)
    for step in range(30):
        given = {key: convert(values) for key, values in obs.items()} if step % 5 > 1 else obs
        actions = policy.predict(given)[0]
        assert np.array_equal(actions, twin.predict(obs)[0])
        obs = envs.step((actions + step % 2) % 10)[0]
    assert np.array_equal(policy.agent.probabilities, twin.agent.probabilities)


def test_the_agent_that_was_asked_for_stays_up_to_date_and_can_be_changed():
    envs, policy, obs = after_some_rounds("exp3-set", UNINFORMED)
    agent = policy.agent
    before = agent.sum_Q
    obs = envs.step(policy.predict(obs)[0])[0]
    assert agent.sum_Q > before > 0
    agent.sum_Q = 1e6
    policy.predict(obs)
    assert policy.agent is agent and agent.sum_Q > 1e6


def test_an_episodes_own_graph_is_played_or_asked_for():
    options = {"losses": Bernoulli([0.9, 0.1, 0.5, 0.7, 0.4]), "horizon": 40}
    expected = by_engine("exp3-set", gym.make(INFORMED, graph=np.tri(5), **options), 0)[0]

    def play(env, told):
        policy = fbg_agents.make("exp3-set", env, seed=0)
        obs, _ = env.reset(seed=0, options={"graph": np.tri(5)})
        for _ in range(40):
            action, _ = policy.predict(obs, graph=env.unwrapped.disclosed_graph if told else None)
            obs = env.step(action)[0]
            yield action

    assert list(play(gym.make(INFORMED, graph="star:5", **options), False)) == expected
    sparse = gym.make(INFORMED, graph="star:5", graph_in_obs=False, **options)
    assert list(play(sparse, True)) == expected
    with pytest.raises(InputError, match="disclosed_graph"):
        list(play(sparse, False))


def with_graph_changed(env, change):
    shape = change(env.observation_space["graph"].sample()).shape
    space = gym.spaces.Dict(
        {**env.observation_space, "graph": gym.spaces.Box(0, 1, shape, np.int8)}
    )
    return gym.wrappers.TransformObservation(
        env, lambda obs: {**obs, "graph": change(obs["graph"])}, space
    )


def test_a_graph_that_a_wrapper_has_cut_is_refused_and_one_made_square_is_read():
    env = gym.make(INFORMED, n_arms=40, horizon=30)
    with pytest.raises(InputError, match="has 40 cells, and 40 arms need 1,600"):
        by_hand("exp3-set", with_graph_changed(env, lambda flat: flat[:40]), 0)
    square = with_graph_changed(env, lambda flat: flat.reshape(40, 40))
    assert by_hand("exp3-set", square, 0) == by_engine("exp3-set", env, 0)


STRIDE = 1
KEPT = []


@fbg_agents.jit
class Scripted(fbg_agents.Agent):
    """Plays as a global says. It replaces an array each round, and can fail in round 7."""

    def reset(self, problem, rng):
        self.table = np.zeros(7)
        self.latest = np.zeros(1)
        KEPT.append(weakref.ref(self.table))

    def choose(self, context):
        self.latest = self.latest + 1
        if STRIDE == 0:
            return int(self.table[context.t])
        return context.t * STRIDE % 20


@pytest.mark.slow
def test_a_users_class_follows_a_changed_global_and_its_faults_are_named(monkeypatch):
    envs, policy, obs = after_some_rounds(Scripted, horizon=9)
    assert policy.predict(obs)[0].tolist() == [6] * N
    obs = envs.step([6] * N)[0]
    monkeypatch.setitem(globals(), "STRIDE", 2)
    with pytest.raises(InputError, match=r"Scripted's choice .* got 14"):
        policy.predict(obs)


@pytest.mark.slow
def test_a_dropped_policy_frees_its_agents_arrays():
    policy = after_some_rounds(Scripted, horizon=9)[1]
    assert KEPT[-1]() is not None
    del policy
    gc.collect()
    assert KEPT[-1]() is None


@fbg_agents.jit
class FailsOnALargeLoss(fbg_agents.Agent):
    def reset(self, problem, rng):
        self.counts = np.zeros(2)

    def choose(self, context):
        return 0 if self.counts[1] == 0 else 99

    def update(self, feedback):
        self.counts[int(feedback.losses[0] * 2)] += 1


@pytest.mark.slow
@pytest.mark.parametrize(("loss", "error"), [(1, IndexError), (0.5, InputError)])
def test_a_fault_in_the_compiled_path_is_named(loss, error):
    table = np.zeros((100, 2))
    env = gym.make(HIDDEN, graph="bandit", losses=table)
    policy = fbg_agents.make(FailsOnALargeLoss, env, seed=0)
    obs, _ = env.reset(seed=0)
    for _ in range(45):
        obs = env.step(policy.predict(obs)[0])[0]
    obs["losses"][0] = loss
    with pytest.raises(error) as caught:
        policy.predict(obs)
    shown = "".join(traceback.format_exception(caught.value))
    assert ("self.counts[int(" if error is IndexError else "got 99") in shown


def test_a_policy_from_a_file_is_pickled_with_its_code(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "from fbg_agents import Agent\n"
        "class Clock(Agent):\n"
        "    def choose(self, context):\n"
        "        return context.t\n"
    )
    _, policy, obs = after_some_rounds(f"{file}:Clock")
    assert pickle.loads(pickle.dumps(policy)).predict(obs)[0].tolist() == [6] * N
