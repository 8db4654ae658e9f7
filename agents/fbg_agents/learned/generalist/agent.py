"""The generalist as an agent."""

import os
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import NO_GRAPH, CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.core.needs import Needs
from fbg_agents.learned import storage
from fbg_agents.learned.generalist import rule
from fbg_agents.learned.pretrained import FILES
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import FeedbackGraph, Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    network: rule.Network
    beliefs: rule.Beliefs
    fixed: bool
    kept: Rows


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    rows = state.kept if len(state.kept.indptr) > 1 else graph
    return rule.choose(state.network, state.beliefs, rows, state.fixed, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    shown = False
    for j, arm in enumerate(seen.arms):
        rule.observe(state.network, state.beliefs, arm, np.float64(seen.losses[j]))
        shown |= arm == seen.arm
    rule.end_round(state.beliefs, seen.arm, len(seen.arms), shown)


class Generalist(CompiledAgent[State]):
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
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, weights: str | os.PathLike[str] | None = None) -> None:
        header, arrays = storage.read(weights or FILES["generalist"])
        shapes = {name: array.shape for name, array in arrays.items()}
        if header["policy"] != "generalist" or not rule.SHAPES.items() <= shapes.items():
            raise InputError(f"{weights} is not from `fbg train --policy generalist`.")
        self.network = rule.Network(
            *(np.array(arrays[name], float, order="C") for name in rule.SHAPES)
        )

    def initial_state(self, problem: Problem) -> State:
        assert problem.horizon is not None
        fixed = bool(problem.fixed_graph)
        self.plans = problem.reveal == "uninformed" and fixed
        if self.plans or problem.reveal == "informed":
            self.needs = Needs(horizon=True, graph="after" if self.plans else "before")
        beliefs = rule.new_beliefs(problem.n_arms, problem.horizon)
        return State(self.network, beliefs, fixed, NO_GRAPH)

    def plan(self, graph: FeedbackGraph) -> None:
        self.state = self.state._replace(kept=graph.rows)
