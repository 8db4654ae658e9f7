"""Probes a user's ``@jit`` class on one episode of a game, before it plays. See ``core.probe``.

The episode is always that of seed 0, so every worker reaches the same verdict.
"""

import copy
import functools
import hashlib
import threading
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from fbg_agents.core import planning, probe
from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.core.compiling import is_users_jit_class, program_of
from fbg_agents.engine import loop
from fbg_agents.engine.driver import next_action
from fbg_gym.game import Episode, Game
from fbg_gym.kernels.errors import CompileError
from fbg_gym.kernels.programs import Program

_MOST_FOR_A_POLICY = 2**17
"""A policy may never play its whole horizon. After so many rounds, it checks itself as it plays."""
_POLICY_VERDICTS: WeakKeyDictionary[Game, dict[tuple[Program, bytes], probe.Verdict]]
_POLICY_VERDICTS = WeakKeyDictionary()
"""By all that decides a probe: the game, the code, and a digest of the state that it starts in."""


class Prober:
    """Gives the copies of one agent their verdict, and probes each game only once."""

    def __init__(self) -> None:
        self._verdicts: WeakKeyDictionary[Game, probe.Verdict] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Prober, ()

    def mark(self, agent: Agent, game: Game) -> None:
        """Give its verdict on ``game`` to a copy of the agent that has not been reset."""
        if is_users_jit_class(agent):
            with self._lock:
                if game not in self._verdicts:
                    self._verdicts[game] = verdict_on(agent, game, game.horizon)
            probe.update_verdict(agent, **self._verdicts[game]._asdict())


def probed_for_policy(agent: Agent, game: Game) -> Agent:
    """A copy of the agent with its verdict on ``game``. A difference gives a warning."""
    agent = copy.deepcopy(agent)
    if is_users_jit_class(agent):
        agent = agent.suited_to(game.problem)
        probe.update_verdict(agent, **_verdict_for_policy(agent, game)._asdict())
        probe.warn_of(agent)
    return agent


def _verdict_for_policy(agent: Agent, game: Game) -> probe.Verdict:
    """Users often make a policy for each episode. The same probe is then played only once."""
    last = min(game.horizon, _MOST_FOR_A_POLICY)
    started = _started(agent, game)
    program = program_of(started)
    if program is None or planning.has_hooks(started):  # No program tells of an edited hook.
        return verdict_on(agent, game, last)
    state = hashlib.sha256(cloudpickle.dumps(program.values_in(started))).digest()
    known = _POLICY_VERDICTS.setdefault(game, {})
    if (program, state) not in known:
        known[program, state] = verdict_on(agent, game, last)
    return known[program, state]


def _started(agent: Agent, game: Game) -> Agent:
    """A copy of the agent as the probe's episode starts it."""
    agent = copy.deepcopy(agent)
    probe.update_verdict(agent, **probe.Verdict(game.problem, warns=False)._asdict())
    agent.reset(game.problem, agent_rng(0))
    return agent


def may_replay_in_python(agent: Agent, error: Exception) -> bool:
    """Whether ``error`` may have come from a user's compiled code, in a run that was not probed.

    Python then either fails too, with a traceback to the user's line, or plays the run rightly.
    """
    if isinstance(error, CompileError) or not is_users_jit_class(agent):
        return False
    program = program_of(agent)
    return program is not None and program.has_user_code


def verdict_on(agent: Agent, game: Game, last: int) -> probe.Verdict:
    """Probe a copy of the agent in rounds 1 to ``last``.

    Raises:
        CompileError: It cannot be compiled.
    """
    episode = game.run(0)
    agent = _started(agent, game)
    program = program_of(agent)
    difference = None
    try:
        if program is not None and program.has_user_code:
            if loop.is_compiled(agent, episode):
                difference = _probe_the_loop(agent, episode, game.run(0), last)
            else:
                difference = _probe_the_calls(agent, episode, last)
    except CompileError:
        raise
    except Exception as error:
        difference = probe.verdict_of(agent).difference or probe.compiled_error(error)
    return probe.Verdict(game.problem, last, difference)


def _probe_the_calls(agent: Agent, episode: Episode, last: int) -> str | None:
    """An agent that is called round by round checks itself."""
    for actions in loop.play(agent, episode, [last]):
        episode.ledger.add(actions)
        if episode.t >= last or probe.plays_in_python(agent):
            break
    return probe.verdict_of(agent).difference


def _probe_the_loop(agent: Agent, episode: Episode, spare: Episode, last: int) -> str | None:
    """Stop the compiled loop before and after each round that is due.

    Args:
        spare: The same episode, from which Python gets those rounds.
    """
    due = set()
    t = 0
    while (t := probe.first_due(t + 1, episode.game.horizon)) <= last:
        due.add(t)
    cuts = sorted({last, *due, *(t - 1 for t in due if t > 1)})
    blocks = loop.play(agent, episode, cuts)
    while episode.t < last:
        t = episode.t + 1
        python = None
        if t in due:
            python = probe.try_in_python(agent, functools.partial(_play_round, spare, t))
        program = program_of(agent)
        assert program is not None
        try:
            actions = next(blocks)
        except CompileError:
            raise
        except Exception as error:
            if python is None:
                raise
            return probe.difference(python, probe.Outcome(agent, error=error), set(), t)
        if python is not None:
            compiled = probe.Outcome(agent, actions[-1])
            if found := probe.difference(python, compiled, program.names, t):
                return found
            _drop_placeholders(agent, python.agent, program.names)
        if actions[-1] >= episode.game.n_arms:  # It has answered.
            break
        if python is None and spare.calls is not None:
            spare.calls.skip(t, actions)
    return None


def _play_round(episode: Episode, t: int, agent: Agent) -> int:
    episode.t = t - 1
    problem = episode.game.problem
    action = next_action(agent, episode.context(), problem)
    if action < problem.n_arms:
        planning.update(agent, episode.play(action)[0])
    return action


def _drop_placeholders(compiled: Agent, python: Agent, names: set[str]) -> None:
    """Compiled code makes up an attribute that is not yet set. Python must not find it later."""
    for name in names & vars(compiled).keys() - vars(python).keys():
        del vars(compiled)[name]
