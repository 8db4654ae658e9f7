"""Redraw the pictures of docs/rendering.md: python scripts/draw_rendering.py"""

import io
import shutil
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import sync_playwright

from fbg_agents.teaching import game_page, picture, record

IMAGES = Path(__file__).parents[1] / "docs" / "images"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def save(image: Image.Image, name: str) -> None:
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(IMAGES / name)


def screenshot_of_a_game() -> Image.Image:
    """The page after a game, at a step of TS-N's run. It needs chromium on the PATH."""
    rivals = ["ucb-n", "ts-n", "exp3-set", "uniform"]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = game_page("informed", Path(folder, "a.html"), agents=rivals, seed=1, graph="grid:9")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1000, "height": 700}, offline=True)
        page.goto(path.as_uri())
        page.keyboard.type("40814412241224122412")
        page.get_by_role("button", name="ts-n").click()
        page.locator("#slider").fill("16")
        page.locator("#slider").blur()
        return Image.open(io.BytesIO(page.screenshot(full_page=True, animations="disabled")))


def main() -> None:
    screenshot_of_a_game().save(IMAGES / "play.png", optimize=True)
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
