"""Plays one agent through one episode: in a compiled loop where it can, else in Python."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from fbg_agents.compiled import NO_GRAPH, CompiledAgent, Seen, Stream
from fbg_agents.core.agent import Agent
from fbg_gym.arrays import Arms, Floats, Ints, Losses
from fbg_gym.envs.env import check_arm
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.process import KernelGraphs, StoredGraphs, row_filler
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import by_address, inlined, kernel
from fbg_gym.losses.ahead import STRETCH, Ahead, ahead_of, prepare, read
from fbg_gym.losses.process import KernelLosses, filler
from fbg_gym.losses.stochastic import bernoulli_loss

_WORK_PER_BLOCK = 2**24
"""Rounds x arms between two returns to Python, which keep progress bars and Ctrl-C alive."""
_NO_ARM = -(2**62)
"""Not -1, which a faulty rule might choose."""

_INT, _PARAMS, _ARMS = types.int64, types.float64[:, ::1], types.int32[::1]
_row_address, _fill_row = by_address(_INT(_PARAMS, _INT, _INT, _INT, _INT, _ARMS))
_losses_address, _fill_losses = by_address(
    types.void(_PARAMS, _INT, _INT, _ARMS, types.float32[::1])
)


class World(NamedTuple):
    """An episode as the compiled loop sees it. No rule ever gets it."""

    n_arms: int
    period: int  # The number of stored graphs, or 0 if each round samples its own.
    rows: Rows  # The stored graphs, or room for a sampled one.
    fill_row: int  # The address of the kernel that samples one row.
    edge_params: Floats
    edge_key: int
    fill_losses: int  # And of the one that gives the losses of some arms.
    loss_params: Floats
    loss_key: int
    bernoulli: bool  # Whether these are the commonest losses, which the loop can draw itself.
    ahead: Ahead
    losses: Losses  # Room for a round's revealed losses.
    graph_before: bool  # Whether choose gets the graph,
    graph_after: bool  # and whether update does.
    no_graph: Rows


def play(agent: Agent, episode: Episode, cuts: Sequence[int] = ()) -> Iterator[Ints]:
    """Play ``episode`` to its end with an agent that has been reset.

    Args:
        cuts: Rounds, in increasing order, after which a block must end.

    Yields:
        The arms played in each block of rounds.
    """
    if _in_extended_loop(agent, episode):
        from fbg_agents.extensions import engine

        yield from engine.play(agent, episode)
        return
    game = episode.game
    block = min(episode.ledger.batch, max(16, _WORK_PER_BLOCK // game.n_arms))
    advance: Callable[[Ints], None] = functools.partial(_play_in_python, agent, episode)
    if isinstance(agent, CompiledAgent) and is_compiled(agent, episode):
        if agent.plans:  # Round 1 discloses the graph, at the moment that the mode says.
            first = np.empty(1, np.int64)
            advance(first)
            yield first
        advance = _compiled_player(agent, episode)
    while episode.t < game.horizon:
        end = next((cut for cut in cuts if cut > episode.t), game.horizon)
        actions = np.empty(min(block, end - episode.t), np.int64)
        advance(actions)
        yield actions


def is_compiled(agent: Agent, episode: Episode) -> bool:
    """Whether the compiled loop can play this agent, which has been reset, on this episode."""
    return _in_extended_loop(agent, episode) or (
        isinstance(agent, CompiledAgent)
        and type(agent).choose is CompiledAgent.choose
        and type(agent).update is CompiledAgent.update
        and (bool(episode.game.facts.fixed_graph) or not agent.plans)
        and type(episode).play is Episode.play
        and type(episode).context is Episode.context
        and isinstance(episode.losses, KernelLosses)
        and isinstance(episode.graphs, StoredGraphs | KernelGraphs)
    )


def _in_extended_loop(agent: Agent, episode: Episode) -> bool:
    if not episode.rules:
        return False
    from fbg_agents.extensions import engine

    return engine.takes(agent, episode)


def _play_in_python(agent: Agent, episode: Episode, actions: Ints) -> None:
    n_arms, what = episode.game.n_arms, f"{type(agent).__name__}'s choice"
    for i in range(len(actions)):
        actions[i] = arm = check_arm(agent.choose(episode.context()), n_arms, what)
        agent.update(episode.play(arm)[0])


def _compiled_player(agent: CompiledAgent[Any], episode: Episode) -> Callable[[Ints], None]:
    graphs, losses, k = episode.graphs, episode.losses, episode.game.n_arms
    assert isinstance(losses, KernelLosses)
    reveal, wanted = episode.game.reveal, agent.needs.graph
    before, after = (
        wanted == "before" and reveal == "informed",
        wanted != "never" and reveal != "hidden",
    )
    if isinstance(graphs, KernelGraphs):
        room = Rows(np.zeros(k + 1, np.int64), np.empty(k * k if after else k, np.int32))
        edges = 0, room, _row_address(row_filler(graphs.edge)), graphs.params, graphs.key
    else:
        assert isinstance(graphs, StoredGraphs)
        edges = len(graphs.graphs), graphs.rows, 0, losses.params, 0
    shortcuts = losses.loss is bernoulli_loss, ahead_of(losses)
    source = _losses_address(filler(losses.loss)), losses.params, losses.key, *shortcuts
    world = World(k, *edges, *source, np.empty(k, np.float32), before, after, NO_GRAPH)
    loop = _loop(agent.choose_rule, agent.update_rule)

    def advance(actions: Ints) -> None:
        loop(agent.state, agent.stream, world, episode.t + 1, actions)
        episode.t += len(actions)

    return advance


@functools.cache
def _loop(choose: Any, update: Any) -> Callable[[Any, Stream, World, int, Ints], None]:
    """The loop of one pair of rules. It is compiled with them, and serves every world."""

    @kernel
    def play_rounds(state: Any, rng: Stream, world: World, first: int, actions: Ints) -> None:
        graph, last = world.rows, _NO_ARM
        arms, losses = graph.indices[:0], world.losses[:0]
        before = graph if world.graph_before else world.no_graph
        after = graph if world.graph_after else world.no_graph
        for i in range(len(actions)):
            t = first + i
            if world.period != 1:
                graph, last = _graph(world, t), _NO_ARM
                before = graph if world.graph_before else before
                after = graph if world.graph_after else after
            arm = choose(state, t, before, rng)
            if arm != last or t % STRETCH == 0:  # Else the same arms are revealed, and prepared.
                last, (arms, losses) = arm, _revealed(world, graph, t, arm)
            _write_losses(world, t, arms, losses)
            update(state, Seen(t, arm, arms, losses, after), rng)
            actions[np.uint64(i)] = arm

    return play_rounds


@inlined
def _graph(world: World, t: int) -> Rows:
    """The graph of round t. One that is sampled and that nobody sees is left undrawn."""
    k, (indptr, indices) = world.n_arms, world.rows
    if world.period > 1:
        start = (t - 1) % world.period * k
        return Rows(indptr[start : start + k + 1], indices)
    if world.period == 0 and world.graph_after:
        for u in range(k):
            row = world.edge_params, world.edge_key, t, u, k, indices[indptr[u] :]
            indptr[u + 1] = indptr[u] + _fill_row(world.fill_row, row)
    return world.rows


@inlined
def _write_losses(world: World, t: int, arms: Arms, losses: Losses) -> None:
    params, key = world.loss_params, world.loss_key
    if len(world.ahead.losses):
        read(world.ahead, t, arms, losses)
    elif world.bernoulli and len(arms) == 1:  # A call would take longer than the draw.
        losses[0] = bernoulli_loss(params, key, t, int(np.int64(np.uint32(arms[0]))))
    else:
        _fill_losses(world.fill_losses, (params, key, t, arms, losses))


@inlined
def _revealed(world: World, graph: Rows, t: int, arm: int) -> tuple[Arms, Losses]:
    """The arms that ``arm`` reveals in round t, and room for their losses, ready to write."""
    if not 0 <= arm < world.n_arms:
        raise ValueError("A compiled rule chose an arm that does not exist.")
    if world.period > 0 or world.graph_after:
        arms = part(graph.indices, graph.indptr[arm], graph.indptr[arm + 1])
    else:
        row = world.edge_params, world.edge_key, t, arm, world.n_arms, graph.indices
        arms = graph.indices[: _fill_row(world.fill_row, row)]
    if len(world.ahead.losses):
        prepare(world.ahead, world.loss_params, world.loss_key, t, arms)
    return arms, part(world.losses, 0, len(arms))
