"""The numbers that say how hard a feedback graph makes learning.

Most are NP-hard, so each comes as proved bounds with a witness. ``time_limit=0`` asks for the
bounds of a greedy pass: near-linear work that never reads the clock, so the same on every run.

With more time, reduction rules shrink the graph and each connected part is treated separately.
Local search improves the witness. A compiled branch and bound proves small or dense parts, and the
integer-programming solver HiGHS the sparse ones. It runs in a child process, so that it can be
stopped, and that process is reused until Python exits.

The greedy pass always runs to its end, and if it takes over a third of the limit no search starts.
On graphs with millions of edges, setting up a step can overrun the limit by about a second.
Compiling on first use takes some seconds, which do not count against the limit.
"""

from fbg_gym.graphs.invariants._fractional import FractionalDomination, fractional_domination
from fbg_gym.graphs.invariants._numbers import (
    Invariant,
    clique_cover_number,
    domination_number,
    greedy_dominating_set,
    independence_number,
    mas_number,
    weak_domination_number,
)
from fbg_gym.graphs.invariants._observability import (
    Observability,
    arms_by_observability,
    observability,
)

__all__ = [
    "FractionalDomination",
    "Invariant",
    "Observability",
    "arms_by_observability",
    "clique_cover_number",
    "domination_number",
    "fractional_domination",
    "greedy_dominating_set",
    "independence_number",
    "mas_number",
    "observability",
    "weak_domination_number",
]
