"""PPO in one file, in the style of CleanRL. It knows nothing of the env but its id.

Run ``python scripts/single_file_ppo.py fbg_gym:FeedbackGraph-HiddenRanked-v0``. It takes any id
with a Box observation and Discrete actions, uses the usual defaults of PPO, and prints the mean
return of each tenth of the run. On a ranked id, a return is minus the regret.
"""

import argparse
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

N_ENVS = 4
ROLLOUT_STEPS = 128
EPOCHS = 4
MINIBATCHES = 4
LEARNING_RATE = 2.5e-4
DISCOUNT = 0.99
TRACE_DECAY = 0.95
CLIP = 0.2
ENTROPY_WEIGHT = 0.01
VALUE_WEIGHT = 0.5
MAX_GRADIENT_NORM = 0.5


def network(n_inputs: int, n_outputs: int, last_gain: float) -> nn.Sequential:
    """Two hidden layers of 64 units, with orthogonal first weights."""
    layers = [nn.Linear(n_inputs, 64), nn.Linear(64, 64), nn.Linear(64, n_outputs)]
    for layer, gain in zip(layers, (2**0.5, 2**0.5, last_gain), strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


class Rollout(NamedTuple):
    """Steps x envs of experience."""

    observations: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    rewards: Tensor
    dones: Tensor


class Learner:
    """The envs, the two networks, and the returns of the episodes that have ended."""

    def __init__(self, env_id: str, seed: int) -> None:
        torch.manual_seed(seed)
        self.envs = gym.vector.SyncVectorEnv(
            [lambda: gym.wrappers.RecordEpisodeStatistics(gym.make(env_id))] * N_ENVS,
            autoreset_mode=gym.vector.AutoresetMode.SAME_STEP,
        )
        n_inputs = gym.spaces.flatdim(self.envs.single_observation_space)
        self.actor = network(n_inputs, gym.spaces.flatdim(self.envs.single_action_space), 0.01)
        self.critic = network(n_inputs, 1, 1.0)
        self.parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimizer = torch.optim.Adam(self.parameters, LEARNING_RATE, eps=1e-5)
        self.observation = torch.as_tensor(self.envs.reset(seed=seed)[0])
        self.returns: list[float] = []

    @torch.no_grad()
    def play(self) -> Rollout:
        """Step the envs with the current policy."""
        steps = []
        for _ in range(ROLLOUT_STEPS):
            policy: Any = Categorical(logits=self.actor(self.observation))
            action = policy.sample()
            value = self.critic(self.observation)[:, 0]
            following, reward, terminated, truncated, info = self.envs.step(action.numpy())
            done = terminated | truncated
            if done.any():
                self.returns += info["final_info"]["episode"]["r"][done].tolist()
            outcome = torch.as_tensor(reward).float(), torch.as_tensor(done).float()
            steps.append((self.observation, action, policy.log_prob(action), value, *outcome))
            self.observation = torch.as_tensor(following)
        return Rollout(*(torch.stack(column) for column in zip(*steps, strict=True)))

    @torch.no_grad()
    def advantages(self, rollout: Rollout) -> Tensor:
        """Generalised advantage estimates."""
        advantages = torch.zeros_like(rollout.rewards)
        next_value = self.critic(self.observation)[:, 0]
        trace = torch.zeros(N_ENVS)
        for t in reversed(range(ROLLOUT_STEPS)):
            discount = DISCOUNT * (1 - rollout.dones[t])
            error = rollout.rewards[t] + discount * next_value - rollout.values[t]
            trace = error + discount * TRACE_DECAY * trace
            advantages[t] = trace
            next_value = rollout.values[t]
        return advantages

    def update(self, rollout: Rollout) -> None:
        """A few passes of the clipped objective over a rollout."""
        advantages = self.advantages(rollout).flatten()
        flat = Rollout(*(column.flatten(0, 1) for column in rollout))
        targets = advantages + flat.values
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(targets)).chunk(MINIBATCHES):
                policy: Any = Categorical(logits=self.actor(flat.observations[rows]))
                ratio = (policy.log_prob(flat.actions[rows]) - flat.log_probabilities[rows]).exp()
                gain = advantages[rows]
                gain = (gain - gain.mean()) / (gain.std() + 1e-8)
                objective = torch.min(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain)
                errors = self.critic(flat.observations[rows])[:, 0] - targets[rows]
                loss = VALUE_WEIGHT * errors.square() / 2 - objective
                loss -= ENTROPY_WEIGHT * policy.entropy()
                self.optimizer.zero_grad()
                loss.mean().backward()
                nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM)
                self.optimizer.step()


def train(env_id: str, steps: int, seed: int) -> Learner:
    """Train, with a learning rate that falls linearly to zero."""
    learner = Learner(env_id, seed)
    n_updates = max(1, steps // (N_ENVS * ROLLOUT_STEPS))
    for done in range(n_updates):
        learner.optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / n_updates)
        learner.update(learner.play())
    return learner


def main() -> None:
    """Train on the id of the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env_id")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    returns = train(arguments.env_id, arguments.steps, arguments.seed).returns
    parts = [part for part in np.array_split(returns, 10) if len(part)]
    print("Mean returns:", ", ".join(f"{part.mean():.1f}" for part in parts))


if __name__ == "__main__":
    main()
