"""Plays one agent through one episode: in a compiled loop where it can, else in Python."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from fbg_agents.agent import Agent
from fbg_agents.compiled import NO_GRAPH, CompiledAgent, Seen, Stream
from fbg_gym._arrays import Floats, Ints, Losses
from fbg_gym._jit import JIT_ENABLED, kernel
from fbg_gym.envs.env import check_arm
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.process import KernelGraphs, StoredGraphs, row_filler
from fbg_gym.losses.process import KernelLosses, filler

_WORK_PER_BLOCK = 2**24
"""Rounds x arms between two returns to Python, which keep progress bars and Ctrl-C alive."""


class World(NamedTuple):
    """An episode as the compiled loop sees it. No rule ever gets it."""

    n_arms: int
    period: int  # The number of stored graphs, or 0 if each round samples its own.
    rows: Rows  # The stored graphs, or room for a sampled one.
    edge_params: Floats
    edge_key: int
    loss_params: Floats
    loss_key: int
    losses: Losses  # Room for a round's revealed losses.
    graph_before: bool  # Whether choose gets the graph,
    graph_after: bool  # and whether update does.
    no_graph: Rows


def play(agent: Agent, episode: Episode) -> Iterator[tuple[Ints, Floats]]:
    """Play ``episode`` to its end with an agent that has been reset.

    Yields:
        For each block of rounds, the arms played and the regret after each round.
    """
    game = episode.game
    block = min(episode.ledger.batch, max(16, _WORK_PER_BLOCK // game.n_arms))
    advance: Callable[[Ints], None] = functools.partial(_play_in_python, agent, episode)
    if isinstance(agent, CompiledAgent) and is_compiled(agent, episode):
        if agent.plans:  # Round 1 discloses the graph, at the moment that the mode says.
            first = np.empty(1, np.int64)
            advance(first)
            yield first, episode.ledger.add(first)
        advance = _compiled_player(agent, episode)
    while episode.t < game.horizon:
        actions = np.empty(min(block, game.horizon - episode.t), np.int64)
        advance(actions)
        yield actions, episode.ledger.add(actions)


def is_compiled(agent: Agent, episode: Episode) -> bool:
    """Whether the compiled loop can play this agent, which has been reset, on this episode."""
    return (
        isinstance(agent, CompiledAgent)
        and type(agent).choose is CompiledAgent.choose
        and type(agent).update is CompiledAgent.update
        and (bool(episode.game.facts.fixed_graph) or not agent.plans)
        and type(episode).play is Episode.play
        and type(episode).context is Episode.context
        and isinstance(episode.losses, KernelLosses)
        and isinstance(episode.graphs, StoredGraphs | KernelGraphs)
    )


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
        fill_row, source = row_filler(graphs.edge), (0, room, graphs.params, graphs.key)
    else:
        assert isinstance(graphs, StoredGraphs)
        fill_row, source = _no_row, (len(graphs.graphs), graphs.rows, losses.params, 0)
    revealed = np.empty(k, np.float32)
    world = World(k, *source, losses.params, losses.key, revealed, before, after, NO_GRAPH)
    loop = _loop(numba.typeof(agent.state)) if JIT_ENABLED else _play_rounds
    rules = agent.choose_rule, agent.update_rule, fill_row, filler(losses.loss)

    def advance(actions: Ints) -> None:
        loop(*rules, agent.state, agent.stream, world, episode.t + 1, actions)
        episode.t += len(actions)

    return advance


def _play_rounds(
    choose: Any,
    update: Any,
    fill_row: Any,
    fill_losses: Any,
    state: Any,
    rng: Stream,
    world: World,
    first: int,
    actions: Ints,
) -> None:
    k, (indptr, indices) = world.n_arms, world.rows
    graph = Rows(indptr[: k + 1], indices)
    for i in range(len(actions)):
        t = first + i
        if world.period > 1:
            start = (t - 1) % world.period * k
            graph = Rows(indptr[start : start + k + 1], indices)
        elif world.period == 0 and world.graph_after:
            for u in range(k):
                count = fill_row(world.edge_params, world.edge_key, t, u, k, indices[indptr[u] :])
                indptr[u + 1] = indptr[u] + count
        arm = choose(state, t, graph if world.graph_before else world.no_graph, rng)
        if not 0 <= arm < k:
            raise ValueError("A compiled rule chose an arm that does not exist.")
        if world.period > 0 or world.graph_after:
            arms = indices[graph.indptr[arm] : graph.indptr[arm + 1]]
        else:  # Nobody sees this graph, so only the row of the arm played is drawn.
            arms = indices[: fill_row(world.edge_params, world.edge_key, t, arm, k, indices)]
        losses = world.losses[: len(arms)]
        fill_losses(world.loss_params, world.loss_key, t, arms, losses)
        update(
            state, Seen(t, arm, arms, losses, graph if world.graph_after else world.no_graph), rng
        )
        actions[i] = arm


@functools.cache
def _loop(state: Any) -> Any:
    """The loop, compiled for one type of state. It takes the rules as first-class functions."""
    number, rng, params = types.int64, types.int64[::1], types.float64[:, ::1]
    arms, losses, rows = types.int32[::1], types.float32[::1], numba.typeof(NO_GRAPH)
    seen = types.NamedTuple([number, number, arms, losses, rows], Seen)
    fields = [number, number, rows, params, number, params, number, losses]
    world = types.NamedTuple([*fields, types.boolean, types.boolean, rows], World)
    signature = types.void(
        types.FunctionType(number(state, number, rows, rng)),
        types.FunctionType(types.void(state, seen, rng)),
        types.FunctionType(number(params, number, number, number, number, arms)),
        types.FunctionType(types.void(params, number, number, arms, losses)),
        state,
        rng,
        world,
        number,
        types.int64[::1],
    )
    variant = f"{state.instance_class.__module__}.{state.name}"
    return kernel(_play_rounds, variant=variant).compile(signature)  # type: ignore[attr-defined]


@kernel
def _no_row(params: Floats, key: int, t: int, u: int, n_arms: int, out: Any) -> int:
    return 0
