"""Algorithm 1 of Cohen, Hazan and Koren: elimination on top of AlphaSample."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.stochastic import alpha_sample
from fbg_agents.stochastic.alpha_sample import Sweep, new_sweep, remove
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    sweep: Sweep  # Its set V holds the surviving arms.
    totals: Floats  # Of this phase's samples.
    sweeps: Ints  # One number: the sweeps completed in this phase.
    phase: Ints  # One number: r.
    effort: float  # A phase takes ceil(effort / eps^2) sweeps.


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return alpha_sample.choose(state.sweep, t, graph, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    sweep, totals = state.sweep, state.totals
    if sweep.size[0] == 1:
        return
    alpha_sample.update(sweep, seen, rng)
    if sweep.left[0] > 0:
        return
    survivors = sweep.order[: sweep.size[0]]
    for arm in survivors:
        totals[arm] += sweep.samples[arm]
    state.sweeps[0] += 1
    n, eps = state.sweeps[0], 0.5 ** (state.phase[0] + 1)
    if n < state.effort / eps**2:
        return
    best = np.inf
    for arm in survivors:
        best = min(best, totals[arm])
    for arm in range(len(totals)):
        if sweep.place[arm] < sweep.size[0] and totals[arm] > best + 2.0 * eps * n:
            remove(sweep, arm, sweep.size)
    totals[:] = 0.0
    state.sweeps[0] = 0
    state.phase[0] += 1


class AlphaElimination(CompiledAgent[State]):
    r"""Elimination for i.i.d. losses and graphs that are never shown.

    Phase r = 1, 2, ... has :math:`\epsilon_r = 2^{-r-1}`. It runs :class:`AlphaSample` on the
    surviving arms :math:`n_r = \lceil 2 \ln(2 K T) / \epsilon_r^2 \rceil` times, and keeps the arms
    whose mean in this phase is within :math:`2 \epsilon_r` of the least. The last survivor is
    played to the end.

    If the graphs have all self-loops, independence numbers at most alpha, and do not depend on
    the losses, pseudo-regret is of order :math:`\sqrt{\alpha T}` up to logarithms (Theorem 6), and
    of order :math:`\sum \ln T / \Delta_i` over the :math:`10 \alpha \ln K` least gaps (Theorem 9).
    It need not know alpha. Checked against the paper; logarithms are natural.

    The constants are large: with 20 arms and 20,000 rounds, phase 1 takes 435 sweeps and drops
    only arms about 0.5 worse than the best. Results say so if a run never leaves phase 1.

    Args:
        scale: Multiplies every :math:`n_r`. Below 1 it departs from the paper and voids the
            guarantee, but learns much sooner.

    References:
        Cohen, Hazan and Koren, Online learning with feedback graphs without the graphs,
        ICML 2016, Algorithm 1.
    """

    needs = Needs(self_loops=True, horizon=True)
    assumes = STOCHASTIC
    about = About("sqrt(alpha T), up to logarithms", "d", "Cohen et al. 2016")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, scale: float = 1.0) -> None:
        self.scale = check_real("scale", scale, 0, above=True)

    def initial_state(self, problem: Problem) -> State:
        assert problem.horizon is not None
        k = problem.n_arms
        effort = self.scale * 2 * math.log(2 * k * problem.horizon)
        return State(new_sweep(k), np.zeros(k), np.array([0]), np.array([1]), effort)

    @property
    def phase(self) -> int:
        """The current phase, r."""
        return int(self.state.phase[0])

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.sort(self.state.sweep.order[: self.state.sweep.size[0]])

    def run_notes(self) -> list[str]:
        notes = [f"its guarantee is void with scale={self.scale:g}"] if self.scale < 1 else []
        if self.phase == 1 and self.problem.n_arms > 1:
            notes.append(
                f"never left phase 1, which takes {math.ceil(16 * self.state.effort)} sweeps, "
                "so it only explored; use a longer horizon or a smaller scale"
            )
        return notes

    def guarantee(self, instance: Instance) -> Bound | str:
        if self.scale < 1:
            return f"it needs the paper's sweep counts, but scale is {self.scale:g}"
        # The proof of Theorem 6, with its constants: 8 sqrt(t m R (2 ln 2KT + 1)) + R, where a
        # sweep takes m rounds on average and there are at most R phases.
        k, horizon = instance.n_arms, instance.horizon
        log = math.log(2 * k * horizon)
        phases = math.ceil(math.log2(3 * horizon / (32 * log) + 1) / 2)
        m = min(k, 10 * instance.alpha * math.log(max(k, 2)))
        work = m * phases * (2 * self.scale * log + 1)
        return Bound("Theorem 6", "finite-time", lambda t: 8 * np.sqrt(t * work) + phases)
