"""The generalist as an agent."""

import os

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.learned import policy_file
from fbg_agents.learned.generalist.beliefs import new_beliefs
from fbg_agents.learned.generalist.network import SHAPES, Network
from fbg_agents.learned.generalist.rule import decide, end_round, observe
from fbg_agents.learned.index import asking_for_graph
from fbg_agents.learned.pretrained import FILES
from fbg_agents.ops import new_stream
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import Rows
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class Generalist(Agent):
    """A learned index policy for any number of arms, any horizon and all three modes.

    Like ``tracking-index-n``, it plays the least posterior mean, less a bonus for the arm's
    uncertainty and the worth of what the arm would reveal, and it forgets when a test finds that a
    mean has changed. A small network, shared by the arms, sets the bonus, the worth, the prior, the
    test's threshold and how much is forgotten. It allows for losses that vary less than coins do,
    and for arms without self-loops.

    It reads the graph if that is shown before the round, or is fixed and has been shown; otherwise
    it goes by what each arm has revealed so far. Where the problem says that its graphs depend on
    the losses, it uses only an arm's first few side observations. It never asks whether the losses
    are i.i.d.

    It was trained by ``fbg train --policy generalist``, and has no guarantee. It misses a change
    in an arm that it no longer sees.

    Args:
        weights: A file from that command, in place of the one that ships.
    """

    needs = Needs(horizon=True)
    about = About("none", "K + E", "learned by evolution strategies")
    unit_losses = True

    def __init__(self, *, weights: str | os.PathLike[str] | None = None) -> None:
        self.network = read_network(weights or FILES["generalist"])

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.fixed = bool(problem.fixed_graph)
        dependent = problem.independent_graphs is False
        self.beliefs = new_beliefs(problem.n_arms, problem.horizon or 0, dependent)
        self.unknown = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))

    def choose(self, context: Context) -> int:
        graph = self.unknown if context.graph is None else context.graph.rows
        return decide(self.network, self.beliefs, graph, self.fixed, self.stream)

    def update(self, feedback: Feedback) -> None:
        played = feedback.arm
        revealed_itself = False
        for j, v in enumerate(feedback.arms):
            observe(self.network, self.beliefs, played, v, feedback.losses[j])
            revealed_itself |= v == played
        end_round(self.network, self.beliefs, played, len(feedback.arms), revealed_itself)
        if self.fixed and feedback.graph is not None:  # Then it is the next round's graph too.
            decide(self.network, self.beliefs, feedback.graph.rows, True, self.stream)

    def suited_to(self, problem: Problem) -> Agent:
        if problem.reveal == "informed":
            return asking_for_graph(self, "before")
        shown = problem.reveal == "uninformed" and problem.fixed_graph
        return asking_for_graph(self, "after") if shown else self


def read_network(path: str | os.PathLike[str]) -> Network:
    """The weights in a generalist's file."""
    header, arrays = policy_file.read(path)
    shapes = {name: array.shape for name, array in arrays.items()}
    if header["policy"] != "generalist" or not SHAPES.items() <= shapes.items():
        raise InputError(f"{path} is not from `fbg train --policy generalist`.")
    return Network(*(np.array(arrays[name], float, order="C") for name in SHAPES))
