"""Uniform play."""

from typing import NamedTuple

from fbg_agents.compiled import CompiledAgent, Seen, Stream, next_key
from fbg_agents.core.agent import About
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below
from fbg_gym.records import Problem


class State(NamedTuple):
    n_arms: int


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return below(next_key(rng), state.n_arms)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    pass


class Uniform(CompiledAgent[State]):
    """Plays an arm uniformly at random, and learns nothing."""

    about = About("none", "1", "baseline")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def initial_state(self, problem: Problem) -> State:
        return State(problem.n_arms)
