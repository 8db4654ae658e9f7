"""AlphaSample: one sample of every arm in about alpha ln K rounds, without seeing a graph."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key
from fbg_agents.core.agent import About
from fbg_agents.core.needs import Needs
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_int
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below
from fbg_gym.records import Context, Problem


class Sweep(NamedTuple):
    """Two nested sets of arms: V, to be sampled, and U, those of V that still lack a sample.

    ``order`` lists U, then the rest of V, then all other arms. So each set is a prefix, and an arm
    leaves it by one swap.
    """

    order: Ints
    place: Ints  # The inverse of order.
    size: Ints  # One number: |V|.
    left: Ints  # One number: |U|.
    samples: Floats


def new_sweep(n_arms: int) -> Sweep:
    """A sweep over all arms, not yet begun."""
    arms, size = np.arange(n_arms), np.array([n_arms])
    return Sweep(arms, arms.copy(), size, size.copy(), np.zeros(n_arms))


@kernel
def remove(sweep: Sweep, arm: int, length: Ints) -> None:
    """Take ``arm`` out of the set whose size ``length`` holds."""
    length[0] -= 1
    last = sweep.order[length[0]]
    sweep.order[sweep.place[arm]], sweep.order[length[0]] = last, arm
    sweep.place[last], sweep.place[arm] = sweep.place[arm], length[0]


@kernel
def choose(sweep: Sweep, t: int, graph: Rows, rng: Stream) -> int:
    if sweep.left[0] == 0:
        sweep.left[0] = sweep.size[0]
    return int(sweep.order[below(next_key(rng), sweep.left[0])])


@kernel
def update(sweep: Sweep, seen: Seen, rng: Stream) -> None:
    for j, arm in enumerate(seen.arms):
        if sweep.place[arm] < sweep.left[0]:
            sweep.samples[arm] = seen.losses[j]
            remove(sweep, arm, sweep.left)


class AlphaSample(CompiledAgent[Sweep]):
    r"""Collects one sample of every arm, quickly, without seeing the graphs.

    It plays uniformly among the arms that still lack a sample, and keeps the first loss that is
    revealed of each. If every graph has all self-loops and independence number at most alpha, a
    sweep takes at most :math:`10 \alpha \ln K` rounds on average (Lemma 7), and at most
    :math:`4 \alpha \ln(K / \delta)` with probability :math:`1 - \delta` (Theorem 12). Checked
    against the paper. Playing on after a sweep is ``done`` begins another.

    Args:
        arms: The arms to sample; by default all.

    Example:
        On three hidden cliques, a sweep takes three rounds.

        >>> import gymnasium as gym
        >>> env = gym.make("FeedbackGraph-Hidden-v0", graph="cliques:12,count=3")
        >>> obs, _ = env.reset(seed=0)
        >>> samples, rounds = AlphaSample().sweep(env, np.random.default_rng(0))
        >>> len(samples), rounds
        (12, 3)

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016, Algorithm 2.
    """

    needs = Needs(self_loops=True)
    about = About("a sweep takes 10 alpha ln K rounds", "d", "Cohen et al. 2016")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, arms: Iterable[int] | None = None) -> None:
        self.arms = None if arms is None else {check_int("An arm", arm, 0) for arm in arms}
        if self.arms == set():
            raise InputError("arms is empty; give at least one arm to sample.")

    def initial_state(self, problem: Problem) -> Sweep:
        sweep = new_sweep(problem.n_arms)
        if self.arms is not None:
            check_int("An arm", max(self.arms), 0, problem.n_arms - 1)
            for arm in sorted(set(range(problem.n_arms)) - self.arms):
                remove(sweep, arm, sweep.size)
            sweep.left[:] = sweep.size
        return sweep

    @property
    def done(self) -> bool:
        """Whether the last round completed a sweep."""
        return bool(self.state.left[0] == 0)

    @property
    def samples(self) -> dict[int, float]:
        """The sample of each arm that has one in this sweep."""
        sampled = sorted(self.state.order[self.state.left[0] : self.state.size[0]].tolist())
        return {arm: float(self.state.samples[arm]) for arm in sampled}

    def sweep(self, env: Any, rng: np.random.Generator) -> tuple[dict[int, float], int]:
        """Play one sweep on an env that has been reset, or as much as its horizon allows.

        Returns:
            The samples, and the number of rounds that they took.
        """
        base = env.unwrapped
        self.reset(base.game.problem, rng)
        rounds, over = 0, False
        while not (self.done or over):
            rounds += 1
            over = any(env.step(self.choose(Context(rounds)))[2:4])
            self.update(base.feedback)
        return self.samples, rounds
