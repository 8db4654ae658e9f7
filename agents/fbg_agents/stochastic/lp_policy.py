"""What epsilon-greedy-LP and UCB-LP share: the program that says where to explore."""

import copy

import numpy as np

from fbg_agents.core.agent import About, Agent, check_playable
from fbg_agents.core.needs import STOCHASTIC, Needs
from fbg_agents.ops import new_stream
from fbg_agents.ops.covering import exploration_weights
from fbg_agents.stochastic.averages import Averages
from fbg_agents.stochastic.base_arms import BaseArmAverages, informed_actions, paid_and_revealed
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.records import Problem


class LPPolicy(Agent):
    """A rule that explores through a fractional dominating set of a fixed graph.

    Where actions are made of base arms, the rule stays as it is. Its statistics then come from the
    base arms, and the program covers those in place of the actions, so it needs no graph.

    Attributes:
        observed: Each arm's n and m.
        z: The least plays that give one observation of every arm.
        Z: Their sum.
        informs: For each arm, those of which playing it tells something.
    """

    assumes = STOCHASTIC
    unit_losses = plans = True

    def suited_to(self, problem: Problem) -> Agent:
        if problem.base_arms is None:
            return self
        form = copy.copy(self)
        form.needs = Needs(horizon=self.needs.horizon)
        form.plans = False
        form.settings = ("base-arms",)
        form.assumes = Needs(iid=True)
        form.about = About()
        return form

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        k, base = problem.n_arms, problem.base_arms
        if base is None or self.plans:  # Until the graph is shown, each arm reveals only itself.
            self.observed = Averages(k)
            self._explore_by(np.ones(k), Rows(np.arange(k + 1), np.arange(k, dtype=np.int32)))
        else:
            from scipy.sparse import csr_array

            self.observed = BaseArmAverages(base)
            z = exploration_weights(csr_array(paid_and_revealed(base)), rng)
            self._explore_by(z, informed_actions(base))

    def plan(self, graph: FeedbackGraph) -> None:
        check_playable(self, graph)
        self._explore_by(exploration_weights(graph.to_scipy(), self.rng), graph.rows)

    def _explore_by(self, z: Floats, informs: Rows) -> None:
        self.z = z
        self.Z = float(z.sum())
        self.informs = informs
        self.shares = z / self.Z
