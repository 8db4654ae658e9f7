"""The compiled loop for settings, whose rounds hold more than a graph and its losses."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from fbg_agents.agent import Agent
from fbg_agents.compiled import NO_GRAPH, CompiledAgent, Seen, Stream
from fbg_agents.extensions.setting_agent import REPLAN, SettingAgent
from fbg_gym._arrays import Arms, Floats, Ints, Losses
from fbg_gym._jit import JIT_ENABLED, kernel
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.settings.tape import Tape, TapedRule, read


class View(NamedTuple):
    """What the rules get besides the readings, and room for a round's."""

    before: Rows  # The graph that choose gets,
    after: Rows  # and the one that update does.
    shows_awake: bool  # Whether choose gets the awake arms in its place.
    awake: Arms
    sources: Arms
    values: Losses


def takes(agent: Agent, episode: Episode) -> bool:
    """Whether this loop is the one to play ``agent``, which has been reset, on ``episode``."""
    if not isinstance(agent, CompiledAgent):
        return False
    extended = isinstance(agent, SettingAgent)
    base: Any = SettingAgent if extended else CompiledAgent
    plain = type(agent).choose is base.choose and type(agent).update is base.update
    graph_known = agent.needs.graph == "never" or episode.game.graphs.constant is not None
    rule = _taped_rule(episode)
    return plain and graph_known and rule is not None and rule.has_tape(extended)


def play(agent: Any, episode: Episode) -> Iterator[tuple[Ints, Floats]]:
    """As ``experiments.engine.play``, for a pair that :func:`takes` accepts."""
    game, rule, extended = episode.game, _taped_rule(episode), isinstance(agent, SettingAgent)
    assert rule is not None
    if agent.plans:  # Round 1 discloses the graph.
        actions = np.array([agent.choose(episode.context())])
        agent.update(episode.play(int(actions[0]))[0])
        yield actions, episode.ledger.add(actions)
    graph, wanted = getattr(game.graphs.constant, "_rows", NO_GRAPH), agent.needs.graph
    base_arms = game.facts.base_arms
    width = max(game.n_arms, 0 if base_arms is None else len(base_arms.labels))
    view = View(
        graph if wanted == "before" else NO_GRAPH,
        graph if wanted != "never" else NO_GRAPH,
        extended and game.facts.setting == "sleeping",
        np.empty(width, np.int32),
        np.empty(width, np.int32),
        np.empty(width, np.float32),
    )
    loop = _loop(numba.typeof(agent.state)) if JIT_ENABLED else _play_tape
    block = min(episode.ledger.batch, max(1, 2**16 // width))
    while episode.t < game.horizon:
        first, done = episode.t + 1, 0
        actions = np.empty(min(block, game.horizon - episode.t), np.int64)
        tape = rule.tape(extended, first, len(actions))
        while True:
            rules = agent.choose_rule, agent.update_rule, agent.state, agent.stream
            done = loop(*rules, tape, view, first, done, actions)
            if done == len(actions):
                break
            agent.replan()
        episode.t += done
        yield actions, episode.ledger.add(actions)


def _taped_rule(episode: Episode) -> TapedRule | None:
    return next((rule for rule in episode.rules if isinstance(rule, TapedRule)), None)


def _play_tape(
    choose: Any,
    update: Any,
    state: Any,
    rng: Stream,
    tape: Tape,
    view: View,
    first: int,
    done: int,
    actions: Ints,
) -> int:
    """Play on from the ``done``-th round of the tape. Returns how many are done when it stops."""
    n_arms = len(tape.rows.indptr) - 1
    for i in range(done, len(actions)):
        shown = view.before
        if view.shows_awake:
            count = 0
            for v in range(n_arms):
                view.awake[count] = v
                count += tape.awake[i, v]
            shown = Rows(shown.indptr, view.awake[:count])
        arm = choose(state, first + i, shown, rng)
        if arm == REPLAN:
            return i
        if not 0 <= arm < n_arms:
            raise ValueError("A compiled rule chose an arm that does not exist.")
        count = read(tape, i, arm, view.sources, view.values)
        seen = Seen(first + i, arm, view.sources[:count], view.values[:count], view.after)
        update(state, seen, rng)
        actions[i] = arm
    return len(actions)


@functools.cache
def _loop(state: Any) -> Any:
    """The loop, compiled for one type of state. It takes the rules as first-class functions."""
    number, numbers = types.int64, types.int64[::1]
    arms, losses, rows = NO_GRAPH.indices, np.empty(0, np.float32), numba.typeof(NO_GRAPH)
    seen = numba.typeof(Seen(0, 0, arms, losses, NO_GRAPH))
    signature = number(
        types.FunctionType(number(state, number, rows, numbers)),
        types.FunctionType(types.void(state, seen, numbers)),
        state,
        numbers,
        numba.typeof(Tape(NO_GRAPH, np.empty((0, 0), np.float32))),
        numba.typeof(View(NO_GRAPH, NO_GRAPH, False, arms, arms, losses)),
        number,
        number,
        numbers,
    )
    variant = f"{state.instance_class.__module__}.{state.name}"
    return kernel(_play_tape, variant=variant).compile(signature)  # type: ignore[attr-defined]
