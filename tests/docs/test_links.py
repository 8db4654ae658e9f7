"""The relative links of the README and the docs resolve in a clone, without a build."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    if "_build" not in page.parts
]
BUILT = ["docs/_build/*", "docs/generated/*", "docs/course/*.ipynb", "docs/course/solutions/*"]
FENCE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`]*`")
LINK = re.compile(r'(?:\]\(|src=")([^)"\s]+)')
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = HEADING.findall(prose(page))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = (page.parent / path).resolve() if path else page
    if not target.exists() or any(target.match(pattern) for pattern in BUILT):
        return False
    return not anchor or anchor in anchors(target)


def broken_links(page):
    links = LINK.findall(CODE.sub("", prose(page)))
    return [link for link in links if "://" not in link and not resolves(page, link)]


def test_links_resolve():
    broken = [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)]
    assert PAGES
    assert not broken


def test_missing_files_and_anchors_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `@jit` way\n"
        "[a](#the-jit-way) [`b`](page.md#the-jit-way) `f[0](x)`\n"
        '[c](gone.md) [d](#comment) <img src="gone.png">\n'
        "```python\n# comment\n```\n"
    )
    assert broken_links(page) == ["gone.md", "#comment", "gone.png"]
