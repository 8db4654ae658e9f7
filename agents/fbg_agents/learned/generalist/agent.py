"""The generalist as an agent."""

import os

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.learned import policy_file
from fbg_agents.learned.generalist.rule import (
    SHAPES,
    Network,
    decide,
    end_round,
    new_beliefs,
    observe,
)
from fbg_agents.learned.index import asking_for_graph
from fbg_agents.learned.pretrained import FILES
from fbg_agents.ops import new_stream
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import Rows
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class Generalist(Agent):
    """A learned index policy for any number of arms, any horizon and all three modes.

    Like ``horizon-index-n``, it plays the least posterior mean, less a bonus for the arm's
    uncertainty and the worth of what the arm would reveal. A network of about 200 weights, shared
    by the arms, sets the bonus, the worth and the prior. It allows for losses that vary less than
    coins do. It reads the graph if that is shown before the round, or is fixed and has been shown;
    otherwise it goes by how many losses each arm has revealed so far.

    It was trained by ``fbg train --policy generalist`` on i.i.d. losses and graphs with
    self-loops. It has no guarantee, and is slow to notice that the means have changed.

    Args:
        weights: A file from that command, in place of the one that ships.
    """

    needs = Needs(horizon=True)
    about = About("none", "K + E", "learned by evolution strategies")
    unit_losses = True

    def __init__(self, *, weights: str | os.PathLike[str] | None = None) -> None:
        header, arrays = policy_file.read(weights or FILES["generalist"])
        shapes = {name: array.shape for name, array in arrays.items()}
        if header["policy"] != "generalist" or not SHAPES.items() <= shapes.items():
            raise InputError(f"{weights} is not from `fbg train --policy generalist`.")
        self.network = Network(*(np.array(arrays[name], float, order="C") for name in SHAPES))

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream, self.fixed = new_stream(rng), bool(problem.fixed_graph)
        self.beliefs = new_beliefs(problem.n_arms, problem.horizon or 0)
        self.unknown = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))

    def choose(self, context: Context) -> int:
        graph = self.unknown if context.graph is None else context.graph.rows
        return decide(self.network, self.beliefs, graph, self.fixed, self.stream)

    def update(self, feedback: Feedback) -> None:
        shown_self = False
        for j, i in enumerate(feedback.arms):
            observe(self.network, self.beliefs, i, feedback.losses[j])
            shown_self |= i == feedback.arm
        end_round(self.beliefs, feedback.arm, len(feedback.arms), shown_self)
        if self.fixed and feedback.graph is not None:  # Then it is the next round's graph too.
            decide(self.network, self.beliefs, feedback.graph.rows, True, self.stream)

    def suited_to(self, problem: Problem) -> Agent:
        if problem.reveal == "informed":
            return asking_for_graph(self, "before")
        shown = problem.reveal == "uninformed" and problem.fixed_graph
        return asking_for_graph(self, "after") if shown else self
