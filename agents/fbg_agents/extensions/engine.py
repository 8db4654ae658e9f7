"""The compiled loop for settings, whose rounds hold more than a graph and its losses."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.compiled import NO_GRAPH, CompiledAgent, Seen, Stream
from fbg_agents.core.agent import Agent
from fbg_agents.extensions.setting_agent import REPLAN, SettingAgent
from fbg_gym.arrays import Arms, Ints, Losses
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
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
    base: Any = SettingAgent if isinstance(agent, SettingAgent) else CompiledAgent
    plain = type(agent).choose is base.choose and type(agent).update is base.update
    graph_known = agent.needs.graph == "never" or episode.game.graphs.constant is not None
    rule = _taped_rule(episode)
    return plain and graph_known and rule is not None and rule.has_tape(_at_home(agent))


def play(agent: Any, episode: Episode) -> Iterator[Ints]:
    """As ``experiments.engine.play``, for a pair that :func:`takes` accepts."""
    game, rule, extended = episode.game, _taped_rule(episode), _at_home(agent)
    assert rule is not None
    if agent.plans:  # Round 1 discloses the graph.
        actions = np.array([agent.choose(episode.context())])
        agent.update(episode.play(int(actions[0]))[0])
        yield actions
    graph, wanted = getattr(game.graphs.constant, "rows", NO_GRAPH), agent.needs.graph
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
    loop = _loop(agent.choose_rule, agent.update_rule)
    block = min(episode.ledger.batch, max(1, 2**16 // width))
    while episode.t < game.horizon:
        first, done = episode.t + 1, 0
        actions = np.empty(min(block, game.horizon - episode.t), np.int64)
        tape = rule.tape(extended, first, len(actions))
        while True:
            done = loop(agent.state, agent.stream, tape, view, first, done, actions)
            if done == len(actions):
                break
            agent.replan()
        episode.t += done
        yield actions


def _at_home(agent: Agent) -> bool:
    return isinstance(agent, SettingAgent) and agent.problem.setting in agent.settings


def _taped_rule(episode: Episode) -> TapedRule | None:
    return next((rule for rule in episode.rules if isinstance(rule, TapedRule)), None)


@functools.cache
def _loop(choose: Any, update: Any) -> Callable[[Any, Stream, Tape, View, int, int, Ints], int]:
    """The loop of one pair of rules. It is compiled with them, and serves every setting."""

    @kernel
    def play_tape(
        state: Any, rng: Stream, tape: Tape, view: View, first: int, done: int, actions: Ints
    ) -> int:
        """Play on from the ``done``-th round of the tape, and return how many are done then."""
        for i in range(done, len(actions)):
            arm = choose(state, first + i, _shown(tape, view, i), rng)
            if arm == REPLAN:
                return i
            count = read(tape, i, arm, view.sources, view.values)
            seen = Seen(first + i, arm, view.sources[:count], view.values[:count], view.after)
            update(state, seen, rng)
            actions[i] = arm
        return len(actions)

    return play_tape


@kernel
def _shown(tape: Tape, view: View, i: int) -> Rows:
    if not view.shows_awake:
        return view.before
    count = 0
    for v in range(tape.awake.shape[1]):
        view.awake[count] = v
        count += tape.awake[i, v]
    return Rows(view.before.indptr, view.awake[:count])
