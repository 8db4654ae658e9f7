"""Optimistic value iteration, with and without side observations."""

import math
from typing import Literal, NamedTuple

import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.ops.choices import argmin, first_least
from fbg_agents.ops.linear_algebra import add_rows
from fbg_agents.ops.streams import Stream, new_stream
from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.errors import check_choice, check_real
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import kernel
from fbg_gym.mdp import MDPFeedback, MDPProblem
from fbg_gym.mdp.game import MDPGame


class State(NamedTuple):
    """The agent's statistics and plan, as arrays. Pair (s, a) has the number x = s A + a."""

    counts: Floats  # n(x), the number of samples.
    total: Floats  # The sum of their losses.
    moves: Floats  # [s, x]: how many of them led to state s.
    q: Floats  # Q(x) at one step.
    values: Floats  # V, (H + 1) x S; the last row stays 0.
    policy: Ints  # H x S.
    width: float  # scale * sqrt(L / 2).
    random_ties: bool
    side_observations: bool


@kernel
def plan(state: State, rng: Stream) -> None:
    """Set the values and the policy by backward induction."""
    length, n_states = state.policy.shape
    q = state.q
    n_actions = len(q) // n_states
    for h in range(length - 1, -1, -1):
        q[:] = 0.0
        add_rows(state.moves, state.values[h + 1], q)  # n(x) p(x).V, for every pair at once.
        width = (length - h) * state.width
        for x in range(len(q)):
            n = state.counts[x]
            q[x] = (state.total[x] + q[x]) / n - width / math.sqrt(n) if n > 0 else -np.inf
        for s in range(n_states):
            of_state = part(q, s * n_actions, (s + 1) * n_actions)
            action = argmin(of_state, rng) if state.random_ties else first_least(of_state)
            state.policy[h, s] = action
            state.values[h, s] = max(0.0, of_state[action])


@kernel
def update(state: State, taken: int, pairs: Arms, losses: Losses, next_states: Arms) -> None:
    """Count a step's samples."""
    for j in range(len(pairs)):
        x = pairs[j]
        if state.side_observations or x == taken:
            state.counts[x] += 1.0
            state.total[x] += losses[j]
            state.moves[next_states[j], x] += 1.0


class OptimisticVI(MDPAgent):
    r"""Optimistic value iteration that learns from every revealed pair. It never reads the graph.

    For each pair x = (s, a) it keeps the number n(x) of samples, their mean loss l(x) and their
    next-state frequencies p(x). Before each episode, from :math:`V_{H+1} = 0` down to h = 1,

    .. math::
        Q_h(x) = l(x) + p(x) \cdot V_{h+1} - c\,(H - h + 1) \sqrt{L / (2 n(x))}, \quad
        V_h(s) = \max(0, \min_a Q_h(s, a))

    with :math:`L = \ln(2 S A H^2 E / \delta)`, and :math:`Q_h(x) = -\infty` if n(x) = 0. It then
    takes the action of least :math:`Q_h`.

    With c = 1, :math:`V_1 \le V^*` in all episodes with probability :math:`1 - \delta`, and
    regret has the order :math:`\sqrt{\mathrm{mas}\, H^3 E}`, up to logarithms and lower-order
    terms. Rule and rate are derived for this package, after UCBVI [1], and are unpublished.
    This is not the algorithm of [2], whose bonuses use variances to save a factor of
    :math:`\sqrt{H}` (recalled, not checked against the paper).

    Args:
        scale: The factor c. Below 1 it usually learns faster, and has no guarantee.
        delta: The probability that optimism may fail.
        ties: Equally good actions are chosen at ``"random"``, or the ``"lowest"`` is.

    References:
        [1] Azar, Osband and Munos, Minimax regret bounds for reinforcement learning, ICML 2017.

        [2] Dann, Mansour, Mohri, Sekhari and Sridharan, Reinforcement learning with feedback
        graphs, NeurIPS 2020.
    """

    about = About(
        "sqrt(mas H^3 episodes), rate only", "S^2 A + d", "after Azar et al. 2017", shown="always"
    )
    _side_observations = True

    def __init__(
        self,
        *,
        scale: float = 1.0,
        delta: float = 0.05,
        ties: Literal["random", "lowest"] = "random",
    ) -> None:
        self.scale = check_real("scale", scale, 0)
        self.delta = check_real("delta", delta, 0, 1, above=True)
        self.ties = check_choice("ties", ties, ("random", "lowest"))

    def reset(self, problem: MDPProblem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        n_states, length = problem.n_states, problem.episode_length
        n_pairs = n_states * problem.n_actions
        log_term = math.log(2 * n_pairs * length**2 * problem.n_episodes / self.delta)
        self.stream: Stream = new_stream(rng)
        self.state = State(
            counts=np.zeros(n_pairs),
            total=np.zeros(n_pairs),
            moves=np.zeros((n_states, n_pairs)),
            q=np.zeros(n_pairs),
            values=np.zeros((length + 1, n_states)),
            policy=np.zeros((length, n_states), np.int64),
            width=self.scale * math.sqrt(log_term / 2),
            random_ties=self.ties == "random",
            side_observations=self._side_observations,
        )

    @property
    def values(self) -> Floats:
        """The H x S optimistic values of the last plan."""
        return self.state.values[:-1].copy()

    def unmet_assumption(self, game: MDPGame) -> str | None:
        return "a scale of at least 1" if self.scale < 1 else None

    def plan(self, episode: int) -> Ints:
        plan(self.state, self.stream)
        return self.state.policy.copy()

    def update(self, feedback: MDPFeedback) -> None:
        n_actions = self.problem.n_actions
        update(
            self.state,
            feedback.state * n_actions + feedback.action,
            np.asarray(feedback.states * n_actions + feedback.actions, np.int32),
            np.asarray(feedback.losses, np.float32),
            np.asarray(feedback.next_states, np.int32),
        )


class PlainOptimisticVI(OptimisticVI):
    """Optimistic value iteration that ignores side observations: the baseline.

    It is :class:`OptimisticVI` with the samples of its own steps alone, so on any graph it plays
    as that does on the empty one, where mas is S A.
    """

    about = About(
        "sqrt(S A H^3 episodes), rate only", "S^2 A + d", "after Azar et al. 2017", shown="always"
    )
    _side_observations = False
