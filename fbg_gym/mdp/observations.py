"""Writes a step into a Gymnasium observation, and reads it back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from fbg_gym.arrays import Arms, Bits, Floats, Losses
from fbg_gym.errors import InputError
from fbg_gym.kernels.jit import kernel
from fbg_gym.mdp.records import MDPFeedback, MDPProblem


def observation_space(problem: MDPProblem, with_graph: bool) -> spaces.Dict:
    """A flat Dict of 1-D boxes."""
    n_pairs = problem.n_states * problem.n_actions
    boxes: dict[str, spaces.Space[Any]] = {
        "state": spaces.Box(0, 1, (problem.n_states,), np.int8),
        "step": spaces.Box(0, 1, (problem.episode_length,), np.int8),
        "played": spaces.Box(0, 1, (n_pairs,), np.int8),
        "observed": spaces.Box(0, 1, (n_pairs,), np.int8),
        "losses": spaces.Box(0, 1, (n_pairs,), np.float32),
        "next_states": spaces.Box(0, max(1, problem.n_states - 1), (n_pairs,), np.int32),
        "progress": spaces.Box(0, 1, (1,), np.float32),
    }
    if with_graph:
        boxes["graph"] = spaces.Box(0, 1, (n_pairs**2,), np.int8)
    return spaces.Dict(boxes)


def observe(problem: MDPProblem, state: int, feedback: MDPFeedback | None) -> dict[str, Any]:
    """The observation in ``state`` after ``feedback``, or at reset if that is None."""
    n_pairs = problem.n_states * problem.n_actions
    obs: dict[str, Any] = {
        "state": np.zeros(problem.n_states, np.int8),
        "step": np.zeros(problem.episode_length, np.int8),
        "played": np.zeros(n_pairs, np.int8),
        "observed": np.zeros(n_pairs, np.int8),
        "losses": np.zeros(n_pairs, np.float32),
        "next_states": np.zeros(n_pairs, np.int32),
        "progress": np.zeros(1, np.float32),
    }
    t = 0 if feedback is None else feedback.t
    obs["state"][state] = 1
    obs["step"][t % problem.episode_length] = 1
    if feedback is not None:
        obs["progress"][0] = t / (problem.horizon or 1)
        obs["played"][feedback.state * problem.n_actions + feedback.action] = 1
        samples = feedback.states, feedback.actions, feedback.losses, feedback.next_states
        dense = obs["observed"], obs["losses"], obs["next_states"]
        _write_samples(problem.n_actions, *samples, *dense)
    return obs


def feedback_in(obs: Mapping[str, Any], problem: MDPProblem, t: int) -> MDPFeedback:
    """The feedback that the observation after round t >= 1 holds, if that is valid."""
    pairs = obs["observed"].nonzero()[0]
    taken = int(obs["played"].argmax())
    if not obs["observed"][taken]:
        pair = divmod(taken, problem.n_actions)
        raise InputError(f"The observation lacks the sample of the pair taken, {pair}.")
    losses = obs["losses"][pairs].astype(np.float32, copy=False)
    next_states = obs["next_states"][pairs]
    states, actions = np.divmod(pairs.astype(np.int32), problem.n_actions)
    j = _first_invalid(losses, next_states.astype(np.float64), problem.n_states)
    if j >= 0:
        raise InputError(
            f"The observation has the loss {losses[j]} and the next state {next_states[j]} for the "
            f"pair ({states[j]}, {actions[j]}). Losses lie in [0, 1], and states are whole numbers "
            f"from 0 to {problem.n_states - 1}."
        )
    step = (t - 1) % problem.episode_length
    samples = states, actions, losses, next_states.astype(np.int32, copy=False)
    return MDPFeedback(t, step, *divmod(taken, problem.n_actions), *samples)


@kernel
def _write_samples(
    n_actions: int,
    states: Arms,
    actions: Arms,
    losses: Losses,
    next_states: Arms,
    observed: Bits,
    dense_losses: Losses,
    dense_next_states: Arms,
) -> None:
    for j in range(len(states)):
        pair = states[j] * n_actions + actions[j]
        observed[pair] = 1
        dense_losses[pair] = losses[j]
        dense_next_states[pair] = next_states[j]


@kernel
def _first_invalid(losses: Losses, next_states: Floats, n_states: int) -> int:
    """The index of the first sample whose loss or next state is not valid, or -1."""
    for j in range(len(losses)):
        is_state = 0 <= next_states[j] < n_states and next_states[j] % 1 == 0
        if not (is_state and 0 <= losses[j] <= 1):
            return j
    return -1
