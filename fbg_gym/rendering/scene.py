"""What a view may show of an episode."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats, Ints
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.io.text import printable
from fbg_gym.records import Feedback, Problem
from fbg_gym.rendering.history import Curve, History
from fbg_gym.setting import Drawing

View = Literal["learner", "teacher"]
VIEWS: tuple[View, ...] = ("learner", "teacher")


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The state after round t. Arrays have a value per arm, and NaN where the view knows none.

    Attributes:
        arm: The arm played, or None before round 1.
        revealed: The arms whose losses the round revealed.
        losses: The round's losses.
        readings: The round's noisy observations.
        drawn: What the settings add, of which ``readings`` and ``asleep`` are part.
        graph: The graph of round t, or at the start that of round 1.
        coming: The graph of round t + 1, where the learner is told it.
        asleep: The arms that sleep in round t + 1.
        seen_means: The mean of all the losses revealed so far.
        means: The true means.
        curve: Regret by round: the true one, or else the learner's estimate.
    """

    view: View
    problem: Problem
    labels: Sequence[Hashable]
    t: int
    arm: int | None
    revealed: Arms
    losses: Floats
    readings: Floats
    drawn: Drawing
    graph: FeedbackGraph | None
    coming: FeedbackGraph | None
    asleep: Flags
    plays: Ints
    counts: Ints
    seen_means: Floats
    means: Floats | None = None
    curve: Curve
    regret_name: str = "estimated regret"

    @property
    def best(self) -> int | None:
        """The arm with the least true mean, where the view knows it."""
        return None if self.means is None else int(self.means.argmin())

    def name(self, arm: int, width: int = 18) -> str:
        """The arm's label, cut to ``width``."""
        text = written(self.labels[arm])
        return text if len(text) <= width else text[: width - 1] + "…"

    def headline(self) -> str:
        """The round in one line."""
        k, horizon = self.problem.n_arms, self.problem.horizon
        if self.arm is None:
            return f"Before round 1 of {horizon:,}: {k:,} arms"
        loss = self.losses[self.arm]
        paid = "loss unseen" if np.isnan(loss) else f"lost {loss:.2f}"
        name = self.name(self.arm)
        played = f"arm {name}" if name == str(self.arm) else f"{name} (arm {self.arm})"
        return (
            f"Round {self.t:,} of {horizon:,}: played {played}, {paid}, "
            f"saw {len(self.revealed):,} of {k:,}"
        )

    def caption(self) -> str:
        """The view and the rules."""
        parts = f"{self.view}'s view", f"{self.problem.reveal} mode", self.drawn.caption
        return printable(", ".join(filter(None, parts)))

    def listed(self, limit: int, few: int) -> list[int]:
        """All arms up to ``limit``. Beyond it ``few``: the last, the best and the most played."""
        if self.problem.n_arms <= limit:
            return list(range(self.problem.n_arms))
        order = np.lexsort((-self.counts, -self.plays))[:few].tolist()
        first = [arm for arm in (self.arm, self.best) if arm is not None]
        return sorted(list(dict.fromkeys(first + order))[:few])


def written(label: Hashable) -> str:
    """An arm's label as it is shown: one printable line, without a float's rounding noise."""
    if isinstance(label, float):
        return f"{label:.4g}"
    return printable(" ".join(str(label).split()))


def scene_of(
    episode: Episode, feedback: Feedback | None, history: History, view: View, oracle_info: bool
) -> Scene:
    """The scene of an episode whose last round gave ``feedback``.

    A learner's scene is built from the records that a learner gets. The true regret is not among
    them, as each step of it is the gap of the arm played; it joins them with ``oracle_info``.
    """
    scene = _learner_scene(episode, feedback, history)
    if view == "teacher" or oracle_info:
        scene = replace(scene, curve=list(history.regret), regret_name=episode.ledger.kind)
    return _teacher_scene(scene, episode) if view == "teacher" else scene


def _learner_scene(episode: Episode, feedback: Feedback | None, history: History) -> Scene:
    problem, t = episode.game.problem, episode.t
    history.flush()
    informed, over = problem.reveal == "informed", t == problem.horizon
    context = None if over else episode.context()
    losses, readings = np.full((2, problem.n_arms), np.nan)
    drawn = Drawing()
    for setting in episode.game.settings:
        added = setting.draw(problem, context, feedback)
        captions = ", ".join(filter(None, (drawn.caption, added.caption)))
        drawn = (drawn if setting.stacks else added)._replace(caption=captions)
    if episode.answer is not None:
        name = written(episode.game.labels[episode.answer])
        drawn = drawn._replace(remark=("Stopped, and named as the best arm:", name))
    if feedback is not None:
        losses[feedback.arms] = feedback.losses
    coming = context.graph if context is not None and informed else None
    return Scene(
        view="learner",
        problem=problem,
        labels=episode.game.labels,
        t=t,
        arm=None if feedback is None else feedback.arm,
        revealed=np.zeros(0, np.int32) if feedback is None else feedback.arms,
        losses=losses,
        readings=readings if drawn.readings is None else drawn.readings,
        drawn=drawn,
        graph=coming if feedback is None else feedback.graph,
        coming=coming,
        asleep=np.zeros(problem.n_arms, np.bool_) if drawn.asleep is None else drawn.asleep,
        plays=history.plays.copy(),
        counts=history.counts.copy(),
        seen_means=history.means(),
        curve=list(history.estimate),
    )


def _teacher_scene(scene: Scene, episode: Episode) -> Scene:
    stream = episode.losses
    losses = scene.losses
    graph = scene.graph
    if scene.t:
        # Losses from a function cannot be drawn twice, so such a stream keeps its latest round.
        rows = getattr(stream, "rows", None)
        row = rows(scene.t, 1)[0] if rows else getattr(stream, "latest", losses)
        losses = np.where(np.isnan(losses), row, losses)
    if graph is None and (scene.t or episode.game.facts.fixed_graph):
        graph = episode.graphs.graph(max(scene.t, 1))
    facts = episode.game.facts
    return replace(
        scene, view="teacher", problem=facts, losses=losses, graph=graph, means=stream.means
    )
