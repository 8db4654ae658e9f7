"""Writes a step into a Gymnasium observation, and reads it back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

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
    n_pairs, t = problem.n_states * problem.n_actions, feedback.t if feedback else 0
    obs: dict[str, Any] = {
        "state": np.zeros(problem.n_states, np.int8),
        "step": np.zeros(problem.episode_length, np.int8),
        "played": np.zeros(n_pairs, np.int8),
        "observed": np.zeros(n_pairs, np.int8),
        "losses": np.zeros(n_pairs, np.float32),
        "next_states": np.zeros(n_pairs, np.int32),
        "progress": np.array([t / (problem.horizon or 1)], np.float32),
    }
    obs["state"][state] = obs["step"][t % problem.episode_length] = 1
    if feedback is not None:
        pairs = feedback.states * problem.n_actions + feedback.actions
        obs["played"][feedback.state * problem.n_actions + feedback.action] = 1
        obs["observed"][pairs] = 1
        obs["losses"][pairs] = feedback.losses
        obs["next_states"][pairs] = feedback.next_states
    return obs


def feedback_in(obs: Mapping[str, Any], problem: MDPProblem, t: int) -> MDPFeedback:
    """The feedback that the observation after round t >= 1 holds."""
    pairs = np.flatnonzero(obs["observed"]).astype(np.int32)
    return MDPFeedback(
        t,
        (t - 1) % problem.episode_length,
        *divmod(int(np.argmax(obs["played"])), problem.n_actions),
        *np.divmod(pairs, problem.n_actions),
        np.asarray(obs["losses"][pairs], np.float32),
        np.asarray(obs["next_states"][pairs], np.int32),
    )
