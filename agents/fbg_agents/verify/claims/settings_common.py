"""What the claims about settings share."""

from typing import Any

from matplotlib.axes import Axes

from fbg_agents.results.results import Results
from fbg_agents.verify.claim import Finding, Trial, finding


def beats(results: Results, winner: str, rival: str, factor: float = 2, where: str = "") -> Finding:
    """That ``rival`` has at least ``factor`` times the regret of ``winner``, seed by seed."""
    margin = results.final_regret(rival) - factor * results.final_regret(winner)
    return finding(f"{where and f'{where}: '}{rival} less {factor:g} x {winner}", margin, least=0)


def plot_panels(trial: Trial, panels: dict[str, Results], **look: Any) -> list[Axes]:
    """The regret curves of each comparison under its title, side by side."""
    trial.figure.set_size_inches(6 if len(panels) == 1 else 9, 3.8)
    axes = list(trial.figure.subplots(1, len(panels), squeeze=False)[0])
    for ax, (title, results) in zip(axes, panels.items(), strict=True):
        results.plot(ax=ax, **look)
        ax.set_title(title, fontsize=9, loc="left")
        ax.locator_params(axis="x", nbins=5)
        ax.set_ylim(top=1.3 * ax.get_ylim()[1])  # Room for the legend.
    return axes
