"""Algorithm 1 of Cohen, Hazan and Koren: elimination on top of AlphaSample."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.stochastic.alpha_sample import AlphaSample
from fbg_agents.stochastic.options import at_least, check_factor
from fbg_gym.arrays import Ints
from fbg_gym.game import Game
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class AlphaElimination(Agent):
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
    unit_losses = True
    about = About("sqrt(alpha T), up to logarithms", "d", "Cohen et al. 2016")

    def __init__(self, *, scale: float = 1.0) -> None:
        self.scale = check_factor("scale", scale)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        assert problem.horizon is not None
        self.K = problem.n_arms
        self.T = problem.horizon
        self.alpha_sample = self.new_sampler()  # Its set V is V_r, at first all arms.
        self.alpha_sample.reset(problem, rng)
        self.totals = np.zeros(self.K)  # The sum of each arm's samples in this phase.
        self.r = 1
        self.eps = 1 / 4
        self.begin_phase()

    def new_sampler(self) -> AlphaSample:
        """The procedure that collects one sample of each surviving arm."""
        return AlphaSample()

    def begin_phase(self) -> None:
        """Set the number of sweeps, and forget the samples of earlier phases."""
        self.n_r = math.ceil(self.scale * 2 * math.log(2 * self.K * self.T) / self.eps**2)
        self.sweeps = 0
        self.totals[:] = 0.0

    def choose(self, context: Context) -> int:
        return self.alpha_sample.choose(context)

    def update(self, feedback: Feedback) -> None:
        V, S = self.alpha_sample.V, self.alpha_sample.S
        if V.size == 1:  # The action left is played until T rounds have passed.
            return
        self.alpha_sample.update(feedback)
        if self.alpha_sample.done:
            for v in V.members():
                self.totals[v] += S[v]
            self.sweeps += 1
            if self.sweeps == self.n_r:
                self.eliminate()
                self.r = self.r + 1
                self.eps = self.eps / 2
                self.begin_phase()

    def eliminate(self) -> None:
        """Keep the arms with m_r(v) - m_r* <= 2 eps_r, where m_r(v) is ``totals[v] / n_r``."""
        V, least = self.alpha_sample.V, math.inf
        for v in V.members():
            least = min(least, self.totals[v])
        for v in range(self.K):
            if V.contains(v) and (self.totals[v] - least) / self.n_r > 2 * self.eps:
                V.remove(v)

    @property
    def phase(self) -> int:
        """The current phase, r."""
        return self.r

    @property
    def survivors(self) -> Ints:
        """The arms that have not been eliminated."""
        return np.sort(self.alpha_sample.V.members())

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("scale", self.scale, 1)

    def run_notes(self) -> list[str]:
        if self.r > 1 or self.K == 1:
            return []
        return [
            f"never left phase 1, which takes {self.n_r} sweeps, "
            "so it only explored; use a longer horizon or a smaller scale"
        ]

    def guarantee(self, instance: Instance) -> Bound | str:
        # The proof of Theorem 6, with its constants: 8 sqrt(t m R (2 ln 2KT + 1)) + R, where a
        # sweep takes m rounds on average and there are at most R phases.
        k, horizon = instance.n_arms, instance.horizon
        log = math.log(2 * k * horizon)
        phases = math.ceil(math.log2(3 * horizon / (32 * log) + 1) / 2)
        m = min(k, 10 * instance.alpha * math.log(max(k, 2)))
        work = m * phases * (2 * self.scale * log + 1)
        return Bound("Theorem 6", "finite-time", lambda t: 8 * np.sqrt(t * work) + phases)
