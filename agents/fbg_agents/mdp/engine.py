"""Plays one agent through one run of an MDP: in a compiled loop where it can, else in Python."""

import bisect
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbg_agents.mdp import optimistic
from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.mdp.optimistic import OptimisticVI
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.mdp import MDPProblem
from fbg_gym.mdp.checks import as_chances, as_policy
from fbg_gym.mdp.game import MDPRun
from fbg_gym.mdp.model import Law, expected_gaps, first_state, sample

_WORK_PER_BLOCK = 2**25
"""Steps x S^2 A between two returns to Python, which keep progress bars and Ctrl-C alive."""
_PYTHON_STEPS = 2**10
_COMPILED_RULE = [OptimisticVI.plan.__code__, OptimisticVI.update.__code__]
"""The methods that the compiled loop stands for, as they are before anyone replaces one."""


class Actor:
    """Takes an agent's actions from the policies that it commits to.

    Attributes:
        policy: That of the current episode.
    """

    policy: NDArray[Any]

    def __init__(self, agent: MDPAgent, problem: MDPProblem, rng: np.random.Generator) -> None:
        self.agent = agent
        self._rng = rng
        self._shape = (problem.episode_length, problem.n_states, problem.n_actions)
        agent.reset(problem, rng)

    def act(self, t: int, state: int) -> int:
        """The action in ``state`` after t steps. Ask once for each t, in order."""
        episode, step = divmod(t, self._shape[0])
        if step == 0:
            name = f"{type(self.agent).__name__}'s policy"
            self.policy = as_policy(name, self.agent.plan(episode + 1), self._shape)
        if self.policy.ndim == 2:
            return int(self.policy[step, state])
        sums = self.policy[step, state].cumsum()
        return int((sums / sums[-1]).searchsorted(self._rng.random(), side="right"))


def play(actor: Actor, run: MDPRun, cuts: Sequence[int] = ()) -> Iterator[tuple[Ints, Floats]]:
    """Play a fresh ``run`` to its end.

    Args:
        cuts: Steps, in increasing order. A block ends with each episode that holds one.

    Yields:
        For each block of steps, the actions taken and the episodic regret after each step.
    """
    mdp = run.mdp
    horizon = run.game.horizon
    fast = is_compiled(actor.agent)
    steps = min(2**16, _WORK_PER_BLOCK // mdp.transitions.size) if fast else _PYTHON_STEPS
    block = max(1, steps // mdp.episode_length) * mdp.episode_length
    total = 0.0
    t, ends = 0, [*(cut + -cut % mdp.episode_length for cut in cuts), horizon]
    while t < horizon:
        count = min(block, horizon - t, ends[bisect.bisect_right(ends, t)] - t)
        actions = np.empty(count, np.int64)
        gaps = np.empty(count)
        (_play_compiled if fast else _play_in_python)(actor, run, t, actions, gaps)
        gaps[0] += total
        regret = np.cumsum(gaps)
        t += count
        total = regret[-1]
        yield actions, regret


def is_compiled(agent: MDPAgent) -> bool:
    """Whether the compiled loop does just what this agent's methods do."""
    methods = agent.plan, agent.update
    return [getattr(method, "__code__", None) for method in methods] == _COMPILED_RULE


def _play_in_python(actor: Actor, run: MDPRun, t: int, actions: Ints, gaps: Floats) -> None:
    length = run.mdp.episode_length
    for i in range(len(actions)):
        actions[i] = action = actor.act(t + i, run.state)
        if i % length == 0:
            chances = as_chances(actor.policy, run.mdp.n_actions)
            gaps[i : i + length] = run.ledger.score(chances, run.state)[: len(gaps) - i]
        actor.agent.update(run.play(action)[0])


class _Buffers(NamedTuple):
    losses: Losses
    next_states: Arms
    chances: Floats
    visits: Floats


def _play_compiled(actor: Actor, run: MDPRun, t: int, actions: Ints, gaps: Floats) -> None:
    agent = actor.agent
    mdp = run.mdp
    graph = run.game.graph
    assert isinstance(agent, OptimisticVI)
    buffers = _Buffers(
        np.empty(graph.n_arms, np.float32),
        np.empty(graph.n_arms, np.int32),
        np.zeros(mdp.optimal_q.shape),
        np.empty((2, mdp.n_states)),
    )
    _episodes(agent.state, agent.stream, mdp.law, graph.rows, run.key, t, buffers, actions, gaps)


@kernel
def _episodes(
    agent: optimistic.State,
    rng: Stream,
    law: Law,
    graph: Rows,
    key: int,
    t: int,
    buffers: _Buffers,
    actions: Ints,
    gaps: Floats,
) -> None:
    length, n_states, n_actions = buffers.chances.shape
    state = 0
    for i in range(len(actions)):
        step = i % length
        if step == 0:
            optimistic.plan(agent, rng)
            buffers.chances[:] = 0.0
            for h in range(length):
                for s in range(n_states):
                    buffers.chances[h, s, agent.policy[h, s]] = 1.0
            state = first_state(law, key, (t + i) // length)
            expected_gaps(law, buffers.chances, state, buffers.visits, gaps[i : i + length])
        actions[i] = agent.policy[step, state]
        taken = state * n_actions + actions[i]
        pairs = graph.indices[graph.indptr[taken] : graph.indptr[taken + 1]]
        sample(law, key, t + i + 1, pairs, buffers.losses, buffers.next_states)
        optimistic.update(agent, taken, pairs, buffers.losses, buffers.next_states)
        for j in range(len(pairs)):
            if pairs[j] == taken:
                state = int(buffers.next_states[j])
