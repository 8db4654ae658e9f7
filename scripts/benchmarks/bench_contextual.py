"""Rounds a second of the contextual agents in ``compare``, on one core, at 10 arms and 5 features.

The targets for SquareCB.G are 1,000 with the solver and 100,000 with a closed form.
"""

import sys
import time
from typing import Any

import fbg_agents

SOLVER, CLOSED_FORM = 1_000, 100_000
CASES = [
    ("squarecb-g:method=solver", "cliques", SOLVER),
    ("squarecb-g:method=solver", "erdos-renyi:p=0.3", SOLVER),
    ("squarecb-g", "revealing-action", SOLVER),
    ("squarecb-g", "bandit", CLOSED_FORM),
    ("squarecb-g", "cliques", CLOSED_FORM),
    ("squarecb-g", "erdos-renyi:p=0.3", CLOSED_FORM),
    ("squarecb-g", "total-order", CLOSED_FORM),
    ("squarecb-g", "loopless-clique", CLOSED_FORM),
    ("squarecb-ug", "cliques", 0),
    ("squarecb", "cliques", 0),
    ("lin-ucb-n", "cliques", 0),
    ("lin-ts-n", "cliques", 0),
]


def rate(agent: str, graph: str, horizon: int) -> float:
    """Rounds per second of CPU time, scoring included."""
    start = time.process_time()
    options: Any = {"seeds": 1, "workers": 1, "progress": False, "env_kwargs": {"graph": graph}}
    fbg_agents.compare("FeedbackGraph-Contextual-v0", [agent], horizon=horizon, **options)
    return horizon / (time.process_time() - start)


def main() -> int:
    missed = 0
    for agent, graph, target in CASES:
        rate(agent, graph, 10)  # Compiles.
        speed = rate(agent, graph, 10_000 if target == SOLVER or "-ug" in agent else 100_000)
        missed += speed < target
        verdict = f"target {target:,}: {'missed' if speed < target else 'met'}" if target else ""
        print(f"{agent:26}{graph:20}{speed:>10,.0f}  {verdict}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
