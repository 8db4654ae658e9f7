"""The runs in a results folder, from which a sweep's tables and figures are made."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine.task import Run, check_same_sequences, counted_notes
from fbg_agents.results.problem import axes_in, more_is_better
from fbg_agents.results.results import Results
from fbg_agents.results.run_data import REGRET, final_values, gathered
from fbg_agents.results.summary import Summary, summarise
from fbg_agents.sweeps.experiment import at
from fbg_agents.sweeps.folder import (
    Failure,
    Folder,
    Manifest,
    StoredAgent,
    StoredCell,
)
from fbg_agents.sweeps.rows import Missing, Row, record_of
from fbg_gym.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("problem", "agent", "seed", "t", REGRET, "regret_kind", *Summary._fields)


class StoredSweep:
    """The attributes of :class:`~fbg_agents.Sweep`, which describes them, with simple look-ups."""

    def __init__(
        self,
        store: Folder,
        manifest: Manifest,
        failures: Sequence[Failure] | None = None,
        played: int = 0,
    ) -> None:
        self._manifest = manifest
        self._cells = {cell["label"]: cell for cell in manifest["cells"]}
        self.title = manifest["title"]
        self.folder = store.path
        self.played = played
        self.labels = tuple(self._cells)
        self.seeds = tuple(manifest["seeds"])
        stored = {agent["key"]: store.read_runs(agent["key"]) for _, agent in self.pairs()}
        self._runs = {
            key: {seed: found.runs[seed] for seed in self.seeds if seed in found.runs}
            for key, found in stored.items()
        }
        runs = (run for played in self._runs.values() for run in played.values())
        self.metrics = tuple(dict.fromkeys(name for run in runs for name in run.metrics))
        self.missing = tuple(self._missing(store.read_failures() if failures is None else failures))
        notes = [
            f"{path.relative_to(store.path).as_posix()} is damaged, and its runs are left out."
            for found in stored.values()
            for path in found.damaged
        ]
        used = {item for found in stored.values() for v in found.versions for item in v.items()}
        for name in manifest["versions"]:
            if len(numbers := sorted(number for other, number in used if other == name)) > 1:
                notes.append(f"The runs were played with {name} {' and '.join(numbers)}.")
        try:
            self.check_sequences()
        except InputError as error:
            notes.append(str(error))
        self.notes = tuple(notes)

    @property
    def provenance(self) -> dict[str, Any]:
        """The ``configuration``, the software's ``versions`` and the hashes of the ``inputs``."""
        manifest: Mapping[str, Any] = self._manifest
        return {
            key: copy.deepcopy(manifest[key]) for key in ("configuration", "versions", "inputs")
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, label: str) -> Results:
        if label not in self._cells:
            raise unknown("problem", label, self.labels)
        cell = self._cells[label]
        runs = {agent["label"]: self._runs[agent["key"]] for agent in cell["agents"]}
        seeds = max(runs.values(), key=len).keys()
        if not seeds:
            raise InputError(f"{label!r} has no runs yet; `fbg run` plays them.")
        labels = tuple(name for name in runs if runs[name].keys() >= seeds)
        notes = list(cell["notes"])
        for name, played in runs.items():
            notes += counted_notes(name, played.values())
            if len(played) < len(self.seeds):
                fate = "" if name in labels else ", so its curve is left out"
                notes.append(f"{name}: only {len(played)} of {len(self.seeds)} runs exist{fate}.")
        return _results(cell, {name: runs[name] for name in labels}, list(seeds), notes)

    def check_sequences(self) -> None:
        """Refuse runs in which a user's function treated two agents differently."""
        for label, cell in self._cells.items():
            with at(label):
                check_same_sequences({a["label"]: self._runs[a["key"]] for a in cell["agents"]})

    def pairs(self) -> list[tuple[StoredCell, StoredAgent]]:
        """Each grid point with each of its agents."""
        return [(cell, agent) for cell in self._cells.values() for agent in cell["agents"]]

    def parameters(self) -> list[str]:
        """The names in the grids of the problems and the agents."""
        names = (name for pair in self.pairs() for part in pair for name in part["parameters"])
        return list(dict.fromkeys(names))

    def _missing(self, failures: Sequence[Failure]) -> Iterator[Missing]:
        reasons = {(f["key"], seed): f["reason"] for f in failures for seed in f["seeds"]}
        for cell, agent in self.pairs():
            key = agent["key"]
            by_reason = dict[str, list[int]]()
            for seed in self.seeds:
                if seed not in self._runs[key]:
                    by_reason.setdefault(reasons.get((key, seed), "not played"), []).append(seed)
            for reason, seeds in by_reason.items():
                yield Missing(cell["label"], agent["label"], tuple(seeds), reason)

    def baselines(self, versus: str | None) -> dict[str, StoredAgent]:
        """For each cell the agent ``versus``, or where that does not play, the first."""
        versus = self._manifest["baseline"] if versus is None else versus
        labels = dict.fromkeys(agent["label"] for _, agent in self.pairs())
        if versus is not None and versus not in labels:
            raise unknown("agent", versus, labels)
        return {
            label: next((a for a in cell["agents"] if a["label"] == versus), cell["agents"][0])
            for label, cell in self._cells.items()
        }

    def _finals(self, cell: StoredCell, agent: StoredAgent, metric: str) -> dict[int, Any]:
        """The metric's last value by seed, in the runs where it is one number."""
        runs = self._runs[agent["key"]].items()
        axes = axes_in(cell["description"], metric)
        if metric == REGRET:
            return {seed: run.regret[-1] for seed, run in runs}
        held = ((seed, run.metrics[metric]) for seed, run in runs if metric in run.metrics)
        found = ((seed, final_values(np.asarray(values)[None], axes)) for seed, values in held)
        return {seed: values[0] for seed, values in found if values is not None}

    def rows(
        self,
        baselines: Mapping[str, StoredAgent],
        metric: str = REGRET,
        pairs: Sequence[tuple[StoredCell, StoredAgent]] | None = None,
    ) -> list[Row]:
        """The lines of the summary table, for all pairs or for some.

        Args:
            baselines: For the cells whose lines are to be differences, the agent to subtract.
        """
        places = []
        samples = []
        beside = []
        for cell, agent in self.pairs() if pairs is None else pairs:
            final = self._finals(cell, agent, metric)
            more = {}
            if baseline := baselines.get(cell["label"]):
                other = self._finals(cell, baseline, metric)
                final = {s: float(value) - other[s] for s, value in final.items() if s in other}
            elif metric == REGRET:
                more = {name: self._finals(cell, agent, name) for name in self.metrics}
            if final:
                places.append((cell, agent, baseline["label"] if baseline else None))
                samples.append(_array(final))
                beside.append({name: _array(values) for name, values in more.items() if values})
        tested = [versus not in (None, agent["label"]) for _, agent, versus in places]
        directions = [more_is_better(cell["description"], metric) for cell, _, _ in places]
        lines = zip(places, summarise(samples, beside, tested, directions), strict=True)
        return [Row(cell, agent, line, versus, metric) for (cell, agent, versus), line in lines]

    def _names(self) -> dict[str, str]:
        """The column of each swept parameter."""
        ends = ("", "_mean", "_low", "_high")
        taken = {*_COLUMNS, *(name + end for name in self.metrics for end in ends)}
        taken |= {"arm", "entry"} if self.metrics else set()
        return {name: f"grid.{name}" if name in taken else name for name in self.parameters()}

    def frame(self, rows: Sequence[Row]) -> pd.DataFrame:
        """Rows of the summary table as a data frame."""
        import pandas as pd

        names = self._names()
        records = [_coordinates(row.cell, row.agent, names) | record_of(row) for row in rows]
        measures = Summary(0, 0, 0, 0, 0, 0).record("")
        columns = ["problem", "agent", *names.values(), *measures, *(k for r in records for k in r)]
        return pd.DataFrame(records, columns=list(dict.fromkeys(columns)))

    def runs_frame(self, metric: str) -> pd.DataFrame:
        """Every stored value of a metric as a data frame."""
        import pandas as pd

        frames = []
        names = self._names()
        for cell, agent in self.pairs():
            if runs := self._runs[agent["key"]]:
                results = _results(cell, {agent["label"]: runs}, list(runs), ())
                if metric in (REGRET, *results.metrics):
                    frame = results.to_frame(metric).drop(columns="agent")
                    place = pd.DataFrame(_coordinates(cell, agent, names), index=frame.index)
                    frames.append(pd.concat([place, frame], axis=1))
        first = ["problem", "agent", *names.values()]
        if not frames:
            return pd.DataFrame(columns=[*first, "seed", "t", REGRET, "regret_kind"])
        frame = pd.concat(frames, ignore_index=True)
        return frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns])))


def _results(
    cell: StoredCell,
    runs: Mapping[str, Mapping[int, Run]],
    seeds: Sequence[int],
    notes: Sequence[str],
) -> Results:
    ordered = {label: [played[seed] for seed in seeds] for label, played in runs.items()}
    return Results(
        labels=tuple(runs),
        seeds=tuple(seeds),
        checkpoints=np.array(cell["checkpoints"], np.int64),
        regret=np.array([[run.regret for run in played] for played in ordered.values()]),
        regret_kind=cell["regret_kind"],
        notes=tuple(notes),
        problem=copy.deepcopy(cell["description"]),
        measured=gathered(ordered),
    )


def _array(by_seed: Mapping[int, Any]) -> NDArray[Any]:
    return np.array(list(by_seed.values()))


def _coordinates(cell: StoredCell, agent: StoredAgent, names: Mapping[str, str]) -> dict[str, Any]:
    point = cell["parameters"] | agent["parameters"]
    values = {names[k]: str(v) if isinstance(v, list) else v for k, v in point.items()}
    return {"problem": cell["problem"], "agent": agent["agent"], **values}
