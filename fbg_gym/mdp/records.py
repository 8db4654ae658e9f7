"""All that a learner in an MDP is told. The records can gain fields: read them by name."""

from dataclasses import dataclass, field

from fbg_gym.arrays import Arms, Losses
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Problem


@dataclass(frozen=True, kw_only=True)
class MDPProblem(Problem):
    """What is public before the first step. ``horizon`` counts the steps of all episodes.

    Attributes:
        n_states: S.
        n_actions: A, which ``n_arms`` repeats.
        episode_length: H, the number of steps of one episode.
        n_episodes: E, counting a last one that the horizon cuts short.
        graph: The graph on the pairs, in which (s, a) has the number s A + a; None if hidden.
    """

    n_states: int
    n_actions: int
    episode_length: int
    n_episodes: int
    graph: FeedbackGraph | None = field(default=None, compare=False, repr=False)


@dataclass(slots=True)
class MDPFeedback:
    """What a step revealed: one sample of each pair that the pair taken points to.

    Attributes:
        t: The round, counted from 1 over all episodes.
        step: The step within its episode, from 0 to H - 1.
        state: The state in which the step was taken.
        action: The action taken.
        states: The state of each revealed pair. The pair taken is always among them.
        actions: The action of each revealed pair. No pair comes twice.
        losses: The loss of each sample.
        next_states: The next state of each sample.
    """

    t: int
    step: int
    state: int
    action: int
    states: Arms
    actions: Arms
    losses: Losses
    next_states: Arms
