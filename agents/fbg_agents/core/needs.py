"""What an agent asks of a problem."""

from dataclasses import dataclass
from typing import Literal

from fbg_gym.errors import check_choice
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.records import Problem

Access = Literal["never", "after", "before"]

PROMISES = {
    "self_loops": "every arm to reveal its own loss",
    "full_information": "all losses every round",
    "undirected": "undirected graphs",
    "fixed_graph": "a fixed graph",
    "independent_graphs": "graphs that do not depend on the losses",
    "iid": "i.i.d. losses",
    "oblivious": "losses that do not react to the learner",
}


@dataclass(frozen=True, kw_only=True)
class Needs:
    """Conditions on a problem. Each flag asks for the promise of that name in ``Problem``.

    Attributes:
        graph: When the agent must see a round's graph, at the latest.
        horizon: The number of rounds must be known.
        features: Every round must come with ``context.features``.
        edge_probabilities: ``problem.edge_probabilities`` must be known.

    Example:
        >>> Needs(graph="after").unmet(Problem(n_arms=3, reveal="hidden"))
        ['the graph after each round']
    """

    graph: Access = "never"
    horizon: bool = False
    features: bool = False
    edge_probabilities: bool = False
    self_loops: bool = False
    full_information: bool = False
    undirected: bool = False
    fixed_graph: bool = False
    independent_graphs: bool = False
    iid: bool = False
    oblivious: bool = False

    def __post_init__(self) -> None:
        check_choice("graph need", self.graph, ("never", "after", "before"))

    def unmet(self, problem: Problem) -> list[str]:
        """The conditions that ``problem`` does not promise, in words."""
        supplied = {"informed": ("before", "after"), "uninformed": ("after",), "hidden": ()}
        unmet = []
        if self.graph != "never" and self.graph not in supplied[problem.reveal]:
            unmet.append(f"the graph {self.graph} each round")
        if self.horizon and problem.horizon is None:
            unmet.append("the horizon")
        if self.features and not problem.n_features:
            unmet.append("features in every round")
        if self.edge_probabilities and problem.edge_probabilities is None:
            unmet.append("to be told one graph for all episodes, or the chances of its edges")
        for name, words in PROMISES.items():
            if getattr(self, name) and not getattr(problem, name):
                unmet.append(words)
        return unmet

    def __str__(self) -> str:
        asked = [f"graph {self.graph}"] if self.graph != "never" else []
        names = {
            "self_loops": "self-loops",
            "iid": "i.i.d. losses",
            "oblivious": "oblivious losses",
        }
        for name in ("horizon", "features", "edge_probabilities", *PROMISES):
            if getattr(self, name):
                asked.append(names.get(name, name.replace("_", " ")))
        return ", ".join(asked) or "nothing"


def too_many_pairs(problem: Problem) -> str | None:
    """The ``size_refusal`` of an agent that keeps a number for each pair of arms."""
    if problem.n_arms <= MAX_DENSE_ARMS:
        return None
    return (
        f"it keeps a number for each pair of arms, so it takes at most {MAX_DENSE_ARMS:,} arms, "
        f"and there are {problem.n_arms:,}"
    )


STOCHASTIC = Needs(iid=True, independent_graphs=True, self_loops=True)
"""What the guarantees for i.i.d. losses with side observations usually assume."""
