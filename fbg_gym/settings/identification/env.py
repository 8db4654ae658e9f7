"""The env of best-arm identification."""

import math
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import read_only
from fbg_gym.assemble import Parts
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.observations import Observer, make_observer
from fbg_gym.envs.training_tag import tag_with_data
from fbg_gym.errors import InputError, check_real
from fbg_gym.game import Episode, Game
from fbg_gym.graphs import ProbabilisticGraph
from fbg_gym.graphs.process import StoredGraphs
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.losses.normal import Normal
from fbg_gym.record_checks import check_arm
from fbg_gym.records import Context, Feedback, Problem, Reveal
from fbg_gym.setting import Drawing, Setting
from fbg_gym.settings.identification.chances import with_chances
from fbg_gym.settings.identification.ledger import AnswerLedger


class Identification(FeedbackGraphEnv):
    """Find the arm of least mean loss in few rounds, and be wrong with a chance of at most delta.

    The model of Russo, Song and Pacchiano (2025). Actions 0 to K - 1 play an arm; action K + i
    stops and names arm i. ``horizon`` caps the actions, the answer among them. The losses suffered
    do not count. A right answer after n rounds earns 1 - n / horizon, and every other reward is 0.
    In place of regret stands the cost: n after a right answer, and otherwise the horizon.

    By default there are 10 arms on a cycle, and the cap is 100,000. One arm, drawn each episode,
    has Bernoulli mean 0.3 and the rest 0.5.

    Args:
        graph: Any graph that does not depend on the losses; some arm must reveal each arm. An array
            holds the chances that the row reveals the column, and its diagonal is taken as it is.
        losses: I.i.d. losses with known means: ``Normal``, or any in [0, 1], such as a table with
            ``order="iid"``.
        means: In place of ``losses``: the means of independent Gaussian losses.
        sigma: Their standard deviation, which the learner is told; 1 by default.
        delta: The chance of a wrong answer that agents are allowed.
        reveal: By default a fixed graph is shown, and one that is drawn each round is hidden.
    """

    default_graph = "cycle"
    default_losses = "bernoulli:gap=0.2"
    default_horizon = 100_000

    def __init__(
        self,
        graph: Any = None,
        losses: Any = None,
        *,
        means: ArrayLike | None = None,
        sigma: float | None = None,
        delta: float = 0.05,
        reveal: Reveal | None = None,
        **options: Any,
    ) -> None:
        self._delta, self._reveal = check_real("delta", delta, 0, above=True), reveal
        if self._delta >= 1:
            raise InputError(f"delta is the chance of a wrong answer, so below 1; got {delta!r}.")
        if means is not None and losses is not None:
            raise InputError("Give either losses=, or means= for Gaussian losses, not both.")
        if means is None and sigma is not None:
            raise InputError("sigma= is the deviation of Gaussian losses; give their means= too.")
        if options.get("switching_cost"):
            raise InputError(
                "Identification counts rounds and no losses; leave switching_cost out."
            )
        self._normal = None
        if means is not None:
            losses = self._normal = Normal(means, 1.0 if sigma is None else sigma)
        self._self_loops = options.get("self_loops")
        super().__init__(graph, losses, reveal=reveal, **options)
        self.action_space = gym.spaces.Discrete(2 * self.game.n_arms)
        tag_with_data(self.action_space, self.game)

    def _graph_option(self, graph: Any) -> Any:
        return self.default_graph if graph is None else with_chances(graph, self._self_loops)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        graphs, losses = parts.graphs, parts.losses
        if not losses.iid:
            raise InputError(
                "Identification needs i.i.d. losses, so that one arm is the best throughout. A "
                "table gives them with order='iid', as in 'losses.csv:order=iid'."
            )
        if losses.variance == math.inf:
            raise InputError("Identification needs losses in [0, 1] or Normal ones, to be sure.")
        if not graphs.independent:
            raise InputError("Identification needs graphs that do not depend on the losses.")
        if self._reveal is None and (isinstance(graphs, ProbabilisticGraph) or not graphs.fixed):
            reveal = "hidden"
        facts: dict[str, Any] = {"delta": self._delta, "independent_arms": losses.independent_arms}
        if reveal != "hidden" and graphs.constant is not None and parts.n_arms <= MAX_DENSE_ARMS:
            facts["edge_probabilities"] = read_only(graphs.constant.to_numpy().astype(np.float64))
        game = Game(parts, reveal, instance_seed)
        game = game.extended(_Setting(), _join, takes_answers=True, **facts)
        means = game.run(0).losses.means  # What an episode refuses is thus refused now.
        game.notes += ("A run's cost is its stopping time if it is correct, and else the cap.",)
        if means is not None and (means == means.min()).sum() > 1:
            game.notes += ("Several arms tie for the best, so a careful agent will rarely stop.",)
        return game

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        k, with_graph = self.game.n_arms, with_graph and self.game.reveal != "hidden"
        if self._normal is None:
            return super()._make_observer(observation, with_graph)
        bounds = -self._normal.reach, self._normal.reach
        return make_observer(observation, k, self.game.horizon, with_graph, bounds)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an arm, or with K + i stop and name arm i."""
        episode, k = self.episode, self.game.n_arms
        if episode is not None and episode.answer is not None:
            raise gym.error.ResetNeeded("An answer ended the episode; call reset() before step().")
        action = check_arm(action, 2 * k, "The action")
        if action < k or episode is None or episode.t == self.game.horizon:
            observation, _, over, truncated, info = super().step(action)
            return observation, 0.0, over, truncated, info
        episode.answer = action - k
        self._unscored.append(action)
        info = {"regret": self._score(episode)}
        if self.render_mode == "human":
            self.render()
        nothing = Feedback(episode.t + 1, episode.answer, np.zeros(0, np.int32), np.zeros(0))
        graph = episode.disclosed_graph() if self.observer.with_graph else None
        reward = cast(AnswerLedger, episode.ledger).reward()
        return self.observer.observe(nothing, graph), reward, True, False, info


class _Setting(Setting):
    name, caveat = "identification", 'it does not list "identification" among its settings'
    trial = "FeedbackGraph-Identification-v0"

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        remark = "To stop and name arm i:", f"action {problem.n_arms} + i"
        return Drawing(remark=remark if context else (), caption=f"delta {problem.delta:.2g}")


def _join(episode: Episode, rng: np.random.Generator) -> None:
    game, means = episode.game, episode.losses.means
    if means is None:
        raise InputError("Identification needs losses with known means, to tell a right answer.")
    if isinstance(episode.graphs, StoredGraphs):
        revealers = np.bincount(episode.graphs.rows.indices, minlength=game.n_arms)
        if not revealers.all():
            arm = int(np.argmin(revealers))
            raise InputError(
                f"Nothing can reveal arm {game.labels[arm]!r}, so the best arm cannot be "
                "identified. Add an edge into it, or pass self_loops='add'."
            )
    episode.ledger = AnswerLedger(means, game.horizon)
