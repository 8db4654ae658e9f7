"""Nothing hidden reaches a learner."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import fbg_agents
from fbg_gym.losses import Bernoulli
from support import HIDDEN, INFORMED, UNINFORMED, by_engine, by_hand, rounds

# The same from arm 0, which reveals arms 0 and 1, but different in all else.
TWINS = [
    {"graph": [[1, 1, 0], [1, 1, 0], [0, 0, 1]], "losses": Bernoulli([0.4, 0.6, 0.1])},
    {"graph": [[1, 1, 0], [0, 1, 1], [1, 1, 1]], "losses": Bernoulli([0.4, 0.6, 0.9])},
]


class Spy(fbg_agents.Agent):
    def __init__(self):
        self.told = []

    def __deepcopy__(self, memo):
        return self

    def reset(self, problem, rng):
        self.told += [problem, rng.random()]

    def choose(self, context):
        self.told.append(context)
        return 0

    def update(self, feedback):
        self.told.append(feedback)


def test_observations_and_early_infos_tell_nothing_that_was_not_revealed():
    first, second = (list(rounds(gym.make(HIDDEN, **twin), 0, lambda t: 0)) for twin in TWINS)
    assert data_equivalence(first[:-1], second[:-1], exact=True)
    assert first[-1][3] != second[-1][3]


@pytest.mark.parametrize("play", [by_engine, by_hand])
def test_an_agent_is_told_the_same_about_both_twins(play):
    spies = Spy(), Spy()
    for spy, twin in zip(spies, TWINS, strict=True):
        play(spy, gym.make(HIDDEN, horizon=20, **twin), 0)
    assert len(spies[0].told) > 40
    assert pickle.dumps(spies[0].told) == pickle.dumps(spies[1].told)


def test_a_policy_holds_nothing_of_a_hidden_problem():
    policies = [fbg_agents.make("ucb-n", gym.make(HIDDEN, **twin), seed=0) for twin in TWINS]
    assert pickle.dumps(policies[0]) == pickle.dumps(policies[1])


@pytest.mark.parametrize("play", [by_engine, by_hand])
@pytest.mark.parametrize(
    ("env_id", "before", "after"),
    [(INFORMED, True, True), (UNINFORMED, False, True), (HIDDEN, False, False)],
)
def test_the_graph_arrives_only_when_the_mode_discloses_it(play, env_id, before, after):
    spy = Spy()
    play(spy, gym.make(env_id, graph="erdos-renyi:p=0.5", horizon=5), 0)
    contexts = spy.told[2::2]
    feedbacks = spy.told[3::2]
    assert [context.t for context in contexts] == [1, 2, 3, 4, 5]
    assert all((context.graph is not None) == before for context in contexts)
    for feedback in feedbacks:
        assert (feedback.graph is not None) == after
        assert not after or feedback.graph.reveals(0).tolist() == feedback.arms.tolist()


@fbg_agents.jit
class Peeker(fbg_agents.Agent):
    """Plays 1 if it has this round's graph, plus 2 if it had the last one afterwards."""

    after = 0

    def choose(self, context):
        return (context.graph is not None) + 2 * self.after

    def update(self, feedback):
        self.after = int(feedback.graph is not None)


@pytest.mark.parametrize(("env_id", "arm"), [(INFORMED, 3), (UNINFORMED, 2), (HIDDEN, 0)])
def test_the_compiled_loop_withholds_the_graph_even_from_a_rule_that_asks(env_id, arm):
    assert set(by_engine(Peeker, gym.make(env_id, graph="star:4", horizon=5), 0)[0][1:]) == {arm}


def test_the_agents_stream_is_not_the_envs():
    spy = Spy()
    by_engine(spy, gym.make(HIDDEN, horizon=1), 7)
    assert spy.told[1] not in np.random.default_rng(7).random(100)
