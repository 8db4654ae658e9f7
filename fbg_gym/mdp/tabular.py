"""The env for a user's own MDP, or a random one."""

from typing import Any

import numpy as np

from fbg_gym.errors import InputError, check_int
from fbg_gym.limits import check_table_size
from fbg_gym.mdp.env import MDPEnv
from fbg_gym.mdp.model import TabularMDP


class TabularMDPEnv(MDPEnv):
    """Your own episodic MDP and graph on its state-action pairs, or a random MDP.

    Without arrays, each run draws an MDP with 5 states and 3 actions: every next-state
    distribution uniformly from the simplex, and Bernoulli losses with means uniform on [0, 1].

    Args:
        graph: ``"empty"`` (the default for your own MDP), ``"same-state"`` (for a random one),
            ``"same-action"``, ``"complete"``, or any fixed graph whose nodes are named (s, a)
            or numbered s A + a.
        losses: S x A, or S x A x S: an array, nested lists or the path of a ``.npy`` file.
        transitions: S x A x S, in the same forms.
        episode_length: H, the number of steps of an episode.
        start: The first state of every episode, or a distribution over the states.
        bernoulli: Losses are 0 or 1, with the given means. By default only in a random MDP.
        shared_noise: All samples of a step come from the same random numbers.
        n_states: S, for a random MDP.
        n_actions: A, for a random MDP.
        **options: ``horizon`` (in steps) or ``episodes``, ``reveal``, ``instance_seed``,
            ``graph_in_obs``, ``oracle_info``, ``render_mode`` and ``view``.
    """

    def __init__(
        self,
        graph: Any = None,
        losses: Any = None,
        *,
        transitions: Any = None,
        episode_length: int = 5,
        start: Any = 0,
        bernoulli: bool | None = None,
        shared_noise: bool = False,
        n_states: int | None = None,
        n_actions: int | None = None,
        **options: Any,
    ) -> None:
        drawn = transitions is None
        if drawn != (losses is None):
            raise InputError(
                f"An MDP needs both transitions and losses, but "
                f"{'transitions' if drawn else 'losses'} is missing. For a random one give neither."
            )
        rules: dict[str, Any] = {
            "episode_length": episode_length,
            "start": start,
            "bernoulli": drawn if bernoulli is None else bernoulli,
            "shared_noise": shared_noise,
        }
        mdps: TabularMDP | RandomMDPs
        if drawn:
            mdps = RandomMDPs(
                5 if n_states is None else n_states, 3 if n_actions is None else n_actions, rules
            )
        else:
            mdps = TabularMDP(transitions, losses, **rules)
            for name, size in (("n_states", n_states), ("n_actions", n_actions)):
                if size not in (None, getattr(mdps, name)):
                    raise InputError(
                        f"{name} is {size!r}, but the transitions have {getattr(mdps, name)}. "
                        f"Leave {name} out."
                    )
        default = "same-state" if drawn else "empty"
        super().__init__(mdps, default if graph is None else graph, **options)


class RandomMDPs:
    """MDPs with uniform next-state distributions and mean losses; ``rules`` go to each."""

    def __init__(self, n_states: int, n_actions: int, rules: dict[str, Any]) -> None:
        self.n_states = check_int("n_states", n_states)
        self.n_actions = check_int("n_actions", n_actions)
        check_table_size("The table of transitions", self.n_states**2 * self.n_actions)
        self._rules = rules
        checked = self.draw(np.random.default_rng(0))
        self.episode_length, self._rules = checked.episode_length, {**rules, "start": checked.start}

    def draw(self, rng: np.random.Generator) -> TabularMDP:
        """One of the MDPs."""
        shape = (self.n_states, self.n_actions)
        transitions = rng.dirichlet(np.ones(self.n_states), shape)
        return TabularMDP(transitions, rng.random(shape), **self._rules)
