"""An episode as the compiled loop sees it, and that loop. No agent ever gets a world."""

from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_gym.arrays import Arms, Floats, Ints
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.process import KernelGraphs, StoredGraphs, row_filler
from fbg_gym.graphs.view import GraphView
from fbg_gym.kernels.addresses import by_address
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import inlined
from fbg_gym.kernels.kinds import ARMS, FLOATS, INT, NOTHING, TABLE, whole
from fbg_gym.losses.ahead import NOT_AHEAD, STRETCH, Ahead, ahead_of, prepare, read
from fbg_gym.losses.process import KernelLosses, filler
from fbg_gym.losses.stochastic import bernoulli_loss
from fbg_gym.records import Context, Feedback
from fbg_gym.setting import Rounds, bind_context, bind_feedback, context_at, feedback_at

PLAYED, REPLAN, CHOSEN, ANSWERED, NO_SUCH_ARM = range(5)
"""Why a block of rounds stopped."""

_NO_ARM = -(2**62)
"""Not -1, which a faulty rule might choose."""
_row_address, _fill_row = by_address(INT(TABLE, INT, INT, INT, INT, ARMS))
_losses_address, _fill_losses = by_address(NOTHING(TABLE, INT, INT, ARMS, FLOATS))


class World(NamedTuple):
    """It has one type whatever is played, so that an agent compiles once."""

    n_arms: int
    answers: bool  # Whether an agent's answer ends the episode.
    has_rule: bool = False  # Whether a setting's kernels give the rounds, and not the rest below.
    context: Ints = np.zeros(2, np.int64)
    feedback: Ints = np.zeros(2, np.int64)
    period: int = 1  # The number of stored graphs, or 0 if each round samples its own.
    rows: Rows = Rows(np.zeros(1, np.int64), np.zeros(0, np.int32))  # Those, or room for one.
    fill_row: int = 0  # The address of the kernel that samples one row.
    edge_params: Floats = np.zeros((0, 0))
    edge_key: int = 0
    fill_losses: int = 0  # And of the one that gives the losses of some arms.
    loss_params: Floats = np.zeros((0, 0))
    loss_key: int = 0
    bernoulli: bool = False  # Whether these are the commonest losses, which the loop draws itself.
    ahead: Ahead = NOT_AHEAD
    losses: Floats = np.zeros(0)  # Room for a round's revealed losses.
    graph_before: bool = False  # Whether choose gets the graph,
    graph_after: bool = False  # and whether update does.


def has_world(episode: Episode) -> bool:
    """Whether the episode's own graphs and losses are compiled."""
    return isinstance(episode.losses, KernelLosses) and isinstance(
        episode.graphs, StoredGraphs | KernelGraphs
    )


def standard_world(episode: Episode, fields: Set[str]) -> World:
    """The rounds that the episode's graphs and losses give, to a learner that reads ``fields``."""
    game, graphs, losses, k = episode.game, episode.graphs, episode.losses, episode.game.n_arms
    assert isinstance(losses, KernelLosses)
    shown = "graph" in fields and game.reveal != "hidden"
    if isinstance(graphs, KernelGraphs):
        room = Rows(np.zeros(k + 1, np.int64), np.empty(k * k if shown else k, np.int32))
        edges = 0, room, _row_address(row_filler(graphs.edge)), graphs.params, graphs.key
    else:
        assert isinstance(graphs, StoredGraphs)
        edges = len(graphs.graphs), graphs.rows, 0, losses.params, 0
    source = _losses_address(filler(losses.loss)), losses.params, losses.key
    shortcuts = losses.loss is bernoulli_loss, ahead_of(losses)
    start = World(k, game.problem.takes_answers)[:5]
    views = shown and game.reveal == "informed", shown
    return World(*start, *edges, *source, *shortcuts, np.empty(k), *views)


def setting_world(episode: Episode, rounds: Rounds) -> World:
    """The rounds that a setting gives. Keep ``rounds`` for as long as the world is played."""
    context = bind_context(rounds.context, rounds.state)
    feedback = bind_feedback(rounds.feedback, rounds.state)
    return World(episode.game.n_arms, episode.game.problem.takes_answers, True, context, feedback)


def play_rounds(
    agent: Agent, world: World, first: int, actions: Ints, resume: int, only_choose: bool
) -> tuple[int, int]:
    """Play from round ``first`` on, until ``actions`` is full or Python is needed.

    ``resume`` is why the last block stopped. ``only_choose`` asks for a stop before ``update``.

    Returns:
        The number of rounds played, and why no more. An answer, or a choice not yet played, is
        left in the next place of ``actions``.
    """
    graph, last = world.rows, _NO_ARM
    arms, losses = part(graph.indices, 0, 0), part(world.losses, 0, 0)
    for i in range(len(actions)):
        t = first + i
        if world.period != 1:
            graph, last = _graph(world, t), _NO_ARM
        if world.has_rule:
            context = context_at(world.context, (t,))
        else:
            context = Context(t, GraphView(graph) if world.graph_before else None)  # type: ignore[arg-type]
        if resume == CHOSEN:
            arm = actions[0]
        else:
            answer = _arm_if_any(agent.answer()) if world.answers else _NO_ARM
            if answer != _NO_ARM:
                actions[i] = answer
                return i, ANSWERED
            if resume != REPLAN and agent.needs_replan(context):
                return i, REPLAN
            arm = whole(agent.choose(context))
            actions[np.uint64(i)] = arm
        if arm != last or t % STRETCH == 0:  # Else the same arms are revealed, and prepared.
            if not 0 <= arm < world.n_arms:
                return i, NO_SUCH_ARM
            if only_choose:
                return i, CHOSEN
            if not world.has_rule:
                last, (arms, losses) = arm, _revealed(world, graph, t, arm)
        if world.has_rule:
            feedback = feedback_at(world.feedback, (t, arm))
        else:
            _write_losses(world, t, arms, losses)
            after: Any = GraphView(graph) if world.graph_after else None
            feedback = Feedback(t, arm, arms, losses, after)
        agent.update(feedback)
        resume = PLAYED
    return len(actions), PLAYED


@inlined
def _arm_if_any(answer: int | None) -> int:
    if answer is None:
        return _NO_ARM
    return whole(answer)


@inlined
def _graph(world: World, t: int) -> Rows:
    """The graph of round t. One that is sampled and that nobody sees is left undrawn."""
    k, (indptr, indices) = world.n_arms, world.rows
    if world.period > 1:
        start = (t - 1) % world.period * k
        return Rows(part(indptr, start, start + k + 1), indices)
    if world.graph_after:
        for u in range(k):
            row = world.edge_params, world.edge_key, t, u, k, part(indices, indptr[u], k * k)
            indptr[u + 1] = indptr[u] + _fill_row(world.fill_row, row)
    return world.rows


@inlined
def _write_losses(world: World, t: int, arms: Arms, losses: Floats) -> None:
    params, key = world.loss_params, world.loss_key
    if len(world.ahead.losses):
        read(world.ahead, t, arms, losses)
    elif world.bernoulli and len(arms) == 1:  # A call would take longer than the draw.
        losses[0] = bernoulli_loss(params, key, t, np.int64(np.uint32(arms[0])))  # type: ignore[arg-type]
    else:
        _fill_losses(world.fill_losses, (params, key, t, arms, losses))


@inlined
def _revealed(world: World, graph: Rows, t: int, arm: int) -> tuple[Arms, Floats]:
    """The arms that ``arm`` reveals in round t, and room for their losses, ready to write."""
    if world.period > 0 or world.graph_after:
        arms = part(graph.indices, graph.indptr[arm], graph.indptr[arm + 1])
    else:
        row = world.edge_params, world.edge_key, t, arm, world.n_arms, graph.indices
        arms = part(graph.indices, 0, _fill_row(world.fill_row, row))
    if len(world.ahead.losses):
        prepare(world.ahead, world.loss_params, world.loss_key, t, arms)
    return arms, part(world.losses, 0, len(arms))
