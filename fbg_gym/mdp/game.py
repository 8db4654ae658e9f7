"""The rules of play in an MDP, shared by the envs and the engine."""

import dataclasses
from typing import NamedTuple, Protocol

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.assemble import MAX_HORIZON
from fbg_gym.errors import InputError, check_choice, check_int
from fbg_gym.graphs.given import GraphSequence
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.random import KEY_LIMIT
from fbg_gym.mdp.model import TabularMDP, expected_gaps, first_state, sample
from fbg_gym.mdp.records import MDPFeedback, MDPProblem
from fbg_gym.records import Reveal
from fbg_gym.setting import Setting

EPISODIC_REGRET = "episodic regret"
"""The sum over episodes of V(start) - V*(start), where V is the exact value of the policy."""
GAP_REGRET = "action-gap regret"
"""The sum over the steps taken of Q*(s, a) - V*(s). It has the same expectation."""
DEFAULT_EPISODES = 200
_REVEALS: tuple[Reveal, ...] = ("hidden", "informed")


class MDPFamily(Protocol):
    """MDPs of one size, of which each run draws one."""

    n_states: int
    n_actions: int
    episode_length: int

    def draw(self, rng: np.random.Generator) -> TabularMDP:
        """One of the MDPs."""


class _Setting(Setting):
    name = "mdp"


class MDPGame:
    """A problem: it holds no state, and starts any number of runs.

    Attributes:
        facts: All that is true of the problem. It decides who may play, and goes to no learner.
        problem: The part of ``facts`` that a learner is told.
        graph: The graph on the pairs.
        states: For each of its edges, the state of the pair revealed.
        actions: Likewise the action.
    """

    notes_on_policies = (f"it is scored by {GAP_REGRET}, which has the same expectation",)
    """What the results say of a player that is scored through the env."""
    setting = _Setting()
    settings = (setting,)

    def __init__(
        self,
        mdps: TabularMDP | MDPFamily,
        graph: FeedbackGraph,
        *,
        horizon: int | None = None,
        episodes: int | None = None,
        reveal: Reveal = "hidden",
        instance_seed: int | None = None,
    ) -> None:
        length = mdps.episode_length
        self.horizon = _horizon(horizon, episodes, length)
        self.reveal = check_choice("reveal for an MDP:", reveal, _REVEALS)
        self.instance_seed = instance_seed
        if instance_seed is not None:
            rng = np.random.default_rng(check_int("instance_seed", instance_seed, 0))
            mdps = mdps if isinstance(mdps, TabularMDP) else mdps.draw(rng)
        self._mdps = mdps
        self.graph = graph
        self.graphs = GraphSequence([graph], cycle=True)
        self.states, self.actions = np.divmod(graph.rows.indices, mdps.n_actions)
        self.n_arms = mdps.n_actions
        self.labels = range(mdps.n_actions)
        self.notes = graph.notes
        if self.horizon % length:
            self.notes += (
                f"The horizon counts steps: it cuts the last episode after "
                f"{self.horizon % length} of its {length}.",
            )
        public = MDPProblem(
            setting="mdp",
            n_arms=self.n_arms,
            horizon=self.horizon,
            reveal=self.reveal,
            self_loops=True,
            fixed_graph=True,
            n_states=mdps.n_states,
            n_actions=mdps.n_actions,
            episode_length=length,
            n_episodes=-(-self.horizon // length),
        )
        self.facts = dataclasses.replace(
            public,
            graph=graph,
            full_information=self.graphs.full_information,
            undirected=self.graphs.undirected,
        )
        self.problem = public if self.reveal == "hidden" else self.facts

    def start(self, rng: np.random.Generator) -> "MDPRun":
        """Start the run that the next draws of ``rng`` decide."""
        instance_key, noise_key = rng.integers(KEY_LIMIT, size=2).tolist()
        mdp = self._mdps
        if not isinstance(mdp, TabularMDP):
            mdp = mdp.draw(np.random.default_rng(instance_key))
        return MDPRun(self, mdp, noise_key)

    def run(self, seed: int) -> "MDPRun":
        """The run that ``env.reset(seed=seed)`` starts."""
        return self.start(np.random.default_rng(seed))


class PolicyLedger(NamedTuple):
    """Scores policies exactly. Only the engine can use it, since an env sees just actions."""

    mdp: TabularMDP
    kind: str = EPISODIC_REGRET

    def score(self, chances: Floats, start: int) -> Floats:
        """The expected gap of each step of an episode; they sum to V(start) - V*(start)."""
        gaps = np.empty(self.mdp.episode_length)
        expected_gaps(self.mdp.law, chances, start, np.empty((2, self.mdp.n_states)), gaps)
        return gaps


class MDPRun:
    """One learning run: episode after episode of one MDP.

    Attributes:
        t: The number of steps taken, in all episodes.
        state: The current state. After an episode's last step, it is the next one's first.
        gap_regret: The action-gap regret so far.
    """

    def __init__(self, game: MDPGame, mdp: TabularMDP, key: int) -> None:
        self.game = game
        self.mdp = mdp
        self.key = key
        self.ledger = PolicyLedger(mdp)
        self.t, self.gap_regret = 0, 0.0
        self.state = int(first_state(mdp.law, key, 0))

    def play(self, action: int) -> tuple[MDPFeedback, float]:
        """Take a valid action. Returns the learner's feedback, and the loss of its own step."""
        game = self.game
        law = self.mdp.law
        state = self.state
        episode, step = divmod(self.t, self.mdp.episode_length)
        pair = state * self.mdp.n_actions + action
        indptr, indices = game.graph.rows
        edges = slice(indptr.item(pair), indptr.item(pair + 1))
        pairs = indices[edges]
        losses = np.empty(len(pairs), np.float32)
        next_states = np.empty(len(pairs), np.int32)
        self.t += 1
        sample(law, self.key, self.t, pairs, losses, next_states)
        own = pairs.searchsorted(np.int32(pair))
        if step + 1 == self.mdp.episode_length:
            self.state = int(first_state(law, self.key, episode + 1))
        else:
            self.state = next_states.item(own)
        self.gap_regret += law.gaps.item(step, state, action)
        revealed = game.states[edges].copy(), game.actions[edges].copy(), losses, next_states
        return MDPFeedback(self.t, step, state, action, *revealed), losses.item(own)


def _horizon(horizon: int | None, episodes: int | None, length: int) -> int:
    steps = None if horizon is None else check_int("horizon", horizon, 1, MAX_HORIZON)
    if episodes is None:
        return steps or DEFAULT_EPISODES * length
    whole = check_int("episodes", episodes, 1, MAX_HORIZON // length) * length
    if steps not in (None, whole):
        raise InputError(
            f"horizon is {steps:,} steps, but {whole // length:,} episodes of {length} steps make "
            f"{whole:,}. Give horizon or episodes, not both."
        )
    return whole
