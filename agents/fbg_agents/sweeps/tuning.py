"""Chooses a tuned agent's options from its stored runs on training seeds."""

import dataclasses
from collections.abc import Mapping, Sequence

from fbg_agents.experiments.comparison import collect
from fbg_agents.results import tuned
from fbg_agents.results.run_data import REGRET
from fbg_agents.sweeps.experiment import labelled, shown
from fbg_agents.sweeps.folder import Folder
from fbg_agents.sweeps.plan import Candidate, Slot


class Unfinished(RuntimeError):
    """An agent cannot be scored until every one of its settings has been tried."""

    def __str__(self) -> str:
        return "some of the runs that tune it failed"


def choose(
    slot: Slot, store: Folder, places: Mapping[str, str], seeds: Sequence[int]
) -> Candidate | None:
    """The candidate that :func:`tune` would choose, or None while runs are missing.

    The choice and its grounds are entered in the slot's records.
    """
    name = slot.agent["label"]
    by_label = {labelled(name, each.options): each for each in slot.candidates}
    series = {label: each.training for label, each in by_label.items() if each.training}
    runs = {label: store.read_runs(places[each.key]).runs for label, each in series.items()}
    if any(seed not in played for played in runs.values() for seed in seeds):
        return None
    task = next(iter(series.values())).task
    results = collect(task, {label: each.player for label, each in series.items()}, seeds, runs)
    points = [tuned.Candidate(label, each, each.options) for label, each in by_label.items()]
    quiet = dataclasses.replace(results, notes=())
    tuning = tuned.Tuning.of(name, points, quiet, REGRET, notes=())
    best: Candidate = tuning.best
    tried = [
        {"options": each.options, "mean": float(results.final_regret(label).mean())}
        for label, each in by_label.items()
    ]
    slot.agent["tuned"] = {"options": best.options, "seeds": len(seeds), "tried": tried}
    pairs = ", ".join(f"{key}={shown(value)}" for key, value in best.options.items())
    choice = f"{pairs} was the best of {len(tried)} settings on {len(seeds)} training seeds."
    slot.cell["notes"] += [
        f"{name}: {choice} {' '.join(tuning.notes)}".rstrip(),
        *(f"{name}: {note}." for note in best.scored.player.notes(task.game)),
    ]
    return best
