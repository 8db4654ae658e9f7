"""Plays one agent through one episode: in the compiled loop where it can, else in Python."""

import bisect
import functools
import time
from collections.abc import Iterator, Sequence, Set

import numpy as np

from fbg_agents.core import planning
from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import program_of
from fbg_agents.core.planning import disclose
from fbg_agents.engine import compiled_loop
from fbg_agents.engine.driver import answer_action, next_action
from fbg_gym.arrays import Ints
from fbg_gym.callables.calls import Block
from fbg_gym.game import Episode
from fbg_gym.kernels.programs import Program
from fbg_gym.losses.adversaries import CalledLosses
from fbg_gym.record_checks import check_arm
from fbg_gym.setting import Rule

_SECONDS = 0.1
"""How long a block should take. Only between blocks can Ctrl-C and progress bars answer."""


class Pace:
    """How many rounds fit into a first block, as the last run of an agent on a problem showed."""

    first = 0


def play(
    agent: Agent, episode: Episode, cuts: Sequence[int] = (), known: Pace | None = None
) -> Iterator[Ints]:
    """Play ``episode`` to its end with an agent that has been reset.

    Blocks are sized by the clock, which changes no result.

    Args:
        agent: The agent. Its attributes are up to date after each block.
        episode: The episode.
        cuts: Rounds, in increasing order, after which a block must end.
        known: Spares later runs a cautious start.

    Yields:
        The actions of each block of rounds. An answer is the last action, as K + its arm.
    """
    k, horizon = episode.game.n_arms, episode.game.horizon
    rounds = _CompiledRounds.of(agent, episode) or _PythonRounds(agent, episode)
    known = known or Pace()
    pace = known.first or max(1, 2048 // k)  # The rounds to play between two looks at the clock.
    most = min(episode.ledger.batch, rounds.block)
    while episode.t < horizon:
        place = bisect.bisect_right(cuts, episode.t)
        end = cuts[place] if place < len(cuts) else horizon
        actions = np.empty(min(most, end - episode.t), np.int64)
        done = 0
        now = time.perf_counter()
        deadline = now + _SECONDS
        while done < len(actions) and (done == 0 or now < deadline):
            started = now
            count = rounds.advance(actions[done : done + pace])
            done += count
            if actions.item(done - 1) >= k:  # An answer.
                yield actions[:done]
                return
            now = time.perf_counter()
            fitting = int(_SECONDS * count / (now - started + 1e-9))
            pace = max(1, min(max(pace, 512 * count), fitting))
            if episode.t == count:
                known.first = pace
        yield actions[:done]
        if episode.t < horizon:
            rounds.refresh()


def is_compiled(agent: Agent, episode: Episode) -> bool:
    """Whether the compiled loop can play this agent, which has been reset, on this episode."""
    return _CompiledRounds.of(agent, episode) is not None


@functools.lru_cache(32)
def fields_read(program: Program, needs_graph: bool) -> Set[str]:
    """The fields of the records that a compiled agent may read."""
    fields = set(program.names)
    if "own_loss" in fields:
        fields.add("losses")
    if needs_graph:
        fields.add("graph")
    elif not program.checked:
        fields.discard("graph")
    return fields


class _PythonRounds:
    block = 2**62

    def __init__(self, agent: Agent, episode: Episode) -> None:
        self.agent, self.episode = agent, episode

    def refresh(self) -> None:
        """Allow for whatever Python has done to the agent since it last played."""

    def advance(self, actions: Ints) -> int:
        """Play at least one round and at most enough to fill ``actions``; return how many."""
        agent = self.agent
        episode = self.episode
        problem = self.episode.game.problem
        for i in range(len(actions)):
            actions[i] = action = next_action(agent, episode.context(), problem)
            if action >= problem.n_arms:
                episode.t += 1
                return i + 1
            planning.update(agent, episode.play(action)[0])
        return len(actions)


class _CompiledRounds:
    block = 2**62

    def __init__(
        self, agent: Agent, episode: Episode, program: Program, fields: Set[str], rule: Rule | None
    ) -> None:
        self.agent, self.episode = agent, episode
        self._program: Program | None = program
        self._fields, self._rule = fields, rule
        self._state: compiled_loop.GameState | None = None
        self._calls = episode.calls
        if rule is not None:
            self.block = rule.block

    @classmethod
    def of(cls, agent: Agent, episode: Episode) -> "_CompiledRounds | None":
        program = program_of(agent)
        if program is None or (agent.plans and not episode.game.facts.fixed_graph):
            return None
        fields = fields_read(program, agent.needs.graph != "never")
        rules = [rule for rule in episode.rules if rule.concerns(fields)]
        if not rules and compiled_loop.is_compilable(episode):
            return cls(agent, episode, program, fields, None)
        if len(rules) == 1 and rules[0].has_rounds(fields):
            return cls(agent, episode, program, fields, rules[0])
        return None

    def refresh(self) -> None:
        """Find the agent's program again, as Python may have changed its attributes' types."""
        self._program = program_of(self.agent)

    def advance(self, actions: Ints) -> int:
        """As for the rounds in Python."""
        if self._calls is None:
            return self._advance(actions)
        # A user's function is called for a block of rounds, unless it needs each action.
        episode = self.episode
        k = episode.game.n_arms
        size = 1 if self._calls.adaptive else self._calls.block_size()
        done = 0
        while done < len(actions) and (done == 0 or actions[done - 1] < k):
            first = episode.t + 1
            block = self._calls.block(first, min(size, len(actions) - done))
            count = self._advance(actions[done : done + block.last - first + 1], block)
            if isinstance(episode.losses, CalledLosses):
                episode.losses.note_played(first, actions[done : done + count])
            done += count
        return done

    def _advance(self, actions: Ints, called: Block | None = None) -> int:
        agent = self.agent
        episode = self.episode
        k = episode.game.n_arms
        # An agent plans on the graph at the moment of round 1 at which it needs it.
        plans = agent.needs.graph if agent.plans and episode.t == 0 else "never"
        if plans == "before":
            disclose(agent, episode.graphs.graph(1))
            self.refresh()
        if self._rule is not None:
            rounds = self._rule.rounds(self._fields, episode.t + 1, len(actions))
            self._state = compiled_loop.setting_state(episode, rounds)
        elif self._state is None:
            self._state = compiled_loop.standard_state(episode, self._fields)
        state = self._state
        if called is not None:
            state = compiled_loop.with_called_rounds(state, called)
        done, why = 0, compiled_loop.PLAYED
        while True:
            assert self._program is not None
            block = state, episode.t + 1, actions[done:], why, plans == "after"
            count, why = self._program.call(compiled_loop.play_rounds, agent, *block)
            done, episode.t = done + count, episode.t + count
            if why == compiled_loop.REPLAN:
                agent.replan(episode.context())
            elif why == compiled_loop.CHOSEN:
                plans = "never"
                disclose(agent, episode.graphs.graph(1))
            else:
                break
            self.refresh()
        if why == compiled_loop.NO_SUCH_ARM:
            check_arm(int(actions[done]), k, f"{type(agent).__name__}'s choice")
        if why == compiled_loop.ANSWERED:
            actions[done] = answer_action(agent, int(actions[done]), k)
            done, episode.t = done + 1, episode.t + 1
        return int(done)
