"""The Gymnasium env: a thin shell over a game."""

import copy
import functools
import operator
from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.assemble import Parts, assemble
from fbg_gym.envs.instances import Instances
from fbg_gym.envs.observations import Observer, make_observer
from fbg_gym.envs.reset_options import PARTS
from fbg_gym.envs.specs import json_spec
from fbg_gym.envs.switching_cost import with_switching_cost
from fbg_gym.envs.training_tag import tag_with_data
from fbg_gym.errors import (
    InputError,
    check_choice,
    check_flag,
    check_int,
    check_real,
    unknown_option,
)
from fbg_gym.game import Episode, Game
from fbg_gym.graphs.given import AdversaryGraphs
from fbg_gym.graphs.graph import FeedbackGraph, SelfLoops
from fbg_gym.labels import Match
from fbg_gym.limits import check_dense_size
from fbg_gym.losses.adversaries import AdversaryLosses
from fbg_gym.losses.checks import LARGEST_LOSS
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
        instance: A function ``(rng)`` that draws each episode's problem. It returns a dict with
            ``"graph"``, ``"losses"`` or both, in any form that those options take.
        adversary: In place of ``graph`` and ``losses``: a function ``(t, actions, rng)`` that sees
            the earlier actions and returns the round's ``(losses, graph)``.
        means: With ``adversary``, the mean losses before it corrupts them. Regret is then
            pseudo-regret by these.
        instance_seed: Pins what is drawn once per episode, and leaves the noise random.
        switching_cost: Paid in round 1 and at each change of arm. Reward and regret include it.
        observation: ``"round"`` shows the last round; ``"stats"`` gives per-arm statistics,
            which a policy without memory needs in order to explore; ``"graph"`` gives them as the
            nodes of a ``gymnasium.spaces.Graph``, with the disclosed edges.
        graph_in_obs: False leaves the K x K graph out of the observation.
        oracle_info: Put ``regret`` in every ``info``, not only the last. It is not for learners.
        render_mode: ``"rgb_array"``, ``"ansi"`` or ``"human"``, as in Gymnasium.
        view: ``"learner"`` renders only what a learner is told; ``"teacher"`` renders it all.
    """

    metadata: dict[str, Any] = {"render_modes": [*RENDER_MODES], "render_fps": RENDER_FPS}  # noqa: RUF012
    spec = json_spec

    # A named problem is a subclass that overrides some of these.
    default_graph: ClassVar[str] = "erdos-renyi:p=0.05"
    default_losses: Any = "bernoulli"
    default_arms: ClassVar[int] = 10
    default_horizon: ClassVar[int] = 1000
    default_switching_cost: ClassVar[float] = 0.0
    own_parts: ClassVar[tuple[str, ...]] = ()
    """Which of ``graph`` and ``losses`` define the problem, so that nothing may replace them."""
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
        instance: Any = None,
        adversary: Any = None,
        means: ArrayLike | None = None,
        instance_seed: int | None = None,
        switching_cost: float | None = None,
        observation: str = "round",
        graph_in_obs: bool = True,
        oracle_info: bool = False,
        render_mode: str | None = None,
        view: View = "learner",
        **unexpected: Any,
    ) -> None:
        if unexpected:
            raise unknown_option(next(iter(unexpected)), self._option_names())
        reveal = check_choice("reveal", self.reveals[0] if reveal is None else reveal, REVEALS)
        if reveal not in self.reveals:
            modes = " or ".join(map(repr, self.reveals))
            raise InputError(f"reveal={reveal!r} {self.reveal_refusal}. Use {modes}.")
        cost = self.default_switching_cost if switching_cost is None else switching_cost
        cost = check_real("switching_cost", cost, 0)
        with_graph = check_flag("graph_in_obs", graph_in_obs) and reveal != "hidden"
        self._dense_observation = with_graph and observation != "graph"
        self._parts = {"graph": graph, "losses": losses}
        self._assembly: dict[str, Any] = {
            "n_arms": n_arms,
            "horizon": horizon,
            "self_loops": self_loops,
            "match": match,
            "default_arms": self.default_arms,
            "default_horizon": self.default_horizon,
        }
        self._converted: dict[str, Any] = {}
        self._has_game = False
        open_parts = [key for key in PARTS if key not in self.own_parts]
        if adversary is not None or means is not None:
            self._use_adversary(adversary, means, instance)
            open_parts = []
        self.game = self._first_game(reveal, instance, instance_seed, open_parts)
        self.observer = self._make_observer(observation, with_graph)
        if cost:
            self.game, self.observer = with_switching_cost(self.game, self.observer, cost)
        self.observation_space = self.observer.space
        self.action_space = gym.spaces.Discrete(self.game.n_arms)
        tag_with_data(self.action_space, self.game)
        self.oracle_info = check_flag("oracle_info", oracle_info)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        view = check_choice("view", view, VIEWS)
        self.display = None if render_mode is None else Display(render_mode, view, self.oracle_info)
        self.episode: Episode | None = None
        self.feedback: Feedback | None = None
        self._unscored: list[int] = []
        self._regret = 0.0

    # A setting overrides some of the next five methods.

    def _graph_option(self, graph: Any) -> Any:
        """What a given graph, or None, stands for in this problem."""
        return self.default_graph if graph is None else graph

    def _losses_option(self, losses: Any) -> Any:
        """What given losses, or None, stand for in this problem."""
        return self.default_losses if losses is None else losses

    def _check_size(self, n_arms: int) -> None:
        """Refuse too many arms, before a graph is built."""
        if self._dense_observation:
            fix = "Pass graph_in_obs=False, or observation='graph'."
            check_dense_size("The observation's graph", n_arms, fix)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        """The game of these parts. An episode with parts of its own calls this again."""
        return Game(parts, reveal, instance_seed)

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        bounds = None if self.game.facts.unit_losses else (-LARGEST_LOSS, LARGEST_LOSS)
        return make_observer(observation, self.game.n_arms, self.game.horizon, with_graph, bounds)

    @classmethod
    @functools.cache
    def _option_names(cls) -> list[str]:
        classes = [each for each in cls.__mro__ if issubclass(each, FeedbackGraphEnv)]
        return [name for each in classes for name in keywords(each.__init__)[1:]]

    def _refuse_own_parts(self, options: dict[str, Any]) -> None:
        """Refuse the options that define this problem, and remove them."""
        for key in self.own_parts:
            if options.pop(key, None) is not None:
                raise self._sets_itself(key, key)

    def _sets_itself(self, part: str, option: str) -> InputError:
        return InputError(
            f"The {type(self).__name__} problem sets {part}= itself. Leave {option}= out, or give "
            "it to FeedbackGraph-Informed-v0, -Uninformed-v0 or -Hidden-v0."
        )

    def _use_adversary(self, adversary: Any, means: ArrayLike | None, instance: Any) -> None:
        if adversary is None:
            raise InputError(
                "means= goes with adversary=. With a loss function, write "
                "losses=fbg_gym.losses.Adaptive(function, means=means), or likewise Oblivious. For "
                "i.i.d. losses with these means, write losses=fbg_gym.losses.Bernoulli(means)."
            )
        if self.own_parts:
            raise self._sets_itself(self.own_parts[0], "adversary")
        for key, value in (self._parts | {"instance": instance}).items():
            if value is not None:
                raise InputError(f"adversary= gives the losses and the graph; leave {key}= out.")
        self._converted["graph"] = AdversaryGraphs(self._assembly["self_loops"] or "add")
        self._converted["losses"] = AdversaryLosses(adversary, means)

    def _first_game(
        self, reveal: Reveal, instance: Any, instance_seed: int | None, open_parts: list[str]
    ) -> Game:
        if instance_seed is not None:
            instance_seed = check_int("instance_seed", instance_seed, 0)
        build = functools.partial(self._build_game, reveal, instance_seed)
        instances = Instances(build, open_parts, self._option_names(), instance)
        given = [key for key in open_parts if self._parts[key] is not None]
        game = instances.first_game(instance_seed, given)
        # The game goes to workers, so it keeps a copy of the env that has no episode or window.
        instances.build = functools.partial(copy.copy(self)._build_game, reveal, instance_seed)
        game.instances = instances
        return game

    def _build_game(
        self, reveal: Reveal, instance_seed: int | None, chosen: Mapping[str, Any]
    ) -> Game:
        """The game with the ``chosen`` parts in place of the env's, which are converted once."""
        options = {}
        for key, meaning in ("graph", self._graph_option), ("losses", self._losses_option):
            if key in self._converted and key not in chosen:
                options[key] = self._converted[key]
            else:
                options[key] = meaning(chosen.get(key, self._parts[key]))
        parts = assemble(**options, **self._assembly, check_size=self._check_size)
        if not self._has_game:  # The first game settles the size.
            self._assembly |= {"default_arms": parts.n_arms, "default_horizon": parts.horizon}
            self._has_game = True
        for key in parts.unmatched.keys() - chosen.keys():
            self._converted[key] = parts.unmatched[key]
            self._parts[key] = None
        return self._make_game(parts, reveal, instance_seed)

    @property
    def disclosed_graph(self) -> FeedbackGraph | None:
        """The coming round's graph if informed, the last round's if uninformed, else None."""
        if self.episode is None:
            return self.game.graphs.constant if self.game.reveal == "informed" else None
        return self.episode.disclosed_graph()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode: keep what was given, and redraw what is random.

        ``options`` may hold a ``"graph"`` or ``"losses"`` for this episode only. They must keep the
        problem's size and promises.
        """
        super().reset(seed=None if seed is None else operator.index(seed))
        self.episode = self.game.start(self.np_random, options)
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
