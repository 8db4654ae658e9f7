"""The Gymnasium env: a thin shell over a game."""

import operator
from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from fbg_gym.assemble import Parts, assemble
from fbg_gym.envs.observations import OBSERVERS, Observer
from fbg_gym.envs.specs import json_spec
from fbg_gym.envs.switching_cost import with_switching_cost
from fbg_gym.errors import InputError, check_choice, check_flag, check_real, unknown_option
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops
from fbg_gym.labels import Match
from fbg_gym.limits import check_dense_size
from fbg_gym.record_checks import check_arm
from fbg_gym.records import REVEALS, Feedback, Reveal
from fbg_gym.rendering import RENDER_FPS, RENDER_MODES, VIEWS, Display, View
from fbg_gym.strings import keywords


class FeedbackGraphEnv(gym.Env[Any, Any]):
    """Online learning in which playing an arm also reveals the losses of its out-neighbours.

    The default problem has 10 arms and 1,000 rounds. Each episode draws Bernoulli means uniformly
    from [0, 1], and each round draws a directed Erdős-Rényi graph with p = 0.05. It is sparse
    because on dense random graphs greedy play needs no exploration.

    Args:
        graph: A string such as ``"star:20"``, a path, a ``FeedbackGraph``, a networkx graph, an
            adjacency array, a list of these (one per round), or a function ``(t, rng)``.
        losses: A string such as ``"bernoulli"``, a path, a process from ``fbg_gym.losses``, a
            rounds x arms array or DataFrame, or a function ``(t, rng)``.
        reveal: A round's graph is shown before it (``"informed"``), after it (``"uninformed"``)
            or never (``"hidden"``).
        n_arms: K, where neither the graph nor the losses fix it.
        horizon: T, where neither the graph nor the losses fix it.
        self_loops: ``"add"`` gives every arm of a file, an array or a networkx graph its
            self-loop; ``"as-given"`` does not. By default they are added, but you must choose if
            only some arms have one and every arm is revealed by some arm.
        match: ``"position"`` pairs the graph's arms with the losses' in order, and not by name.
        instance_seed: Pins what is drawn once per episode, and leaves the noise random.
        switching_cost: Paid in round 1 and at each change of arm. Reward and regret include it.
        observation: ``"round"`` shows the last round; ``"stats"`` gives per-arm statistics,
            which a policy without memory needs in order to explore.
        graph_in_obs: False leaves the K x K graph out of the observation.
        oracle_info: Put ``regret`` in every ``info``, not only the last. It is not for learners.
        render_mode: ``"rgb_array"``, ``"ansi"`` or ``"human"``, as in Gymnasium.
        view: ``"learner"`` renders only what a learner is told; ``"teacher"`` renders it all.
    """

    metadata: dict[str, Any] = {"render_modes": [*RENDER_MODES], "render_fps": RENDER_FPS}  # noqa: RUF012
    spec = json_spec

    # A named problem is a subclass that overrides some of these.
    default_graph: ClassVar[str] = "erdos-renyi:p=0.05"
    default_losses: ClassVar[str] = "bernoulli"
    default_arms: ClassVar[int] = 10
    default_horizon: ClassVar[int] = 1000
    default_switching_cost: ClassVar[float] = 0.0
    reveals: ClassVar[tuple[Reveal, ...]] = REVEALS
    """The modes that do not give the answer away. The first is the default."""
    reveal_refusal: ClassVar[str] = (
        "would give this problem's losses away, since its graphs depend on them"
    )

    def __init__(
        self,
        graph: Any = None,
        losses: Any = None,
        *,
        reveal: Reveal | None = None,
        n_arms: int | None = None,
        horizon: int | None = None,
        self_loops: SelfLoops | None = None,
        match: Match = "name",
        instance_seed: int | None = None,
        switching_cost: float | None = None,
        observation: str = "round",
        graph_in_obs: bool = True,
        oracle_info: bool = False,
        render_mode: str | None = None,
        view: View = "learner",
        **unexpected: Any,
    ) -> None:
        self._refuse(unexpected)
        reveal = check_choice("reveal", self.reveals[0] if reveal is None else reveal, REVEALS)
        if reveal not in self.reveals:
            modes = " or ".join(map(repr, self.reveals))
            raise InputError(f"reveal={reveal!r} {self.reveal_refusal}. Use {modes}.")
        parts = assemble(
            self.default_graph if graph is None else graph,
            self.default_losses if losses is None else losses,
            n_arms=n_arms,
            horizon=horizon,
            self_loops=self_loops,
            match=match,
            default_arms=self.default_arms,
            default_horizon=self.default_horizon,
        )
        self.game = self._make_game(parts, reveal, instance_seed)
        with_graph = check_flag("graph_in_obs", graph_in_obs) and reveal != "hidden"
        if with_graph:
            check_dense_size("The observation's graph", parts.n_arms, "Pass graph_in_obs=False.")
        self.observer = self._make_observer(observation, with_graph)
        cost = self.default_switching_cost if switching_cost is None else switching_cost
        if check_real("switching_cost", cost, 0):
            self.game, self.observer = with_switching_cost(self.game, self.observer, float(cost))
        self.observation_space = self.observer.space
        self.action_space = gym.spaces.Discrete(parts.n_arms)
        self.oracle_info = check_flag("oracle_info", oracle_info)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode, view = render_mode, check_choice("view", view, VIEWS)
        self.display = None if render_mode is None else Display(render_mode, view, self.oracle_info)
        self.episode: Episode | None = None
        self.feedback: Feedback | None = None
        self._unscored: list[int] = []
        self._regret = 0.0

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        return Game(parts, reveal, instance_seed)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        observer = OBSERVERS[check_choice("observation", observation, OBSERVERS)]
        return observer(self.game.n_arms, self.game.horizon, with_graph)

    def _refuse(self, unexpected: Mapping[str, Any]) -> None:
        if unexpected:
            classes = [cls for cls in type(self).__mro__ if issubclass(cls, FeedbackGraphEnv)]
            known = [name for cls in classes for name in keywords(cls.__init__)[1:]]
            raise unknown_option(next(iter(unexpected)), known)

    @property
    def disclosed_graph(self) -> FeedbackGraph | None:
        """The coming round's graph if informed, the last round's if uninformed, else None."""
        if self.episode is None:
            return self.game.graphs.constant if self.game.reveal == "informed" else None
        return self.episode.disclosed_graph()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode: keep what was given, and redraw what is random."""
        super().reset(seed=None if seed is None else operator.index(seed))
        self.episode = self.game.start(self.np_random)
        self.feedback = None
        self._unscored = []
        self._regret = 0.0
        if self.display is not None:
            self.display.start(self.episode)
            if self.render_mode == "human":  # Gymnasium asks for a frame at each reset and step.
                self.render()
        return self._observe(self.episode), {"regret": 0.0} if self.oracle_info else {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an arm. The reward is minus its loss, and the last round terminates."""
        episode, horizon = self.episode, self.game.horizon
        if episode is None or episode.t == horizon:
            state = "has not begun" if episode is None else f"ended after round {horizon}"
            raise gym.error.ResetNeeded(f"The episode {state}; call reset() before step().")
        arm = check_arm(action, self.game.n_arms, "The action")
        self.feedback, loss = episode.play(arm)
        self._unscored.append(arm)
        over = episode.t == horizon
        info = {}
        if over or self.oracle_info:
            info["regret"] = self._score(episode)
        elif len(self._unscored) == episode.ledger.batch:
            self._score(episode)
        if self.display is not None:
            self.display.add(self.feedback)
            if self.render_mode == "human":
                self.render()
        return self._observe(episode), 0.0 - loss, over, False, info

    def render(self) -> Any:
        """The graph, the played arm, the revealed losses and the running regret."""
        if self.display is None:
            return None
        self.running_regret()  # A frame needs every round scored.
        return self.display.draw(self.metadata["render_fps"])

    def close(self) -> None:
        """Close the human mode's window."""
        if self.display is not None:
            self.display.close()

    def running_regret(self) -> float:
        """The regret so far, named by ``episode.ledger.kind``. It is for display, not learners."""
        return 0.0 if self.episode is None else self._score(self.episode)

    def _observe(self, episode: Episode) -> Any:
        graph = episode.disclosed_graph() if self.observer.with_graph else None
        return self.observer.observe(self.feedback, graph)

    def _score(self, episode: Episode) -> float:
        """The regret so far. Rounds are scored in batches, which keeps a step cheap."""
        if self._unscored:
            regret = episode.ledger.add(np.array(self._unscored))
            self._regret, self._unscored = float(regret[-1]), []
            if self.display is not None:
                self.display.add_regret(regret)
        return self._regret
