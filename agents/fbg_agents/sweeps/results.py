"""The outcome of an experiment, as read from its folder."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fbg_agents.engine.task import Run, counted_notes
from fbg_agents.results.results import Results, axes_in, final_values, gathered, not_one_number
from fbg_agents.results.summary import Summary, summarise
from fbg_agents.results.types import REGRET, PathLike
from fbg_agents.sweeps.folder import (
    MANIFEST,
    Failure,
    Folder,
    Manifest,
    StoredAgent,
    StoredCell,
    read_manifest,
)
from fbg_agents.sweeps.rows import Missing, Row, record_of
from fbg_gym.errors import InputError, check_choice, unknown

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    "problem",
    "agent",
    "seed",
    "t",
    REGRET,
    "regret_kind",
    *Summary._fields,
)


class Sweep:
    """The results of an experiment. Printing it gives the table of final regret.

    ``sweep[label]`` is the :class:`Results` of one problem at one point of its grid. Those
    share their seeds, so while runs are missing they leave out, with a note, any agent that lacks
    a seed of the most complete one. :meth:`summary` and :meth:`to_frame` use every stored run.

    Attributes:
        title: The experiment's title.
        folder: Where the results are.
        labels: The problems, one for each point of their grids, as in ``"star (k=5)"``.
        seeds: The seeds that the experiment asks for.
        metrics: Those that its runs hold besides regret. ``sweep[label].metric`` gives them.
        missing: The runs that are not there, each with ``problem``, ``agent``, ``seeds`` and
            ``reason``. It is empty once the experiment is complete.
        notes: What a reader should know about the folder, such as a damaged file.
        played: The number of runs that the call which returned this object added.
    """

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
        stored = {agent["key"]: store.read_runs(agent["key"]) for _, agent in self._pairs()}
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

    def summary(self, *, versus: str | None = None, metric: str = REGRET) -> pd.DataFrame:
        """Mean final regret with its 95% interval: a row per problem, grid point and agent.

        The columns are problem, agent, one per swept parameter, and those of
        :meth:`Results.summary`.

        Args:
            versus: Subtract this agent's regret on the seeds that both have, which gives paired
                intervals. Problems that it does not play are left out. ``p_holm`` is corrected
                for all the rows together.
            metric: Sum this up in place of regret.
        """
        baselines = {} if versus is None else self._baselines(versus)
        pairs = [
            (cell, agent)
            for cell, agent in self._pairs()
            if versus is None or baselines[cell["label"]]["label"] == versus
        ]
        if not (rows := self._rows(baselines, self._known(metric), pairs)) and metric != REGRET:
            raise not_one_number(metric)
        return self._frame(rows)

    def to_frame(self, metric: str = REGRET) -> pd.DataFrame:
        """Every stored run: problem, agent, the swept parameters, and :meth:`Results.to_frame`."""
        import pandas as pd

        frames = []
        names = self._names()
        metric = self._known(metric)
        for cell, agent in self._pairs():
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

    def report(
        self,
        path: PathLike | None = None,
        *,
        export: PathLike | None = None,
        versus: str | None = None,
    ) -> Path:
        """Write one self-contained HTML page, and return its path.

        Args:
            path: The page; ``report.html`` in the results folder by default.
            export: Also save each figure as PDF and SVG, and each table as CSV and LaTeX, here.
            versus: The agent to subtract in the paired differences. The default is the
                experiment's ``baseline``, or else each problem's first agent.
        """
        from fbg_agents.sweeps.report import write_report

        page = self.folder / "report.html" if path is None else Path(path)
        write_report(self, page, None if export is None else Path(export), versus)
        return page

    def __repr__(self) -> str:
        from fbg_agents.sweeps.tables import as_text

        return as_text(self)

    def _pairs(self) -> list[tuple[StoredCell, StoredAgent]]:
        return [(cell, agent) for cell in self._cells.values() for agent in cell["agents"]]

    def _missing(self, failures: Sequence[Failure]) -> Iterator[Missing]:
        reasons = {(f["key"], seed): f["reason"] for f in failures for seed in f["seeds"]}
        for cell, agent in self._pairs():
            key = agent["key"]
            by_reason = dict[str, list[int]]()
            for seed in self.seeds:
                if seed not in self._runs[key]:
                    by_reason.setdefault(reasons.get((key, seed), "not played"), []).append(seed)
            for reason, seeds in by_reason.items():
                yield Missing(cell["label"], agent["label"], tuple(seeds), reason)

    def _baselines(self, versus: str | None) -> dict[str, StoredAgent]:
        """For each cell the agent ``versus``, or where that does not play, the first."""
        versus = self._manifest["baseline"] if versus is None else versus
        labels = dict.fromkeys(agent["label"] for _, agent in self._pairs())
        if versus is not None and versus not in labels:
            raise unknown("agent", versus, labels)
        return {
            label: next((a for a in cell["agents"] if a["label"] == versus), cell["agents"][0])
            for label, cell in self._cells.items()
        }

    def _known(self, metric: str) -> str:
        return check_choice("metric", metric, [REGRET, *self.metrics])

    def _finals(self, cell: StoredCell, agent: StoredAgent, metric: str) -> dict[int, Any]:
        """The metric's last value by seed, in the runs where it is one number."""
        runs = self._runs[agent["key"]].items()
        axes = axes_in(cell["description"], metric)
        if metric == REGRET:
            return {seed: run.regret[-1] for seed, run in runs}
        held = ((seed, run.metrics[metric]) for seed, run in runs if metric in run.metrics)
        found = ((seed, final_values(np.asarray(values)[None], axes)) for seed, values in held)
        return {seed: values[0] for seed, values in found if values is not None}

    def _rows(
        self,
        baselines: Mapping[str, StoredAgent],
        metric: str = REGRET,
        pairs: Sequence[tuple[StoredCell, StoredAgent]] | None = None,
    ) -> list[Row]:
        places = []
        samples = []
        beside = []
        for cell, agent in self._pairs() if pairs is None else pairs:
            final, more = self._finals(cell, agent, metric), {}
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
        lines = zip(places, summarise(samples, beside, tested), strict=True)
        return [Row(cell, agent, line, versus, metric) for (cell, agent, versus), line in lines]

    def _names(self) -> dict[str, str]:
        """The column of each swept parameter."""
        swept = [name for pair in self._pairs() for part in pair for name in part["parameters"]]
        ends = ("", "_mean", "_low", "_high")
        taken = {*_COLUMNS, *(name + end for name in self.metrics for end in ends)}
        taken |= {"arm", "entry"} if self.metrics else set()
        return {name: f"grid.{name}" if name in taken else name for name in swept}

    def _frame(self, rows: Sequence[Row]) -> pd.DataFrame:
        import pandas as pd

        names = self._names()
        records = [_coordinates(row.cell, row.agent, names) | record_of(row) for row in rows]
        measures = Summary(0, 0, 0, 0, 0, 0).record("")
        columns = ["problem", "agent", *names.values(), *measures, *(k for r in records for k in r)]
        return pd.DataFrame(records, columns=list(dict.fromkeys(columns)))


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


def load_sweep(path: PathLike) -> Sweep:
    """Open a results folder, or an earlier state of it through a file in its ``history``.

    It reads plain data: no agent is built, and no input file is needed.
    """
    target = Path(os.path.expanduser(path))
    file = target / MANIFEST if target.is_dir() else target
    if not file.is_file():
        raise InputError(f"{target} is not a results folder; `fbg run` writes one.")
    if file.suffix == ".toml":
        raise InputError(f"{target} is an experiment; give the folder that `fbg run` wrote for it.")
    root = file.parent
    if file.name != MANIFEST and root.absolute().name == "history":
        root = root.absolute().parent
    return Sweep(Folder(root), read_manifest(file))
