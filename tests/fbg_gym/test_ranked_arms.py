"""RankedArms, its vector twin, and the three ranked ids."""

import copy
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from fbg_gym import InputError
from fbg_gym.envs.registry import RANKED_IDS
from fbg_gym.losses import Bernoulli
from fbg_gym.wrappers import RankedArms, vector
from support import HIDDEN, INFORMED, UNINFORMED, rounds

INFORMED_RANKED, UNINFORMED_RANKED, HIDDEN_RANKED = RANKED_IDS
every_id = pytest.mark.parametrize("env_id", RANKED_IDS)


def test_a_round_by_hand():
    # Arm 0 reveals arm 1, and arm 2 reveals arm 3.
    graph = [[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]]
    env = gym.make(INFORMED_RANKED, graph=graph, losses=[[0, 1, 0, 0]] * 11, slots=5)
    env.reset(seed=0)
    obs = env.step(env.get_wrapper_attr("slot_arms").index(0))[0]
    assert env.get_wrapper_attr("slot_arms") == [0, 2, 3, 1, 1]
    seen = math.sqrt(1 / 18)  # The deviation of Beta(1, 2) and of Beta(2, 1).
    unseen = math.sqrt(1 / 12)
    seen_bonus = seen * math.sqrt(math.log(1 + 10 / 2))
    unseen_bonus = unseen * math.sqrt(math.log(1 + 10 / 1))
    worth_1 = max(0, seen_bonus - 1 / 3)
    worth_3 = unseen_bonus - 1 / 6
    seen_arm = [0.5, 3 * seen, math.log(6) / 5]
    unseen_arm = [
        unseen_bonus / (unseen_bonus + 1 / 6),  # Above 1/2, so it does not fade.
        unseen_bonus / (unseen_bonus + seen_bonus),
        3 * unseen,
        math.log(11) / 5,
    ]
    promise_1 = seen_bonus / (seen_bonus + 1 / 3)  # Just below 1/2.
    arm_1 = [*(2 * promise_1) ** 2 * np.array([promise_1, *seen_arm]), 0, 1]
    expected = [
        *[0, 0, *seen_arm[1:], worth_1 / (worth_1 + seen), 0],
        *[*unseen_arm, worth_3 / (worth_3 + 1 / 6 + unseen), 0],
        *[*unseen_arm, 0, 0],
        *arm_1,
        *arm_1,
        *[1 / 3, math.log(10) / 5, 1],
    ]
    np.testing.assert_allclose(obs, expected, rtol=1e-5)


@pytest.mark.parametrize("n_arms", [1, 3, 10, 40])
def test_the_slots_follow_the_statistics_and_play_their_arms(n_arms):
    options = {"graph": "erdos-renyi:p=0.2", "n_arms": n_arms, "horizon": 60, "losses": "beta"}
    env = gym.make(HIDDEN_RANKED, **options)
    plain = gym.make(HIDDEN, observation="stats", **options)
    env.reset(seed=3)
    plain.reset(seed=3)
    total = 0
    for t in range(60):
        arm = env.get_wrapper_attr("slot_arms")[t % 10]
        obs, reward, *_ = env.step(t % 10)
        stats, *_, info = plain.step(arm)
        total += reward
        means, deviations, widths = stats[:-1].reshape(3, -1).astype(float)
        leader, *rivals = env.get_wrapper_attr("slot_arms")[:n_arms]
        scores = means - deviations * np.sqrt(np.log1p(max(59 - t, 1) * widths**2))
        assert means[leader] == means.min()
        assert scores[rivals].tolist() == pytest.approx(sorted(np.delete(scores, leader))[:9])
        assert obs in env.observation_space
    assert total == pytest.approx(-info["regret"])


@pytest.mark.parametrize("env_id", [INFORMED_RANKED, UNINFORMED_RANKED])
def test_the_best_revealer_keeps_a_slot_however_bad_it_is(env_id):
    losses = Bernoulli([1.0, *np.linspace(0, 0.5, 49)])
    env = gym.make(env_id, graph="star:50", losses=losses, horizon=200)
    env.reset(seed=0)
    env.step(0)
    for _ in range(190):
        env.step(env.get_wrapper_attr("slot_arms").index(0))
    assert env.get_wrapper_attr("slot_arms")[-1] == 0


def test_ties_favour_no_arm():
    envs = gym.make_vec(HIDDEN_RANKED, 600, n_arms=3, horizon=1)
    envs.reset(seed=0)
    first = envs.env.ranking.listed[:, 0].copy()
    envs.reset()
    second = envs.env.ranking.listed[:, 0]
    assert np.bincount(3 * first + second, minlength=9).min() > 40  # The mean is 67.


@pytest.mark.parametrize("vectorised", [False, True])
def test_nothing_that_was_not_revealed_reaches_the_slots(vectorised):
    # Arm 0 reveals arms 0 and 1 in both, and all else differs.
    twins = [
        {"graph": [[1, 1, 0], [1, 1, 0], [0, 0, 1]], "losses": Bernoulli([0.4, 0.6, 0.1])},
        {"graph": [[1, 1, 0], [0, 1, 1], [1, 1, 1]], "losses": Bernoulli([0.4, 0.6, 0.9])},
    ]

    def seen(twin):
        if vectorised:
            env = gym.make_vec(HIDDEN_RANKED, 1, **twin)
            listed = env.env.ranking.listed
        else:
            env = gym.make(HIDDEN_RANKED, **twin)
            listed = env.get_wrapper_attr("ranking").listed
        shown = [env.reset(seed=0)[0].tolist()]
        for _ in range(30):
            slot = listed[0].tolist().index(0)
            shown += [slot, env.step([slot] if vectorised else slot)[0].tolist()]
        return shown

    assert seen(twins[0]) == seen(twins[1])


@pytest.mark.parametrize(("env_id", "steps"), [(INFORMED_RANKED, 2), (UNINFORMED_RANKED, 3)])
def test_a_graph_reaches_the_slots_no_sooner_than_it_is_shown(env_id, steps):
    def seen(third_graph):
        env = gym.make(env_id, graph=["cycle:4", "cycle:4", third_graph, "cycle:4"])
        return [env.reset(seed=0)[0].tolist()] + [env.step(0)[0].tolist() for _ in range(steps)]

    bandit = seen("bandit:4")
    complete = seen("complete:4")
    assert bandit[:-1] == complete[:-1]
    assert bandit[-1] != complete[-1]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (HIDDEN_RANKED, {"slots": 4, "observation": "stats"}),
        (UNINFORMED_RANKED, {"graph": "erdos-renyi:14,p=0.2"}),
        (INFORMED_RANKED, {"graph": "random-star:14", "losses": "beta"}),
        (INFORMED_RANKED, {"graph": "loopless-clique:3", "switching_cost": 0.5}),
        (INFORMED_RANKED, {"graph_in_obs": False, "max_episode_steps": 3}),
        (INFORMED_RANKED, {"graph": "star:300"}),
    ],
)
def test_the_vector_env_equals_single_envs(env_id, options, mode):
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, horizon=5, **options)
    single = SyncVectorEnv(
        [lambda: gym.make(env_id, horizon=5, **options)] * 3, autoreset_mode=mode
    )
    assert native.action_space == single.action_space

    def play(envs):
        rng = np.random.default_rng(0)
        seen = [envs.reset(seed=2**40)[0]]
        for t in range(14):
            obs, rewards, terminated, truncated, info = envs.step(rng.integers(4, size=3))
            final = [last for last in info.get("final_obs", ()) if last is not None]
            seen += [obs, rewards, terminated, truncated, *final]
            mask = (terminated | truncated) & (mode is AutoresetMode.DISABLED)
            mask[1] |= t == 1
            if mask.any():
                seen.append(envs.reset(options={"reset_mask": mask})[0])
        return seen

    np.testing.assert_equal(play(native), play(single))


@every_id
def test_both_checkers_pass(env_id):
    sb3_check_env(gym.make(env_id))
    with pytest.warns(UserWarning, match="different from the unwrapped") as caught:
        check_env(gym.make(env_id))  # Gymnasium says this of every wrapper.
    assert len(caught) == 1


@every_id
def test_a_ranked_id_survives_json_and_copying(env_id):
    env = gym.make(env_id, losses=np.random.default_rng(0).random((8, 3)), slots=4)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(list(rounds(env, 0)), list(rounds(again, 0)), exact=True)
    env.reset(seed=1)
    env.step(1)
    twins = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    played = [(twin.step(1)[:2], twin.reset()[0], twin.step(0)[:2]) for twin in twins]
    np.testing.assert_equal(played[1:], played[:1] * 2)


def test_it_starts_afresh_around_gymnasiums_autoreset():
    env = RankedArms(gym.wrappers.Autoreset(gym.make(HIDDEN, horizon=2)))
    first = env.reset(seed=0)[0]
    assert [(env.step(0)[0] == first).all() for _ in range(3)] == [False, False, True]


def test_a_ranked_id_renders():
    env = gym.make(HIDDEN_RANKED, render_mode="ansi_list")
    env.reset(seed=0)
    env.step(0)
    assert len(env.render()) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make(HIDDEN_RANKED, slots=1), "slots must be"),
        (lambda: RankedArms(gym.make("CartPole-v1")), "feedback-graph env"),
        (lambda: RankedArms(gym.make("FeedbackGraph-Sleeping-v0")), "not the sleeping one"),
        (lambda: RankedArms(gym.make(HIDDEN_RANKED)), "ranked already"),
        (lambda: RankedArms(gym.make_vec(HIDDEN, 2)), "vector.RankedArms"),
        (lambda: vector.RankedArms(gym.make_vec(HIDDEN, observation="stats")), "'round'"),
        (lambda: vector.RankedArms(gym.make_vec(INFORMED, graph_in_obs=False)), "reads_graph"),
    ],
)
def test_what_cannot_be_ranked_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("action", [-1, 4, 0.5])
def test_an_action_must_be_a_slot(action):
    env = RankedArms(gym.make(UNINFORMED), slots=4)
    envs = gym.make_vec(UNINFORMED_RANKED, 2, slots=4)
    for it, given in [(env, action), (envs, np.array([action, 0]))]:
        it.reset(seed=0)
        with pytest.raises(InputError, match="from 0 to 3"):
            it.step(given)
