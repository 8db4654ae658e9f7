"""Compiled agents that use what a setting adds to a round."""

import numpy as np

from fbg_agents.compiled import NO_GRAPH, CompiledAgent, Seen, State
from fbg_gym.errors import InputError
from fbg_gym.graphs.graph import Rows
from fbg_gym.records import Context, Feedback, Problem

REPLAN = -2
"""What a rule's ``choose`` returns to have :meth:`SettingAgent.replan` called, and try again."""


class SettingAgent(CompiledAgent[State]):
    """A compiled agent whose rules get a setting's fields in place of the standard ones.

    Where arms sleep, ``choose`` finds the awake ones in the ``indices`` of its graph argument;
    elsewhere those are empty. In its own setting, where a round has readings, ``update`` finds them
    in ``seen.arms`` and ``seen.losses``.
    """

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        if problem.setting not in self.settings and "standard" not in self.settings:
            raise InputError(
                f"{type(self).__name__} plays the {' or '.join(self.settings)} setting, "
                f"not the {problem.setting} one."
            )
        super().reset(problem, rng)

    def replan(self) -> None:
        """Do the plain Python work that the rule has asked for, such as solving a program."""
        raise NotImplementedError

    def choose(self, context: Context) -> int:
        shown = NO_GRAPH
        if context.awake is not None:
            shown = Rows(NO_GRAPH.indptr, np.asarray(context.awake, np.int32))
        while (arm := self.choose_rule(self.state, context.t, shown, self.stream)) == REPLAN:
            self.replan()
        return int(arm)

    def update(self, feedback: Feedback) -> None:
        sources, values = feedback.arms, feedback.losses
        if feedback.readings is not None and self.problem.setting in self.settings:
            sources, values = feedback.readings
        arms, losses = np.asarray(sources, np.int32), np.asarray(values, np.float32)
        seen = Seen(feedback.t, int(feedback.arm), arms, losses, NO_GRAPH)
        self.update_rule(self.state, seen, self.stream)
