"""Ways of playing that several test files share."""

import gymnasium as gym
import numpy as np

import fbg_agents
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player

INFORMED = "FeedbackGraph-Informed-v0"
UNINFORMED = "FeedbackGraph-Uninformed-v0"
HIDDEN = "FeedbackGraph-Hidden-v0"


def by_hand(agent, env, seed):
    """The actions and the final regret of a plain env.step loop."""
    policy = fbg_agents.make(agent, env, seed=seed)
    obs, _ = env.reset(seed=seed)
    actions, over = [], False
    while not over:
        action, _ = policy.predict(obs)
        obs, _, over, _, info = env.step(action)
        actions.append(int(action))
    return actions, info["regret"]


def by_engine(agent, env, seed):
    """The actions and the final regret of the engine."""
    game = env.unwrapped.game
    return play_out(as_player(agent).fresh(game, seed), game.run(seed))


def play_out(agent, episode):
    """The same, for an agent that has been reset."""
    blocks = [(actions, episode.ledger.add(actions)) for actions in loop.play(agent, episode)]
    return np.concatenate([actions for actions, _ in blocks]).tolist(), blocks[-1][1][-1]


def rounds(env, seed, policy=None):
    """Yield (action, obs, reward, info) for each round of an episode; uniform play by default."""
    rng = np.random.default_rng(seed)
    env.reset(seed=seed)
    over, t = False, 0
    while not over:
        t += 1
        action = policy(t) if policy else int(rng.integers(env.action_space.n))
        obs, reward, over, _, info = env.step(action)
        yield action, obs, reward, info


def loss_rows(losses, horizon, seed=0, **options):
    """Every loss of an episode, seen through the complete graph."""
    env = gym.make(HIDDEN, graph="complete", losses=losses, horizon=horizon, **options)
    return np.array([obs["losses"] for _, obs, _, _ in rounds(env, seed)])


def graph_rounds(graph, horizon, seed=0, **options):
    """The adjacency arrays of an episode."""
    env = gym.make(UNINFORMED, graph=graph, horizon=horizon, **options)
    k = env.action_space.n
    return np.array([obs["graph"].reshape(k, k) for _, obs, _, _ in rounds(env, seed)])


class FollowTheLeader(fbg_agents.Agent):
    """A user's agent, with some randomness of its own."""

    def reset(self, problem, rng):
        self.rng = rng
        self.total = np.zeros(problem.n_arms)
        self.count = np.zeros(problem.n_arms)

    def choose(self, context):
        means = self.total / np.maximum(self.count, 1)
        return self.rng.choice(np.flatnonzero(means == means.min()))

    def update(self, feedback):
        self.total[feedback.arms] += feedback.losses
        self.count[feedback.arms] += 1
