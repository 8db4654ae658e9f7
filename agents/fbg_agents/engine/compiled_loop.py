"""An episode as the compiled loop sees it, and that loop. No agent gets to see the state."""

import functools
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.callables.calls import Block
from fbg_gym.game import Episode
from fbg_gym.graphs.given import CalledGraphs
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.process import KernelGraphs, StoredGraphs, row_filler
from fbg_gym.graphs.view import GraphView
from fbg_gym.kernels.function_pointers import by_address
from fbg_gym.kernels.hints import only_if, part, seldom
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.types import ARMS, FLOATS, INT, NOTHING, TABLE, whole
from fbg_gym.losses.adversaries import CalledLosses, table_loss
from fbg_gym.losses.bernoulli_cache import (
    NO_CACHE,
    PADDING,
    STRETCH,
    BernoulliCache,
    cache_for,
    draw_losses,
    prepare,
    restart,
)
from fbg_gym.losses.process import KernelLosses, filler
from fbg_gym.records import Context, Feedback
from fbg_gym.setting import Rounds, bind_context, bind_feedback, context_at, feedback_at

PLAYED, REPLAN, CHOSEN, ANSWERED, NO_SUCH_ARM = range(5)
"""Why a block of rounds stopped."""

NO_ARM = -(2**62)
"""In place of a choice or an answer. Not -1, which a faulty rule might choose."""
_row_address, _fill_row = by_address(INT(TABLE, INT, INT, INT, INT, ARMS))
_losses_address, _fill_losses = by_address(NOTHING(TABLE, INT, INT, ARMS, FLOATS))


class GameState(NamedTuple):
    """All that the loop reads. It has one type for every problem, so an agent compiles once."""

    # taken_over replaces these four by their places, so they stay first.
    edge_params: Floats = np.zeros((0, 0))
    edge_key: int = 0
    loss_params: Floats = np.zeros((0, 0))
    loss_key: int = 0
    n_arms: int = 0
    answers: bool = False  # Whether an agent's answer ends the episode.
    has_rule: bool = False  # Whether a setting's kernels give the rounds, and not the rest below.
    context: Ints = np.zeros(2, np.int64)
    feedback: Ints = np.zeros(2, np.int64)
    period: int = 1  # The number of stored graphs, or 0 if each round samples its own.
    first_graph: int = 1  # The round that has the first of them.
    # The stored graphs as stacked CSR rows, or a buffer for a sampled one.
    rows: Rows = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))
    fill_row: int = 0  # The address of the kernel that samples one row.
    fill_losses: int = 0  # The address of the kernel that gives the losses of some arms.
    cache: BernoulliCache = NO_CACHE  # For Bernoulli losses, which the loop draws itself.
    losses: Floats = np.zeros(0)  # A buffer for a round's revealed losses.
    graph_before: bool = False  # Whether choose gets the graph.
    graph_after: bool = False  # Whether update gets it.


def is_compilable(episode: Episode) -> bool:
    """Whether the loop can read the episode's own graphs and losses."""
    return _can_read(type(episode.losses), type(episode.graphs))


@functools.cache
def _can_read(losses: type, graphs: type) -> bool:
    known_losses = issubclass(losses, KernelLosses | CalledLosses)
    return known_losses and issubclass(graphs, StoredGraphs | KernelGraphs | CalledGraphs)


def standard_state(episode: Episode, fields: Set[str]) -> GameState:
    """The rounds that the episode's graphs and losses give, to a learner that reads ``fields``.

    What comes from a user's function is left out; :func:`with_called_rounds` puts it in.
    """
    game = episode.game
    graphs = episode.graphs
    losses = episode.losses
    k = game.n_arms
    shown = "graph" in fields and game.reveal != "hidden"
    parts: dict[str, Any] = {}
    if isinstance(graphs, KernelGraphs):
        parts["period"] = 0
        parts["rows"] = Rows(np.zeros(k + 1, np.int64), np.empty(k * k if shown else k, np.int32))
        parts["fill_row"] = _row_address(row_filler(graphs.edge))
        parts["edge_params"] = graphs.params
        parts["edge_key"] = graphs.key
    elif isinstance(graphs, StoredGraphs):
        parts["period"] = len(graphs.graphs)
        parts["rows"] = graphs.rows
    if isinstance(losses, KernelLosses):
        parts["loss_params"] = losses.params
        parts["loss_key"] = losses.key
        parts["cache"] = cache_for(losses)
        if parts["cache"] is NO_CACHE:
            parts["fill_losses"] = _losses_address(filler(losses.loss))
    else:
        parts["fill_losses"] = _losses_address(filler(table_loss))
    return GameState(
        n_arms=k,
        answers=game.problem.takes_answers,
        losses=np.empty(k + PADDING),
        graph_before=shown and game.reveal == "informed",
        graph_after=shown,
        **parts,
    )


def is_alike(episode: Episode, other: Episode) -> bool:
    """Whether two episodes of a game have the same kernels, and the same graphs if stored."""
    losses, graphs = episode.losses, episode.graphs
    if not (isinstance(losses, KernelLosses) and isinstance(other.losses, KernelLosses)):
        return False
    if losses.loss is not other.losses.loss:
        return False
    if isinstance(graphs, KernelGraphs) and isinstance(other.graphs, KernelGraphs):
        return graphs.edge is other.graphs.edge
    if isinstance(graphs, StoredGraphs) and isinstance(other.graphs, StoredGraphs):
        return graphs.rows is other.graphs.rows
    return False


def taken_over(state: GameState, episode: Any) -> GameState:
    """The state of ``episode``, in the buffers of one that is alike and has ended.

    Its learner must read the same fields as that one's did.
    """
    losses, graphs = episode.losses, episode.graphs
    if state.cache is not NO_CACHE:
        restart(state.cache, losses)
    edges = state[:2] if state.period else (graphs.params, graphs.key)
    fields: Any = *edges, losses.params, losses.key, *state[4:]
    return GameState(*fields)


def with_called_rounds(state: GameState, block: Block) -> GameState:
    """``state`` with a block of what the user's functions gave."""
    parts: dict[str, Any] = {}
    if "graph" in block.values:
        stack, _ = block.values["graph"]
        parts["period"] = block.last - block.first + 1
        parts["first_graph"] = block.first
        parts["rows"] = stack.rows
    if "losses" in block.values:
        parts["loss_params"] = block.values["losses"]
        parts["loss_key"] = block.first
    return state._replace(**parts)


def setting_state(episode: Episode, rounds: Rounds) -> GameState:
    """The rounds that a setting gives. Keep ``rounds`` for as long as the state is in use."""
    context = bind_context(rounds.context, rounds.state)
    feedback = bind_feedback(rounds.feedback, rounds.state)
    return GameState(
        n_arms=episode.game.n_arms,
        answers=episode.game.problem.takes_answers,
        has_rule=True,
        context=context,
        feedback=feedback,
    )


def play_rounds(
    agent: Agent, state: GameState, first: int, actions: Ints, resume: int, only_choose: bool
) -> tuple[int, int]:
    """Play from round ``first`` on, until ``actions`` is full or Python is needed.

    ``resume`` is why the last block stopped. ``only_choose`` asks for a stop before ``update``.

    Returns:
        The number of rounds played, and why no more. An answer, or a choice not yet played, is
        left in the next place of ``actions``.
    """
    graph, last = state.rows, NO_ARM
    arms = part(graph.indices, 0, 0)
    losses = part(state.losses, 0, 0)
    usual = state.period == 1 and not (state.has_rule or state.answers)
    unusual = True  # Whether this round has more to it than a fixed graph and its losses.
    i = 0
    while i < len(actions):  # A range would cost three more counters.
        t, arm = first + i, NO_ARM
        context = Context(t, _shown(graph, state.graph_before))
        if seldom(unusual):
            if state.has_rule:
                context = context_at(state.context, (t,))
            elif state.period != 1:
                graph, last = _graph(state, t), NO_ARM
                context = Context(t, _shown(graph, state.graph_before))
            if i == 0 and resume == CHOSEN:
                arm = actions[0]
            elif state.answers:
                actions[i] = arm_if_any(agent.answer())
                if actions[i] != NO_ARM:
                    return i, ANSWERED
            unusual = not usual
        if arm == NO_ARM:
            if seldom(agent.needs_replan(context) and (i > 0 or resume != REPLAN)):
                return i, REPLAN
            arm = whole(agent.choose(context))
        actions[np.uint64(i)] = arm
        if arm != last or t % STRETCH == 0:  # Else the same arms are revealed, and prepared.
            if seldom(not 0 <= arm < state.n_arms):
                return i, NO_SUCH_ARM
            if seldom(only_choose):
                return i, CHOSEN
            if not state.has_rule:
                last, (arms, losses) = arm, _revealed(state, graph, t, arm)
        if seldom(unusual) and state.has_rule:
            feedback = feedback_at(state.feedback, (t, arm))
        else:
            _write_losses(state, t, arms, losses)
            feedback = Feedback(t, arm, arms, losses, _shown(graph, state.graph_after))
        agent.update(feedback)
        i += 1
    return len(actions), PLAYED


@inlined
def _shown(graph: Rows, shown: bool) -> Any:
    return only_if(shown, GraphView(graph))


@inlined
def arm_if_any(answer: int | None) -> int:
    """The arm that an agent has named, or ``NO_ARM``."""
    if answer is None:
        return NO_ARM
    return whole(answer)


@inlined
def _graph(state: GameState, t: int) -> Rows:
    """The graph of round t. One that is sampled and that nobody sees is left undrawn."""
    k, (indptr, indices) = state.n_arms, state.rows
    if state.period > 1:
        start = (t - state.first_graph) % state.period * k
        return Rows(part(indptr, start, start + k + 1), indices)
    if state.graph_after:
        for u in range(k):
            row = state.edge_params, state.edge_key, t, u, k, part(indices, indptr[u], k * k)
            indptr[u + 1] = indptr[u] + _fill_row(state.fill_row, row)
    return state.rows


@inlined
def _write_losses(state: GameState, t: int, arms: Arms, losses: Floats) -> None:
    if len(state.cache.limits):
        draw_losses(state.cache, state.loss_key, t, arms, state.losses)
    else:
        _fill_losses(state.fill_losses, (state.loss_params, state.loss_key, t, arms, losses))


@inlined
def _revealed(state: GameState, graph: Rows, t: int, arm: int) -> tuple[Arms, Floats]:
    """The arms that ``arm`` reveals in round t, and room for their losses, ready to write."""
    if state.period > 0 or state.graph_after:
        arms = part(graph.indices, graph.indptr[arm], graph.indptr[arm + 1])
    else:
        row = state.edge_params, state.edge_key, t, arm, state.n_arms, graph.indices
        arms = part(graph.indices, 0, _fill_row(state.fill_row, row))
    if len(state.cache.limits):
        prepare(state.cache, state.loss_key, t, arms)
    return arms, part(state.losses, 0, len(arms))
