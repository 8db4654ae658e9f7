"""Redraw the pictures of docs/rendering.md: python scripts/draw_rendering.py"""

from pathlib import Path
from typing import Any

from PIL import Image

from fbg_agents.teaching import picture, record

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def save(image: Image.Image, name: str) -> None:
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(IMAGES / name)


def main() -> None:
    options: dict[str, Any] = {"graph": "florentine", "losses": "bernoulli:gap=0.4", "horizon": 300}
    record(
        "social-network", "exp3-set", IMAGES / "episode.gif", seed=0, frames=30, fps=3, **options
    )
    for view in ("learner", "teacher"):
        frame = picture("hidden", "ucb-n", t=48, graph="grid:12", view=view)
        save(frame, f"view-{view}.png")
    save(
        picture("informed", "ts-n", t=200, graph="barabasi-albert:2000,m=8,seed=0"),
        "view-large.png",
    )


if __name__ == "__main__":
    main()
