"""AUER-N and UCB-SLG: optimism among the arms that are awake."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.extensions.set_numbers import SetNumbers
from fbg_agents.ops import argmin, new_stream
from fbg_agents.stochastic.options import at_least
from fbg_agents.stochastic.ucb import UCBN
from fbg_gym.arrays import Arms, Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.game import Game
from fbg_gym.limits import MAX_TABLE_CELLS
from fbg_gym.records import Context, Feedback, Problem


class _AwakeOptimist(Agent):
    settings = ("standard", "sleeping")
    unit_losses = True
    _undrawn: str
    """Why no curve is given where arms sleep."""

    def __init__(self, *, c: float = 5.0) -> None:
        self.c = check_real("c", c, 0, 1e12)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        k = problem.n_arms
        self.counts, self.totals = np.zeros((2, 2, k))  # A row for each table of statistics,
        self.table = 0  # and the one of this round.
        self.everyone = np.arange(k, dtype=np.int32)
        self.index = np.zeros(k)

    def choose(self, context: Context) -> int:
        if context.awake is None:
            return self.choose_among(self.everyone, context.t)
        return self.choose_among(context.awake, context.t)

    def choose_among(self, awake: Arms, t: int) -> int:
        """The awake arm with the least index."""
        width = math.sqrt(self.c * math.log(t))
        for j, i in enumerate(awake):
            n = self.counts[self.table, i]
            total = self.totals[self.table, i]
            self.index[j] = total / n - width * (1 / math.sqrt(n)) if n else -np.inf
        return int(awake[argmin(self.index[: len(awake)], self.stream)])

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.counts[self.table, i] += 1
            self.totals[self.table, i] += feedback.losses[j]

    def indices(self, t: int) -> Floats:
        """Each arm's index in round t, awake or not; -inf for an arm not yet observed."""
        n = self.counts[self.table]
        totals = self.totals[self.table]
        seen = np.maximum(n, 1)
        return np.where(n > 0, totals / seen - np.sqrt(self.c * math.log(t) / seen), -np.inf)

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("c", self.c, 2)

    def guarantee(self, instance: Instance) -> Bound | str:
        if instance.facts.setting == "sleeping":
            return self._undrawn
        if not instance.facts.independent_graphs:
            return "with every arm awake, its bound needs graphs that are independent of the losses"
        return UCBN(c=self.c).guarantee(instance)


@jit(checked=False)
class AUERN(_AwakeOptimist):
    r"""UCB-N among the arms that are awake, for awake sets that do not depend on the losses.

    Plays the awake arm with the least :math:`m(i) - \sqrt{c \ln t / n(i)}`, where n(i) and m(i) are
    the number and the mean of its observations. It never reads the graph. On i.i.d. losses, its
    sleeping regret is :math:`O(\ln T)`, with a factor set by the gaps and by clique covers.

    Unobserved arms come first, and ties are random. With every arm awake and c = 2 it is UCB-N.
    The name, the rule and the default c are recalled, not checked against the paper.

    Args:
        c: Scales the squared radius; the paper calls it b. Below 2 it has no guarantee.

    References:
        Cortes, DeSalvo, Gentile, Mohri and Yang, Online learning with sleeping experts and feedback
        graphs, ICML 2019.
    """

    assumes = STOCHASTIC
    about = About("O(ln T) sleeping regret", "K", "Cortes et al. 2019")
    _undrawn = "its sleeping regret is O(ln T), but we do not have the paper's factor for a curve"


@jit(checked=False)
class UCBSLG(_AwakeOptimist):
    r"""AUER-N with separate statistics for each awake set, which may then depend on the losses.

    A round reads and updates only the table of its own awake set. For c >= 2 and a fixed graph on
    each set, generalised sleeping regret is at most the sum over the sets of UCB-N's bound, with
    that set's gaps and 4c in place of 8; this is our own derivation. The name, the rule and the
    default c are recalled, not checked against the paper.

    Tables are made on demand, at 16 K bytes each. Where awake sets rarely repeat, it learns little
    and its memory grows with T: use :class:`AUERN` there. A problem on which the tables could
    pass 2 GB is refused before round 1.

    Args:
        c: Scales the squared radius; the paper calls it b. Below 2 it has no guarantee.

    References:
        Cortes, DeSalvo, Gentile, Mohri and Yang, Online learning with sleeping experts and feedback
        graphs, ICML 2019.
    """

    assumes = Needs(iid=True, self_loops=True)
    about = About("O(ln T) for each awake set", "K", "Cortes et al. 2019")
    _undrawn = "its O(ln T) bound is a sum over up to 2^K awake sets, which we do not compute"

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.sets = SetNumbers()

    def choose_among(self, awake: Arms, t: int) -> int:
        self.table = self.sets.number(awake)
        return super().choose_among(awake, t)

    def needs_replan(self, context: Context) -> bool:
        return self.sets.used == self.sets.capacity

    def replan(self, context: Context) -> None:
        """Make room for twice as many tables, or as many as the limit allows."""
        used, k = self.sets.used, self.problem.n_arms
        if reason := _too_many(used + 1, k):
            raise InputError(f"{type(self).__name__} cannot go on: {reason}.")
        self.sets.reserve(min(2 * used, MAX_TABLE_CELLS // (2 * k)))
        grown = np.zeros((2, self.sets.capacity, k))
        grown[0, :used] = self.counts
        grown[1, :used] = self.totals
        self.counts, self.totals = grown

    def size_refusal(self, problem: Problem) -> str | None:
        return _too_many(problem.awake_sets, problem.n_arms)


def _too_many(tables: int, n_arms: int) -> str | None:
    if 2 * tables * n_arms <= MAX_TABLE_CELLS:
        return None
    return (
        f"it would keep statistics of {n_arms:,} arms for each of up to {tables:,} awake sets, and "
        f"the limit is {MAX_TABLE_CELLS:,} cells; use auer-n, or a shorter horizon"
    )
