"""The rules of play, shared by the envs and the engine. They alone decide what a learner sees."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from fbg_gym.assemble import Parts
from fbg_gym.callables import Calls
from fbg_gym.errors import check_choice, check_int
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.graphs.process import GraphStream, KernelGraphs
from fbg_gym.limits import MAX_DENSE_ARMS, check_dense_size
from fbg_gym.losses.process import LossStream
from fbg_gym.records import REVEALS, Context, Feedback, Problem, Reveal
from fbg_gym.seeding import Keys, Setup, draw_keys, first_keys, quick_rng
from fbg_gym.setting import Rule, Setting

Join = Callable[["Episode", np.random.Generator], None]


class InstanceSource(Protocol):
    """Gives an episode a graph or losses of its own. See ``fbg_gym.envs.instances``."""

    function: Any

    def start(
        self, game: "Game", keys: Keys, rng: np.random.Generator, options: Any
    ) -> "Episode | None":
        """The episode with these keys, or None if it has no parts of its own."""


class Game:
    """A problem: it holds no state, and starts any number of episodes.

    Attributes:
        facts: All that is true of the problem. It decides who may play, and goes to no learner.
        problem: The part of ``facts`` that a learner is told.
        setting: The setting that ``Problem.setting`` names.
        settings: All that have been laid over the standard game.
        instances: Starts the episodes that have a graph or losses of their own.
    """

    setting: Setting = Setting()
    settings: tuple[Setting, ...] = ()
    instances: InstanceSource | None = None
    _joins: tuple[Join, ...] = ()

    def __init__(self, parts: Parts, reveal: Reveal, instance_seed: int | None = None) -> None:
        self.graphs, self.losses = parts.graphs, parts.losses
        self.n_arms, self.horizon = parts.n_arms, parts.horizon
        self.labels, self.notes = parts.labels, parts.notes
        self.reveal = check_choice("reveal", reveal, REVEALS)
        self.instance_seed = instance_seed
        self._instance_keys = None
        if instance_seed is not None:
            rng = np.random.default_rng(check_int("instance_seed", instance_seed, 0))
            self._instance_keys = draw_keys(rng)[:2]
        self.facts = self.problem = Problem(
            n_arms=self.n_arms,
            horizon=self.horizon,
            reveal=self.reveal,
            self_loops=self.graphs.self_loops,
            full_information=self.graphs.full_information,
            undirected=self.graphs.undirected,
            fixed_graph=self.graphs.fixed,
            independent_graphs=self.graphs.independent,
            iid=self.losses.iid,
            oblivious=self.losses.oblivious,
            unit_losses=self.losses.bounded,
            variance=self.losses.variance,
            edge_probabilities=self.graphs.edge_probabilities,
        )
        if self.reveal == "hidden":  # Self-loops are the one public promise about hidden graphs.
            self.problem = dataclasses.replace(
                self.facts,
                self_loops=self.facts.self_loops or None,
                full_information=None,
                undirected=None,
                fixed_graph=None,
            )

    @property
    def instance(self) -> Any:
        """The function that was given as ``instance=``, or None."""
        return None if self.instances is None else self.instances.function

    def extended(self, setting: Setting, join: Join, **facts: Any) -> "Game":
        """This game with one more setting.

        Args:
            setting: The setting.
            join: Gives a new episode its rule and ledger. It may draw from the env's generator.
            **facts: The public fields of ``Problem`` that the setting changes.
        """
        game = copy.copy(self)
        game.settings = (*self.settings, setting)
        game._joins = (*self._joins, join)
        if not setting.stacks:
            game.setting = setting
            facts["setting"] = setting.name
        game.facts = dataclasses.replace(self.facts, **facts)
        game.problem = dataclasses.replace(self.problem, **facts)
        return game

    def adopt(self, parent: "Game") -> None:
        """Become the game of one episode of ``parent``, with its promises and further settings."""
        self.facts = parent.facts
        self.problem = parent.problem
        self.settings = parent.settings
        self._joins += parent._joins[len(self._joins) :]

    def start(self, rng: np.random.Generator, options: Any = None) -> "Episode":
        """Start the episode that the next draws of ``rng`` decide. ``options`` are reset's."""
        keys = self._pinned(draw_keys(rng))
        own = None if self.instances is None else self.instances.start(self, keys, rng, options)
        return own or self.start_from(keys, rng)

    def start_from(self, keys: Keys, rng: np.random.Generator) -> "Episode":
        """Start the episode of this game's own graphs and losses that has these keys."""
        episode = self._standard_episode(keys)
        for join in self._joins:
            join(episode, rng)
        return episode

    def run(self, seed: int) -> "Episode":
        """The episode that ``env.reset(seed=seed)`` starts."""
        if self._joins or self.instance is not None:
            return self.start(quick_rng(seed))
        return self._standard_episode(self._pinned(first_keys(seed)))  # It needs no generator.

    def _pinned(self, keys: Keys) -> Keys:
        return keys if self._instance_keys is None else self._instance_keys + keys[2:]

    def _standard_episode(self, keys: Keys) -> "Episode":
        losses = self.losses.start(Setup(self.n_arms, self.horizon, keys[0], keys[2]))
        setup = Setup(self.n_arms, self.horizon, keys[1], keys[3])
        graphs = self.graphs.start(setup, losses)
        if (
            self.n_arms > MAX_DENSE_ARMS
            and self.reveal != "hidden"
            and isinstance(graphs, KernelGraphs)
        ):
            fix = "Use reveal='hidden', or a graph that is not drawn each round."
            check_dense_size("Disclosing a new graph each round", self.n_arms, fix)
        return Episode(self, graphs, losses)


class Episode:
    """One play of a game, round by round.

    Attributes:
        t: The number of rounds played.
        ledger: Scores the arms played. Whoever drives the episode adds them, in order.
        rules: What the settings add to each round.
        answer: The arm that an env's learner has named, which ends the episode; else None.
        game: Its game. With a graph or losses of its own, that is not the env's.
        instance_digest: A checksum of what the instance function drew for it, or None.
    """

    def __init__(self, game: Game, graphs: GraphStream, losses: LossStream) -> None:
        self.game = game
        self.graphs = graphs
        self.losses = losses
        self.ledger = losses.ledger()
        self.rules: tuple[Rule, ...] = ()
        self.t = 0
        self.answer: int | None = None
        self.instance_digest: int | None = None

    @property
    def calls(self) -> Calls | None:
        """The user's functions behind its losses or graphs, if there are any."""
        return self.losses.calls or self.graphs.calls

    def context(self) -> Context:
        """What the learner knows before the coming round."""
        informed = self.game.reveal == "informed"
        context = Context(self.t + 1, self.graphs.graph(self.t + 1) if informed else None)
        for rule in self.rules:
            rule.inform(context)
        return context

    def play(self, arm: int) -> tuple[Feedback, float]:
        """Play a valid arm. Returns the learner's feedback and, not for the learner, its loss."""
        t = self.t + 1
        graph = None if self.game.reveal == "hidden" else self.graphs.graph(t)
        arms = self.graphs.reveals(t, arm)
        loss, losses = self.losses.play(t, arm, arms)
        self.t = t
        feedback = Feedback(t, arm, arms, np.asarray(losses, np.float64), graph)
        if self.rules:
            for rule in self.rules:
                loss = rule.settle(feedback, loss)
        return feedback, loss

    def digest(self) -> int | None:
        """A checksum of all that users' functions gave, which no agent should change; or None."""
        called = None if self.calls is None else self.calls.digest()
        return self.instance_digest if called is None else called ^ (self.instance_digest or 0)

    def disclosed_graph(self) -> FeedbackGraph | None:
        """The coming round's graph if informed, the last round's if uninformed, else None."""
        reveal = self.game.reveal
        t = 0 if reveal == "hidden" else self.t + (reveal == "informed")
        return self.graphs.graph(t) if 1 <= t <= self.game.horizon else None
