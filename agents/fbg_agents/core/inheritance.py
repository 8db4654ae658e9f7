"""What a subclass inherits: its parent's other forms and bounds, only if it keeps the rule."""

import inspect

from fbg_agents.core.agent import Agent, is_built_in
from fbg_agents.core.bounds import Bound, Instance

_REPORTS = {"metrics", "run_notes"}
"""Methods that tell about a run, and cannot change it."""


def plays_as(agent: Agent, cls: type[Agent]) -> bool:
    """Whether ``agent`` has the very rule of its ancestor ``cls``, with at most other options."""
    return not _overridden(agent, cls)


def guarantee_of(agent: Agent, instance: Instance) -> Bound | str:
    """The agent's regret bound, unless it was proved for a parent whose rule the agent changes."""
    author = next(cls for cls in type(agent).__mro__ if _states_its_bound(cls))
    changed = _overridden(agent, author) - _REPORTS
    if changed and author is not Agent:
        return (
            f"it overrides {', '.join(sorted(changed))} of {author.__name__}, "
            "so no regret bound is claimed for it"
        )
    return agent.guarantee(instance)


def _states_its_bound(cls: type) -> bool:
    """A built-in class answers for the bound that it inherits; a user's must give its own."""
    return "guarantee" in vars(cls) or is_built_in(cls)


def _overridden(agent: Agent, cls: type) -> set[str]:
    """The methods and properties of ``cls`` that ``agent`` replaces, apart from special ones."""
    found = set()
    for name in dir(cls):
        inherited = inspect.getattr_static(cls, name)
        is_code = inspect.isfunction(inherited) or isinstance(inherited, property)
        if is_code and not name.startswith("__"):
            own = inspect.getattr_static(agent, name)
            if inspect.unwrap(own) is not inspect.unwrap(inherited):
                found.add(name)
    if type(agent).replan is Agent.replan:  # Then it does not matter when it asks to replan.
        found.discard("needs_replan")
    return found
