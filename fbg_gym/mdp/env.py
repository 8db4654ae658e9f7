"""The Gymnasium shell that all MDP envs share."""

import operator
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from fbg_gym.envs.reset_options import chosen_parts
from fbg_gym.envs.specs import json_spec
from fbg_gym.errors import InputError, check_choice, check_flag, unknown_option
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.limits import check_dense_size
from fbg_gym.mdp.game import MDPFamily, MDPGame, MDPRun
from fbg_gym.mdp.model import TabularMDP
from fbg_gym.mdp.observations import observation_space, observe
from fbg_gym.mdp.pairs import RELATIONS, Relation, pair_graph
from fbg_gym.mdp.records import MDPFeedback
from fbg_gym.record_checks import check_arm
from fbg_gym.records import Reveal
from fbg_gym.rendering import RENDER_FPS, RENDER_MODES, VIEWS, View
from fbg_gym.rendering.window import Window
from fbg_gym.strings import keywords


class MDPEnv(gym.Env[Any, Any]):
    """An episodic MDP in which a step also reveals a sample of other state-action pairs.

    One Gymnasium episode is a whole learning run, in which the MDP starts again every H steps.
    ``info["regret"]`` is the action-gap regret: the sum of Q*(s, a) - V*(s) over the steps taken.

    Args:
        graph: On the pairs: ``"empty"``, ``"complete"``, ``"same-state"``, ``"same-action"``,
            or any fixed graph whose nodes are named (s, a) or numbered s A + a.
        horizon: The number of steps in the whole run.
        episodes: The number of episodes, in place of ``horizon``; 200 by default.
        reveal: The graph is never shown (``"hidden"``), or known from the start (``"informed"``).
        instance_seed: Pins an MDP that is drawn at random, and leaves the noise random.
        observation: Only ``"round"``: the current state and step, and the last step's samples.
        graph_in_obs: False leaves an informed graph out of the observation.
        oracle_info: Put ``regret`` in every ``info``, not only the last. It is not for learners.
        render_mode: ``"rgb_array"``, ``"ansi"`` or ``"human"``.
        view: Frames show what the ``"learner"`` saw. The ``"teacher"`` also sees the optimal
            actions and the regret.
    """

    metadata: dict[str, Any] = {"render_modes": [*RENDER_MODES], "render_fps": RENDER_FPS}  # noqa: RUF012
    spec = json_spec
    relations: ClassVar[dict[str, Relation]] = RELATIONS

    def __init__(
        self,
        mdps: TabularMDP | MDPFamily,
        /,
        graph: Any,
        *,
        horizon: int | None = None,
        episodes: int | None = None,
        reveal: Reveal = "hidden",
        instance_seed: int | None = None,
        observation: str = "round",
        graph_in_obs: bool = True,
        oracle_info: bool = False,
        render_mode: str | None = None,
        view: View = "learner",
        **unexpected: Any,
    ) -> None:
        if unexpected:
            raise unknown_option(next(iter(unexpected)), self._option_names())
        if observation != "round":
            raise InputError(
                f"An MDP has only observation='round', got {observation!r}. Train on it with "
                "stable-baselines3's MultiInputPolicy."
            )
        self.game = MDPGame(
            mdps,
            pair_graph(graph, mdps.n_states, mdps.n_actions, self.relations),
            horizon=horizon,
            episodes=episodes,
            reveal=reveal,
            instance_seed=instance_seed,
        )
        self._flat_graph = None
        if check_flag("graph_in_obs", graph_in_obs) and reveal != "hidden":
            n_pairs = self.game.graph.n_arms
            check_dense_size("The observation's graph", n_pairs, "Pass graph_in_obs=False.")
            self._flat_graph = self.game.graph.to_numpy().astype(np.int8).ravel()
        self.observation_space = observation_space(self.game.problem, self._flat_graph is not None)
        self.action_space = gym.spaces.Discrete(mdps.n_actions)
        self.oracle_info = check_flag("oracle_info", oracle_info)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode, self.view = render_mode, check_choice("view", view, VIEWS)
        self._window = Window()
        self._run: MDPRun | None = None
        self._feedback: MDPFeedback | None = None

    @property
    def mdp(self) -> TabularMDP:
        """The MDP of the current run. It is for the analyst, not for learners."""
        return self._started("mdp").mdp

    @property
    def disclosed_graph(self) -> FeedbackGraph | None:
        """The graph on the pairs if informed, else None."""
        return self.game.problem.graph

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a learning run: keep what was given, and redraw what is random."""
        if options is not None:  # It refuses the keys that a user would expect to be obeyed.
            chosen_parts(options, allowed=(), env_options=self._option_names())
        super().reset(seed=None if seed is None else operator.index(seed))
        self._run, self._feedback = self.game.start(self.np_random), None
        return self._observe(self._run), {"regret": 0.0} if self.oracle_info else {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take an action. The reward is minus its loss, and the run's last step terminates."""
        run = self._started("step()")
        if run.t == self.game.horizon:
            raise gym.error.ResetNeeded(f"The run ended after step {run.t}; call reset() first.")
        self._feedback, loss = run.play(check_arm(action, self.game.n_arms, "The action"))
        over = run.t == self.game.horizon
        info = {"regret": run.gap_regret} if over or self.oracle_info else {}
        return self._observe(run), 0.0 - loss, over, False, info

    def render(self) -> Any:
        """The table of pairs, with the samples that the last step revealed."""
        if self.render_mode is None:
            return None
        from fbg_gym.mdp.rendering import Scene

        scene = Scene.of(self._started("render()"), self._feedback, self.view, self.oracle_info)
        if self.render_mode == "human":
            self._window.show(scene.picture, scene.text, self.metadata["render_fps"])
            return None
        return scene.text() if self.render_mode == "ansi" else np.array(scene.picture())

    def close(self) -> None:
        """Close the window of the human mode."""
        self._window.close()

    def running_regret(self) -> float:
        """The action-gap regret so far. It is for display, not learners."""
        return 0.0 if self._run is None else self._run.gap_regret

    @classmethod
    def _option_names(cls) -> list[str]:
        return [*keywords(cls.__init__)[1:], *keywords(MDPEnv.__init__)]

    def _started(self, what: str) -> MDPRun:
        if self._run is None:
            raise gym.error.ResetNeeded(f"The run has not begun; call reset() before {what}.")
        return self._run

    def _observe(self, run: MDPRun) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        obs = observe(self.game.problem, run.state, self._feedback)
        if self._flat_graph is not None:
            obs["graph"] = self._flat_graph.copy()
        return obs
