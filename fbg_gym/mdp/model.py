"""A tabular episodic MDP: its law, its exact values, and the kernels that sample and score it."""

from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Floats, Losses
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.limits import check_table_size
from fbg_gym.mdp.checks import as_chances, as_distributions, as_numbers, as_policy, check_unit


class Law(NamedTuple):
    """An MDP as compiled code sees it. Pair (s, a) has the number s A + a."""

    transitions: Floats  # S x A x S.
    cumulative: Floats  # Pairs x S.
    losses: Floats  # Pairs x S.
    start: Floats  # Cumulative.
    gaps: Floats  # H x S x A: Q* - V*.
    bernoulli: bool
    shared_noise: bool


class TabularMDP:
    """An episodic MDP with S states and A actions, whose dynamics are the same at every step.

    Args:
        transitions: S x A x S: the probability of each next state.
        losses: S x A, or S x A x S where the loss depends on the next state; all in [0, 1].
        episode_length: H, the number of steps of an episode.
        start: The first state of every episode, or a distribution over the states.
        bernoulli: A loss is 0 or 1, and ``losses`` holds its mean. Otherwise it is the entry.
        shared_noise: All samples of a step come from the same random numbers, by inverting each
            pair's distribution function. Otherwise they are independent.

    Attributes:
        mean_losses: S x A.
        optimal_q: H x S x A: the least expected loss from a step, a state and an action on.
        optimal_value: The least expected loss of an episode.

    Example:
        In state 0, action 1 costs more at first, but leads to state 1, where nothing costs.

        >>> stay_or_leave = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
        >>> mdp = TabularMDP(stay_or_leave, [[0.5, 0.75], [0, 0]], episode_length=3)
        >>> mdp.optimal_value, mdp.evaluate(np.zeros((3, 2), int))
        (0.75, 1.5)
    """

    def __init__(
        self,
        transitions: Any,
        losses: Any,
        *,
        episode_length: int,
        start: Any = 0,
        bernoulli: bool = False,
        shared_noise: bool = False,
    ) -> None:
        self.transitions = _transitions(transitions)
        self.n_states, self.n_actions = self.transitions.shape[:2]
        self.episode_length = check_int("episode_length", episode_length)
        shape = (self.episode_length, self.n_states, self.n_actions)
        check_table_size("A table of steps x states x actions", shape[0] * shape[1] * shape[2])
        self.losses = _losses(losses, self.transitions.shape)
        self.start = _start(start, self.n_states)
        self.mean_losses: Floats = (self.transitions * self.losses).sum(axis=2)
        self.optimal_q = np.empty(shape)
        values = np.zeros(self.n_states)
        for step in reversed(range(self.episode_length)):
            self.optimal_q[step] = self._backup(values)
            values = self.optimal_q[step].min(axis=1)
        self.optimal_value = float(self.start @ values)
        self.law = Law(
            self.transitions.copy(),
            _cumulative(self.transitions).reshape(-1, self.n_states),
            self.losses.reshape(-1, self.n_states).copy(),
            _cumulative(self.start),
            self.optimal_q - self.optimal_q.min(axis=2, keepdims=True),
            check_flag("bernoulli", bernoulli),
            check_flag("shared_noise", shared_noise),
        )
        for array in (self.transitions, self.losses, self.start, self.mean_losses, self.optimal_q):
            array.flags.writeable = False

    def evaluate(self, policy: Any) -> float:
        """The expected loss of an episode under H x S actions, or H x S x A probabilities."""
        shape = (self.episode_length, self.n_states, self.n_actions)
        values = np.zeros(self.n_states)
        for chances in as_chances(as_policy("policy", policy, shape), self.n_actions)[::-1]:
            values = (chances * self._backup(values)).sum(axis=1)
        return float(self.start @ values)

    def _backup(self, values: Floats) -> Floats:
        q: Floats = self.mean_losses + (self.transitions * values).sum(axis=2)
        return q


@kernel
def first_state(law: Law, key: int, episode: int) -> int:
    """The state in which an episode starts."""
    return _invert(law.start, unit(fold(fold(key, 0), episode)))


@kernel
def sample(law: Law, key: int, t: int, pairs: Arms, losses: Losses, next_states: Arms) -> None:
    """Write the sample of each pair in round t >= 1, a pure function of (key, t, pair)."""
    round_key = fold(key, t)
    for j in range(len(pairs)):
        pair = int(pairs[j])
        pair_key = round_key if law.shared_noise else fold(round_key, pair)
        after = _invert(law.cumulative[pair], unit(fold(pair_key, 0)))
        loss = law.losses[pair, after]
        if law.bernoulli:
            loss = 1.0 if unit(fold(pair_key, 1)) < loss else 0.0
        losses[j], next_states[j] = loss, after


@kernel
def expected_gaps(law: Law, chances: Floats, start: int, room: Floats, out: Floats) -> None:
    """Write the expected gap of each step under a policy; ``room`` is 2 x S.

    The gaps of a whole episode sum to V(start) - V*(start), since the sum telescopes.
    """
    _, n_states, n_actions = chances.shape
    for s in range(n_states):
        room[1, s] = s == start
    for step in range(len(out)):
        for s in range(n_states):
            room[0, s], room[1, s] = room[1, s], 0.0
        out[step] = 0.0
        for s in range(n_states):
            for a in range(n_actions):
                mass = room[0, s] * chances[step, s, a]
                if mass > 0.0:
                    out[step] += mass * law.gaps[step, s, a]
                    for after in range(n_states):
                        room[1, after] += mass * law.transitions[s, a, after]


@kernel
def _invert(cumulative: Floats, u: float) -> int:
    place = 0
    for i in range(len(cumulative)):
        place += cumulative[i] <= u
    return int(place)


def _cumulative(distributions: Floats) -> Floats:
    sums = np.cumsum(distributions, axis=-1)
    return sums / sums[..., -1:]  # Ends on exactly 1, so no impossible state is ever drawn.


def _transitions(given: Any) -> Floats:
    array = as_numbers("transitions", given)
    if array.ndim != 3 or array.shape[0] != array.shape[2] or not array.size:
        swapped = array.ndim == 3 and array.size and array.shape[1] == array.shape[2]
        hint = " If actions come first, pass transitions.swapaxes(0, 1)." if swapped else ""
        raise InputError(
            f"transitions must be states x actions x next states, got shape {array.shape}.{hint}"
        )
    return as_distributions("transitions", array, " Let a terminal state lead to itself.")


def _losses(given: Any, shape: tuple[int, ...]) -> Floats:
    array = as_numbers("losses", given)
    if array.shape not in (shape, shape[:2]):
        raise InputError(
            f"losses has shape {array.shape}, but the transitions call for {shape[:2]} "
            f"(states x actions) or {shape} (states x actions x next states)."
        )
    check_unit("losses", array, " Rescale them; for rewards in [0, 1], pass 1 - rewards.")
    rounded = np.atleast_3d(array).astype(np.float32)  # As an observation holds them.
    return np.array(np.broadcast_to(rounded, shape), np.float64, order="C")


def _start(given: Any, n_states: int) -> Floats:
    if isinstance(given, int | float | np.generic):
        state = check_int("start", given, 0, n_states - 1)
        return np.asarray(np.arange(n_states) == state, np.float64)
    array = as_numbers("start", given)
    if array.shape != (n_states,):
        raise InputError(
            f"start must be a state or {n_states} probabilities, got shape {array.shape}."
        )
    return as_distributions("start", array)
