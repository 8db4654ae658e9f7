"""``check_agent``: what Gymnasium's ``check_env`` is to an env."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.engine import compatibility
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.resolve_agents import as_player, label_of
from fbg_agents.teaching import contract_checks, watchdog
from fbg_agents.teaching.checked_episode import Fault
from fbg_agents.teaching.learning import check_learning
from fbg_agents.teaching.reference_checks import Reference
from fbg_agents.teaching.trials import trials_for
from fbg_gym.errors import InputError, check_flag, check_int, check_real
from fbg_gym.records import Context


@dataclass
class Report:
    """The checks that were made, the fault that each failed one found, and notes on the others."""

    checks: list[str] = field(default_factory=list)
    faults: dict[str, Fault] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def messages(self) -> list[str]:
        """The faults in words. A crash that several checks met is told once."""
        texts: dict[str, str] = {}
        for fault in self.faults.values():
            texts.setdefault(repr(fault.__cause__ or fault), str(fault))
        return list(texts.values())


def check_agent(
    agent: Any,
    *,
    like: Any = None,
    learning: bool = True,
    quiet: bool = False,
    seed: int = 0,
    time_limit: float | None = 15,
) -> None:
    """Test an agent on small problems, and say what is wrong with it.

    - Valid actions: it returns an arm and never crashes, on each graph and in each mode.
    - Seeding: a seed decides its actions, and it leaves the global random generators alone.
    - Reset: after an episode and ``reset``, it plays as a new agent does.
    - With ``like``, decisions: it plays, and the reference is fed the same history. Each arm must
      have the reference's least index, whatever the tie-breaking. For a randomised rule, its
      ``probabilities`` (if it has them) must be the reference's, and its draws must follow them.
      Several short games are followed by a long one, for slips that show late.
    - Without ``like``, learning: its regret per round dies away on an easy problem, although the
      best arm starts badly. That shows that it learns, not that it meets a bound.

    Args:
        agent: A subclass of :class:`Agent`, an instance of one (it is copied), or a name.
        like: The agent that it should be, such as ``"ucb-n"`` or ``"exp3-set:eta=0.1"``; or
            the rule of one of the course's exercises, such as ``"exercise-3.4"``.
        learning: False leaves out the learning check, for a baseline that is not meant to pass it.
        quiet: Print nothing when all is well.
        seed: Decides the losses and the draws of the decisions and learning checks.
        time_limit: The seconds after which a call of the agent counts as an endless loop. With
            None there is no limit, and the check stays in your thread, as a debugger needs.

    Raises:
        AssertionError: The agent fails. The message lists the faults, and their usual cures.

    Example:
        >>> check_agent("ucb-n")
        ucb-n passed: valid actions, seeding, reset, learning.
    """
    label = label_of(agent)
    quiet = check_flag("quiet", quiet)
    learning = check_flag("learning", learning)
    seed = check_int("seed", seed, 0)
    if time_limit is not None:
        time_limit = check_real("time_limit", time_limit, 0, above=True)
    try:
        report = watchdog.guarded(lambda: examine(agent, like, learning, seed), time_limit)
    except watchdog.Stalled as stall:
        text = (
            f"Too slow: {stall} Is there an endless loop? If it is in compiled code, it runs on "
            "until Python is restarted."
        )
        report = Report(faults={"time": Fault(text)})
    if report.faults:
        items = [
            textwrap.fill(f"- {text}", 96, subsequent_indent="  ", break_on_hyphens=False)
            for text in report.messages()
        ]
        cause = next(filter(None, (fault.__cause__ for fault in report.faults.values())), None)
        raise AssertionError("\n".join([f"{label} failed check_agent:", *items])) from cause
    if not quiet:
        which = "" if like is None else f" like {label_of(like)}"
        print(f"{label} passed: {', '.join(report.checks)}{which}.", *report.notes)


def check_names(like: Any) -> list[str]:
    """The checks that :func:`examine` makes, in order."""
    return ["valid actions", "seeding", "reset", "learning" if like is None else "decisions"]


def warm_up(like: Any) -> None:
    """Refuse a bad ``like``, and compile the reference and the games that its checks play."""
    if like is not None:
        Reference(like)
    examine(_RoundRobin, learning=False)


class _RoundRobin(Agent):
    def choose(self, context: Context) -> int:
        return context.t % self.problem.n_arms


@np.errstate(all="ignore")  # A right UCB may divide by a count of 0, as its pseudocode does.
def examine(entry: Any, like: Any = None, learning: bool = True, seed: int = 0) -> Report:
    """Make the checks of :func:`check_agent`, but for those that an earlier fault would spoil."""
    reference = None if like is None else Reference(like)
    watchdog.begin("Building the agent")
    player = as_player(entry)
    report = Report()
    if not isinstance(player, AgentPlayer):
        raise InputError(
            f"check_agent tests subclasses of fbg_agents.Agent, and {label_of(entry)} is none."
        )
    agent = player.agent
    shared = [] if reference is None else reference.trials
    trials = [each for each in shared if not compatibility.refusal(agent, each.game())]
    trials = trials or trials_for(agent)

    def make(name: str, check: Callable[..., list[str] | None], *arguments: Any) -> bool:
        report.checks.append(name)
        try:
            report.notes += check(agent, *arguments) or []
        except Fault as fault:
            report.faults[name] = fault
        return name not in report.faults

    actions, seeding, reset, last = check_names(like)
    runs = make(actions, contract_checks.check_actions, trials)
    if runs and make(seeding, contract_checks.check_seeding, trials):
        make(reset, contract_checks.check_reset, trials)
    if reference is not None:
        make(last, reference.check, seed)
        if isinstance(agent, type(reference.agent)):
            report.notes.append(f"It inherits from the class of {reference.name}.")
    elif runs and learning:
        make(last, check_learning, trials, seed)
    return report
