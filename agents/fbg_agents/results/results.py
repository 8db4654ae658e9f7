"""The outcome of a comparison."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fbg_agents.results.statistics import estimate
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import unknown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fbg_agents.core.bounds import Bound

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results:
    """Regret by agent, seed and checkpoint. Printing it gives the table of final regret.

    Attributes:
        labels: The agents.
        seeds: The seeds, the same for every agent.
        checkpoints: The rounds at which regret was kept; the last is the horizon.
        regret: An agents x seeds x checkpoints array.
        regret_kind: Which regret it is, such as ``"pseudo-regret"``.
        notes: What a reader should know, such as a guarantee that is void.
        problem: The env id, its size and its options.
    """

    labels: tuple[str, ...]
    seeds: tuple[int, ...]
    checkpoints: Ints
    regret: Floats
    regret_kind: str
    notes: tuple[str, ...]
    problem: Mapping[str, Any]

    def curves(self, label: str) -> Floats:
        """One agent's regret, as a seeds x checkpoints array."""
        if label not in self.labels:
            raise unknown("agent", label, self.labels)
        return np.array(self.regret[self.labels.index(label)])

    def final_regret(self, label: str) -> Floats:
        """One agent's regret at the horizon, for each seed."""
        return self.curves(label)[:, -1]

    def summary(self, *, versus: str | None = None) -> pd.DataFrame:
        """Mean final regret by agent, with the ends of its 95% interval (Student's t).

        Args:
            versus: Subtract this agent's regret seed by seed, which gives paired intervals.
        """
        import pandas as pd

        final = self.regret[:, :, -1] - (0 if versus is None else self.final_regret(versus))
        kind = self.regret_kind + ("" if versus is None else f" minus that of {versus}")
        columns = {**estimate(final.T)._asdict(), "seeds": len(self.seeds), "regret_kind": kind}
        return pd.DataFrame(columns, index=pd.Index(self.labels, name="agent"))

    def to_frame(self) -> pd.DataFrame:
        """One row per agent, seed and checkpoint: agent, seed, t, regret and regret_kind."""
        import pandas as pd

        levels = [self.labels, self.seeds, self.checkpoints]
        frame = pd.MultiIndex.from_product(levels, names=["agent", "seed", "t"]).to_frame(
            index=False
        )
        return frame.assign(regret=self.regret.ravel(), regret_kind=self.regret_kind)

    def to_csv(self, path: PathLike) -> None:
        """Write :meth:`to_frame`. A label that a spreadsheet would run gets a leading quote."""
        from fbg_agents.results.tables import write_csv

        write_csv(self.to_frame(), path)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        ax: Axes | None = None,
        bounds: Mapping[str, Bound | str] | None = None,
    ) -> Figure:
        """Plot each agent's mean regret with its 95% interval.

        Args:
            path: Save the figure here, in the format of the suffix, such as .png, .pdf or .svg.
            ax: Draw on these axes, in place of a new figure.
            bounds: Bounds to overlay by name, as from :func:`fbg_agents.theory.bounds`. The axis
                turns logarithmic if they dwarf the runs.
        """
        from fbg_agents.results.plots import plot_regret

        return plot_regret(self, path, ax, bounds or {})

    def save(self, path: PathLike) -> None:
        """Write a file that :func:`fbg_agents.load_results` opens, in this and later versions."""
        from fbg_agents.results.storage import save_results

        save_results(self, path)

    def __repr__(self) -> str:
        from fbg_agents.results.tables import as_text

        return as_text(self)
