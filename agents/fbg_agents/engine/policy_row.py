"""One env's agent in a policy: it turns that env's observations back into records, in Python."""

from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.compiling import Reset
from fbg_agents.engine.compiled_loop import NO_ARM
from fbg_agents.engine.compiled_rows import CompiledRows
from fbg_agents.engine.driver import Driver, checked_choice
from fbg_gym.envs.observations import graph_of_flat
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.records import Context, Feedback


class RoundReader:
    """What the rows of a policy share: all that is public about the game.

    Attributes:
        constant: The graph that the env was made with, if it is fixed and shown.
    """

    def __init__(self, game: Game) -> None:
        self.problem = game.problem
        self.setting = game.setting
        self.constant = None if game.reveal == "hidden" else game.graphs.constant
        self._last: tuple[bytes, FeedbackGraph] | None = None

    def graph_of(self, flat: Any) -> FeedbackGraph:
        """The graph in an observation. Equal ones in a row are one object, analysed only once."""
        cells = flat.tobytes()
        if self._last is None or self._last[0] != cells:
            graph = graph_of_flat(flat, self.problem.n_arms, bool(self.problem.undirected))
            if self.constant is not None and graph == self.constant:
                graph = self.constant  # It has the arms' names.
            self._last = cells, graph
        return self._last[1]


class Row:
    """One env's agent, and where it stands in the episode."""

    def __init__(
        self, agent: Agent, reader: RoundReader, rng: np.random.Generator, reset: Reset | None
    ) -> None:
        self.driver = Driver(agent, reader.problem, rng, reset)
        self._agent = agent  # Only for its name and its needs.
        self._reader = reader
        self._t = -1  # The number of rounds that it has learnt from, once an episode has begun.
        self._arm = NO_ARM  # Its choice for the next round.
        self._graph: FeedbackGraph | None = None  # The one last disclosed.
        self._graph_is_assumed = False
        self._told: dict[str, Any] = {}  # The setting's fields of the next context.

    def act(
        self, obs: dict[str, Any], start: bool, given: FeedbackGraph | None, reset: Reset | None
    ) -> int:
        """Learn from an observation unless it is the last one again, and return the next arm."""
        problem = self._reader.problem
        t = self._rounds_played(obs)
        graph = self._disclosed(obs, given, t)
        told = self._reader.setting.decode_context(obs)
        if t == 0:
            is_new = self._t != 0 or start or graph != self._graph or not self._was_told(told)
            if is_new and self._t >= 0:
                self.driver.reset(reset)
        else:
            is_new = t != self._t
            if is_new and self._arm >= problem.n_arms:
                return self._arm  # It has answered, and the episode is over.
            if is_new:
                shown = self._graph if problem.reveal == "informed" else graph
                self.driver.update(self._feedback(obs, t, shown))
        if is_new:
            self._t = t
            self._graph = graph
            self._told = told
            if t != problem.horizon:
                self._arm = NO_ARM
        if self._arm == NO_ARM:
            shown = graph if problem.reveal == "informed" else None
            self._arm = self.driver.choose(Context(t + 1, shown, **told))
        return self._arm

    def hand_over(self, compiled: CompiledRows, e: int, graph_in_obs: bool) -> None:
        """Let the compiled call play this row from the next observation on, if it can."""
        problem = self._reader.problem
        if self._t == problem.horizon or self._arm >= problem.n_arms:
            return
        changes = not problem.fixed_graph
        if self.driver.will_plan(None if changes else self._graph):
            return
        resident = self.driver.resident(self._t + 1)
        if resident is None:
            return
        # An agent that does not need the graph may still use one that is there.
        is_there = graph_in_obs or self._reader.constant is not None or self._graph is not None
        uses_graph = is_there and "graph" in resident.program.names
        if problem.reveal == "hidden" or not (uses_graph or self._agent.needs.graph != "never"):
            compiled.admit(e, resident, self._t, self._arm, None, changing=False)
        elif graph_in_obs if changes else self._graph is not None:
            compiled.admit(e, resident, self._t, self._arm, self._graph, changing=changes)

    def take_back(self, t: int, arm: int, graph: FeedbackGraph | None) -> None:
        """Go on from where the compiled call has left the row."""
        self._t = t
        self._arm = NO_ARM
        if graph is not None:
            self._graph = graph
        if arm != NO_ARM:
            self._arm = checked_choice(self._agent, arm, self._reader.problem.n_arms)

    def _feedback(self, obs: dict[str, Any], t: int, graph: FeedbackGraph | None) -> Feedback:
        arms = obs["observed"].nonzero()[0]
        played = int(obs["played"].argmax())
        trusts_graph = self._graph_is_assumed and self._agent.needs.graph != "never"
        if trusts_graph and graph is not None and not np.array_equal(arms, graph.reveals(played)):
            raise InputError(
                f"Arm {played} revealed {arms.tolist()}, which it does not in the env's own graph. "
                "If this episode has another, call predict(obs, "
                "graph=env.unwrapped.disclosed_graph), or set graph_in_obs=True."
            )
        more = self._reader.setting.decode_feedback(obs)
        return Feedback(t, played, arms, obs["losses"][arms], graph, **more)

    def _was_told(self, told: dict[str, Any]) -> bool:
        return all(np.array_equal(value, self._told[name]) for name, value in told.items())

    def _rounds_played(self, obs: dict[str, Any]) -> int:
        horizon = self._reader.problem.horizon or 1
        progress = obs["progress"][0]
        if progress == 0:
            return 0
        for t in (self._t + 1, self._t):
            if t > 0 and progress == np.float32(t / horizon):
                return t
        raise InputError(
            f"This observation is at progress {progress:g}, but the policy has seen "
            f"{max(self._t, 0)} of {horizon} rounds. Give it every observation from reset() on, "
            "unscaled, and make a policy for each env."
        )

    def _disclosed(
        self, obs: dict[str, Any], given: FeedbackGraph | None, t: int
    ) -> FeedbackGraph | None:
        """The graph that the env discloses after t rounds."""
        problem = self._reader.problem
        blank_round = problem.horizon if problem.reveal == "informed" else 0
        if problem.reveal == "hidden" or t == blank_round:
            return None
        self._graph_is_assumed = given is None and "graph" not in obs
        if given is not None:
            return given
        if problem.fixed_graph and t > 0 and self._graph is not None:
            return self._graph
        if "graph" in obs:
            return self._reader.graph_of(obs["graph"])
        if self._reader.constant is None and self._agent.needs.graph != "never":
            raise InputError(
                "The graph changes and is not in the observation. Call "
                "predict(obs, graph=env.unwrapped.disclosed_graph), or set graph_in_obs=True."
            )
        return self._reader.constant
