"""Chooses a tuned agent's options from its stored runs on training seeds."""

from collections.abc import Mapping, Sequence

import numpy as np

from fbg_agents.sweeps.experiment import shown
from fbg_agents.sweeps.folder import Folder
from fbg_agents.sweeps.plan import Candidate, Slot


class Unfinished(RuntimeError):
    """An agent cannot be scored until every one of its settings has been tried."""

    def __str__(self) -> str:
        return "some of the runs that tune it failed"


def choose(
    slot: Slot, store: Folder, places: Mapping[str, str], seeds: Sequence[int]
) -> Candidate | None:
    """The candidate of least mean final regret, or None while runs are missing.

    The choice and its grounds are entered in the slot's records.
    """
    means = []
    for candidate in slot.candidates:
        assert candidate.trial is not None
        runs = store.read_runs(places[candidate.trial.key]).runs
        if any(seed not in runs for seed in seeds):
            return None
        means.append(float(np.mean([runs[seed].regret[-1] for seed in seeds])))
    best = slot.candidates[int(np.argmin(means))]
    tried = [{"options": c.options, "mean": m} for c, m in zip(slot.candidates, means, strict=True)]
    slot.agent["tuned"] = {"options": best.options, "seeds": len(seeds), "tried": tried}
    pairs = ", ".join(f"{name}={shown(value)}" for name, value in best.options.items())
    notes = [f"{pairs} was the best of {len(means)} settings on {len(seeds)} training seeds"]
    for name, values in slot.tune.items():
        numbers = len(values) > 1 and all(type(value) in (int, float) for value in values)
        if numbers and best.options[name] in (min(values), max(values)):
            notes.append(f"its best {name} lies on the grid's edge, so a better one may lie beyond")
    notes += best.scored.player.notes(best.scored.task.game)
    slot.cell["notes"] += [f"{slot.agent['label']}: {note}." for note in notes]
    return best
