"""Players: every kind of entry in a comparison, behind one interface."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym

from fbg_agents.core import probe
from fbg_agents.core.agent import About, Agent, agent_rng
from fbg_agents.core.compiling import batch_reset
from fbg_agents.core.copying import copy_of
from fbg_agents.core.needs import Needs
from fbg_agents.engine import compatibility, loop, short_runs
from fbg_agents.engine.held_out import Training
from fbg_agents.engine.policy import Policy
from fbg_agents.engine.probe_episode import Prober, may_replay_in_python, probed_for_policy
from fbg_agents.engine.recorders import Recorder, report_of
from fbg_agents.engine.task import Run, Task
from fbg_gym.errors import InputError
from fbg_gym.game import Game

Tick = Callable[[int], None]
"""Told of each further number of rounds played. It raises if the work is to stop."""


class Player(ABC):
    """Something that can play seeds of a task. Its runs depend on nothing but task and seed."""

    needs: Needs = Needs()
    about: About = About()
    block: int = 1
    """The number of seeds that it likes to be given at once."""
    is_told_graph: bool = False
    """Whether its ``policy`` takes the graph as an argument, so observations may leave it out."""
    more_is_better: tuple[str, ...] = ()
    """Those of its own metrics of which more is better."""
    trained_on: Training = Training()
    """What it must not be scored on. :func:`~fbg_agents.engine.held_out.admit` sees to that."""

    @abstractmethod
    def refusal(self, game: Game) -> str | None:
        """Why it cannot play ``game``, or None if it can."""

    def scoring_refusal(self, task: Task) -> str | None:
        """A further reason, which only the env of ``task`` shows, why it cannot be scored there."""
        return None

    def notes(self, game: Game) -> list[str]:
        """What a reader should know about all of its runs on ``game``."""
        return []

    def reports(self, task: Task) -> Mapping[str, Any]:
        """A sample of the metrics that it reports of itself, such as ``probabilities``."""
        return {}

    def in_threads(self, task: Task) -> bool:
        """Whether it releases the GIL, so that threads suit it better than processes."""
        return False

    @abstractmethod
    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        """One run per seed."""

    def play_in_turn(self, task: Task, seeds: Sequence[int], tick: Tick) -> Iterator[Run]:
        """The same runs as they are finished, so that an error costs only one block of seeds."""
        for first in range(0, len(seeds), self.block):
            yield from self.play(task, seeds[first : first + self.block], tick)

    @abstractmethod
    def policy(self, env: Any, game: Game, seed: int | None) -> Any:
        """An object with SB3's ``predict``, which replays run ``seed`` on ``env``."""


class AgentPlayer(Player):
    """Plays a fresh copy of an :class:`Agent` for each seed."""

    is_told_graph = True

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.needs = agent.needs
        self.about = agent.about
        self.more_is_better = getattr(agent, "more_is_better", ())
        self._prober = Prober()

    def refusal(self, game: Game) -> str | None:
        return compatibility.refusal(self.agent, game)

    def notes(self, game: Game) -> list[str]:
        return compatibility.notes(self.agent, game)

    def in_threads(self, task: Task) -> bool:
        episode = task.game.run(0)
        return episode.calls is None and loop.is_compiled(self.fresh(task.game, 0), episode)

    def fresh(self, game: Game, seed: int) -> Agent:
        """The agent as run ``seed`` starts it."""
        agent = self._marked(game)
        agent.reset(game.problem, agent_rng(seed))
        return agent

    def _marked(self, game: Game) -> Agent:
        """A copy in its form for ``game``, with the probe's verdict. It has yet to be reset."""
        agent = copy_of(self.agent).suited_to(game.problem)
        self._prober.mark(agent, game)
        return agent

    def reports(self, task: Task) -> Mapping[str, Any]:
        agent = self.fresh(task.game, 0)
        episode = task.game.run(0)
        for actions in loop.play(agent, episode, [min(2, task.game.horizon)]):
            episode.ledger.add(actions)
            if episode.t >= 2:
                break
        return report_of(agent, task.metrics)

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        return list(self._runs(task, seeds, tick))

    def play_in_turn(self, task: Task, seeds: Sequence[int], tick: Tick) -> Iterator[Run]:
        return self._runs(task, seeds, tick)

    def _runs(self, task: Task, seeds: Sequence[int], tick: Tick) -> Iterator[Run]:
        if "seconds" in task.metrics:  # Compiling is not counted.
            self.reports(task)
        pace = loop.Pace()
        for seed in seeds[:1]:
            yield self._play_one(task, seed, pace, tick)
        done = 1
        if len(seeds) > 2 and short_runs.suits(task, self.fresh(task.game, seeds[0]), pace):
            for run in self._short_runs(task, seeds[1:], tick):
                done += 1
                yield run
        for seed in seeds[done:]:
            yield self._play_one(task, seed, pace, tick)

    def _short_runs(self, task: Task, seeds: Sequence[int], tick: Tick) -> Iterator[Run]:
        """The runs of the first seeds, up to one that has to be played in the usual way."""
        model = self._marked(task.game)
        reset = batch_reset(model, task.game.problem)
        short = short_runs.ShortRuns(task)
        for seed in seeds:
            agent = copy_of(model)
            reset(agent, agent_rng(seed))
            try:
                run = short.play(agent, seed)
            except Exception as error:
                if not may_replay_in_python(agent, error):
                    raise
                run = self._run_in_python(task, seed, error, lambda rounds: None)
            if run is None:
                return
            tick(task.game.horizon)
            yield run

    def _play_one(self, task: Task, seed: int, pace: loop.Pace, tick: Tick) -> Run:
        agent = self.fresh(task.game, seed)
        recorder = Recorder(task, seed, task.game.run(seed))
        try:
            return self._run(recorder, agent, pace, tick)
        except Exception as error:
            if not may_replay_in_python(agent, error):
                raise
            return self._run_in_python(task, seed, error, tick)

    def _run_in_python(self, task: Task, seed: int, error: Exception, tick: Tick) -> Run:
        """Play a run again, in which a user's compiled class has raised ``error``."""
        agent = self.fresh(task.game, seed)
        probe.update_verdict(agent, difference=probe.compiled_error(error))
        return self._run(Recorder(task, seed, task.game.run(seed)), agent, loop.Pace(), tick)

    @staticmethod
    def _run(recorder: Recorder, agent: Agent, pace: loop.Pace, tick: Tick) -> Run:
        task, episode = recorder.task, recorder.episode
        report = functools.partial(report_of, agent, task.metrics)
        cuts = recorder.cuts or task.checkpoints[-1:].tolist()
        for actions in loop.play(agent, episode, cuts, pace):
            recorder.add(actions, episode.ledger.add(actions), report)
            tick(len(actions))
            if recorder.done:
                break
        else:
            tick(task.game.horizon - recorder.t)  # An answer may have saved some rounds.
        return recorder.finish([*agent.run_notes(), *probe.notes_of(agent)], report)

    def policy(self, env: Any, game: Game, seed: int | None) -> Policy:
        space = getattr(env, "single_observation_space", env.observation_space)
        if not isinstance(space, gym.spaces.Dict) or "observed" not in space.spaces:
            raise InputError(
                "This agent learns from each round's feedback, which only observation='round' "
                "holds. Make the env with it and with no flattening or ranking wrapper: in place "
                "of a ranked id, use the basic one."
            )
        return Policy(probed_for_policy(self.agent, game), game, space, seed)
