"""Settings: games with further rules. All that is particular to one stands behind this interface.

A setting is a :class:`Setting`, a :class:`Rule` for each episode, and an env that lays them over a
game with :meth:`fbg_gym.game.Game.extended` and adds their fields to its observation.
"""

from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.kernels.function_pointers import with_state
from fbg_gym.kernels.structs import kind_of
from fbg_gym.kernels.types import INT
from fbg_gym.records import Context, Feedback, Problem, Readings

bind_context, context_at = with_state(kind_of(Context)(INT))
bind_feedback, feedback_at = with_state(kind_of(Feedback)(INT, INT))


class Drawing(NamedTuple):
    """What a setting adds to the picture of a round.

    Attributes:
        asleep: The arms to mark as out of play in the coming round.
        readings: For each arm an inexact value to show, or NaN.
        remark: A heading and some items, of which a line shows as many as fit.
        caption: A few words on the rules.
    """

    asleep: Flags | None = None
    readings: Floats | None = None
    remark: tuple[str, ...] = ()
    caption: str = ""


class Setting:
    """The standard setting. Others override what differs.

    Attributes:
        name: Its name in ``Problem.setting`` and in an agent's ``settings``.
        caveat: What an agent for the standard setting gives up here, as a clause of a note. None
            if such an agent cannot play.
        keeps_guarantees: Whether a standard agent's regret bound still holds here, as it sees
            exact losses and is scored as usual.
        stacks: Whether it goes on top of any other setting, and leaves ``Problem.setting`` alone.
        trial: The id of a small env on which ``check_agent`` tries an agent written for it.
        shows_awake: Its observation has the coming round's mask ``awake``.
        shows_features: Its observation has the coming round's ``features``.
        shows_readings: Its observation has the last round's ``readings``, and their mask ``read``.
            Policies and vector envs handle these three in compiled code. A setting that shows
            anything else overrides the two ``decode`` methods, and is played from Python.
    """

    name: str = "standard"
    caveat: str | None = None
    keeps_guarantees: bool = False
    stacks: bool = False
    trial: str | None = None
    shows_awake: bool = False
    shows_features: bool = False
    shows_readings: bool = False

    @property
    def has_own_decoding(self) -> bool:
        """Whether it overrides one of the two methods below."""
        methods = "decode_context", "decode_feedback"
        return any(getattr(type(self), name) is not getattr(Setting, name) for name in methods)

    def decode_context(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of the coming round's ``Context`` that it has put in an observation."""
        fields: dict[str, Any] = {}
        if self.shows_awake:
            fields["awake"] = np.flatnonzero(observation["awake"]).astype(np.int32)
        if self.shows_features:
            fields["features"] = np.array(observation["features"], np.float64)
        return fields

    def decode_feedback(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        """The same for the last round's ``Feedback``."""
        if not self.shows_readings:
            return {}
        sources = np.flatnonzero(observation["read"]).astype(np.int32)
        return {"readings": Readings(sources, observation["readings"][sources])}

    def draw(self, problem: Problem, context: Context | None, feedback: Feedback | None) -> Drawing:
        """What to show of the coming round's context, and of the last round's feedback."""
        return Drawing()


class Rounds(NamedTuple):
    """Some rounds of an episode as kernels, from which the compiled loop plays them.

    Attributes:
        context: ``context(state, t)`` gives the ``Context`` of round t.
        feedback: ``feedback(state, t, arm)`` gives its ``Feedback``, for an arm that exists.
        state: A named tuple of arrays and numbers, with room for the records' arrays.
    """

    context: Callable[[Any, int], Context]
    feedback: Callable[[Any, int, int], Feedback]
    state: Any


class Rule:
    """What a setting adds to each round of one episode. An episode can have several.

    The first two methods are enough. Compiled agents then play from Python, unless the rule gives
    :meth:`rounds` too, or is of no concern to them.
    """

    block: int = 2**62
    """The most rounds to ask of :meth:`rounds` at once."""

    def inform(self, context: Context) -> None:
        """Add to what the learner knows before the round."""

    def settle(self, feedback: Feedback, loss: float) -> float:
        """Add to the round's feedback, and return what the learner pays in place of ``loss``."""
        return loss

    def fees(self, arms: Ints) -> Floats | float | None:
        """What :meth:`settle` adds to the losses of these next rounds, all at once.

        A rule that gives them must leave the revealed arms alone. With None, the metrics
        ``loss`` and ``observations`` are found by playing the run again round by round.
        """
        return 0.0 if type(self).settle is Rule.settle else None

    def concerns(self, fields: Set[str]) -> bool:
        """Whether it can change a run of a learner that reads only these fields of the records."""
        return True

    def has_rounds(self, fields: Set[str]) -> bool:
        """Whether :meth:`rounds` can serve such a learner."""
        return False

    def rounds(self, fields: Set[str], first: int, count: int) -> Rounds:
        """``count`` rounds from round ``first`` on. Fields not asked for may be left empty."""
        raise NotImplementedError
