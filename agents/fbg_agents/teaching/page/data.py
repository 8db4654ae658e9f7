"""Scenes as the JSON that the page's scripts read."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fbg_agents.teaching.page.outcomes import Outcome
from fbg_agents.teaching.snapshots import Snapshot
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.io.text import printable
from fbg_gym.rendering.network import positions
from fbg_gym.rendering.scene import Scene, written
from fbg_gym.rendering.text import remark_line

Json = dict[str, Any]
_FAR = 1e6
"""Stands for an interval's infinite end, which JSON cannot hold."""


class PageData:
    """Turns scenes into frames. Frames name graphs and layouts by number, as most recur."""

    def __init__(self) -> None:
        self._graphs: dict[FeedbackGraph, int] = {}
        self._layouts: dict[tuple[tuple[float, ...], ...], int] = {}

    def frame(self, scene: Scene) -> Json:
        """What a round shows."""
        spots = tuple(map(tuple, positions(scene).round(3).tolist()))
        return {
            "t": scene.t,
            "arm": scene.arm,
            "revealed": scene.revealed.tolist(),
            "losses": _known(scene.losses),
            "readings": _known(scene.readings),
            "asleep": np.flatnonzero(scene.asleep).tolist(),
            "remark": remark_line(scene, 120) if scene.drawn.remark else "",
            "graph": self._number(scene.graph if scene.coming is None else scene.coming),
            "graphIsNext": scene.coming is not None,
            "layout": self._layouts.setdefault(spots, len(self._layouts)),
        }

    def outcome(self, outcome: Outcome | None) -> Json | None:
        """A frame for a person's arm, with what it adds to the regret."""
        if outcome is None:
            return None
        return self.frame(outcome.scene) | {"addedRegret": round(outcome.regret, 9)}

    def run(self, name: str, snapshots: Iterable[Snapshot]) -> Json:
        """An agent's frames, with its running totals and what it bases its next choice on."""
        frames = []
        for scene, probabilities, intervals in snapshots:
            frame = self.frame(scene)
            frame["regret"] = round(scene.curve[-1][1], 9)
            frame["plays"] = scene.plays.tolist()
            frame["counts"] = scene.counts.tolist()
            frame["seenMeans"] = _known(scene.seen_means)
            if probabilities is not None:
                frame["probabilities"] = rounded(probabilities)
            if intervals is not None:
                frame["intervals"] = rounded(np.transpose(intervals))
            frames.append(frame)
        return {"name": printable(name), "frames": frames}

    def page(self, title: str, scene: Scene, regret_name: str, games: list[Json]) -> Json:
        """All that the page holds. Call it once every frame has been made."""
        problem = scene.problem
        return {
            "title": printable(title),
            "mode": problem.reveal,
            "rules": printable(scene.drawn.caption),
            "names": [written(label) for label in scene.labels],
            "switchingCost": problem.switching_cost,
            "regretName": regret_name,
            "graphs": [
                [graph.reveals(arm).tolist() for arm in range(problem.n_arms)]
                for graph in self._graphs
            ],
            "layouts": list(self._layouts),
            "games": games,
        }

    def _number(self, graph: FeedbackGraph | None) -> int | None:
        return None if graph is None else self._graphs.setdefault(graph, len(self._graphs))


def rounded(values: Floats | None) -> Any:
    """Numbers with the digits that a page can use."""
    return None if values is None else np.clip(values, -_FAR, _FAR).round(4).tolist()


def _known(values: Floats) -> dict[int, float]:
    """The values that are not NaN, by arm."""
    arms = np.flatnonzero(~np.isnan(values))
    return dict(zip(arms.tolist(), values[arms].round(4).tolist(), strict=True))
