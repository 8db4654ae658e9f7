"""The table of a paper: agents by problems, in LaTeX or CSV."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fbg_agents.results.problem import in_words, more_is_better
from fbg_agents.results.run_data import REGRET, RunData
from fbg_agents.results.summary import Summary, fixed
from fbg_agents.results.tables import csv_text
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.io.text import printable
from fbg_gym.io.writing import FilePath, atomic, check_not_input

Columns = Mapping[str, Mapping[str, Summary]]
"""Each problem's lines, by agent."""

_MATHS = dict(
    re.findall(
        r"(\S)(\S+)",
        r"""α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ι\iota
        κ\kappa λ\lambda μ\mu ν\nu ξ\xi π\pi ρ\rho σ\sigma τ\tau υ\upsilon φ\varphi ϕ\phi χ\chi
        ψ\psi ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Φ\Phi Ψ\Psi Ω\Omega ℓ\ell
        ≤\leq ≥\geq ≠\neq ≈\approx ∼\sim ∝\propto ∈\in ∞\infty √\surd ⋅\cdot ↔\leftrightarrow −-
        ′' ⁺^+ ⁻^-""",
    )
)
_MATHS |= {mark: f"^{digit}" for digit, mark in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
_MATHS |= {mark: f"_{digit}" for digit, mark in enumerate("₀₁₂₃₄₅₆₇₈₉")}
"""The symbols of a label that pdfLaTeX knows only as mathematics."""
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"${command}$" for mark, command in _MATHS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # At the start of a row, these two would be read as options of \\.
        "*": "{*}",
    }
)


def paper_table(
    results: Any,
    path: FilePath | None = None,
    *,
    metric: str = REGRET,
    decimals: int | None = None,
    intervals: bool = True,
    transpose: bool = False,
    escape: bool = True,
) -> str:
    """One table of mean final regret, with a row per agent and a column per problem.

    In LaTeX the best mean on each problem is bold, with any that round to the same. That is no
    test: :meth:`Results.summary` has those.

    Args:
        results: A dict ``{heading: Results}``, a list of :class:`Results` or one, or a
            :class:`Sweep`. An agent that did not play a problem leaves a gap.
        path: Write it here too. A name that ends in .csv gives CSV, and one in .tex LaTeX.
        metric: Show this in place of regret.
        decimals: The decimals of every number. By default the least mean shows two digits or more.
        intervals: Give each mean's 95% interval too.
        transpose: Give a row to each problem and a column to each agent.
        escape: Make LaTeX print labels and headings as they are. With False they may hold TeX,
            such as ``r"$\\alpha = 2$"``.

    Returns:
        The text: without a path, a ``tabular`` for LaTeX's ``booktabs`` package.
    """
    suffix = ".tex" if path is None else Path(path).suffix.lower()
    if suffix not in (".tex", ".csv"):
        raise InputError(f"A table is LaTeX or CSV; end {path} in .tex or .csv.")
    problems = _by_heading(results)
    check_not_input(path, [r.problem.get("options") for r in problems.values()])
    having = {name: r for name, r in problems.items() if metric in (REGRET, *r.measured)}
    columns = {name: r.summaries(metric) for name, r in (having or problems).items()}
    digits = _decimals(columns) if decimals is None else check_int("decimals", decimals, 0, 15)
    for name, flag in ("intervals", intervals), ("transpose", transpose), ("escape", escape):
        check_flag(name, flag)
    if suffix == ".csv":
        text = _as_csv(columns, digits, intervals, transpose)
    else:
        grid = _latex_cells(columns, having, metric, digits, intervals)
        kinds = [each.kind(metric) for each in having.values()]
        text = _as_latex(columns, grid, kinds, transpose, latex_text if escape else _one_line)
        what = latex_text(" and ".join(dict.fromkeys(kinds)))
        spread = ", with 95% intervals" if intervals else ""
        text = f"% Means of final {what}{spread}.\n{text}"
    if path is not None:
        with atomic(path) as file:
            file.write(text.encode(errors="backslashreplace"))
    return text


def latex_text(text: str) -> str:
    r"""Text that LaTeX prints as it is, on one line.

    >>> print(latex_text("50% of a_b--c"))
    50\% of a\_b-{}-c
    >>> print(latex_text("ε-greedy, c≤2"))
    $\varepsilon$-greedy, c$\leq$2
    """
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _one_line(text: str) -> str:
    return printable(unicodedata.normalize("NFC", " ".join(text.split())))


def latex_number(text: str) -> str:
    """Numbers as text, with proper minus signs."""
    return re.sub(r"(?<!e)-", "$-$", text)


def tabular(head: Sequence[Sequence[str]], body: Iterable[Sequence[str] | str]) -> str:
    """A ``tabular`` of cells that are LaTeX already. A row that is a string stands as it is."""
    rows = [*head, r"\midrule", *body]
    lines = [row if isinstance(row, str) else " & ".join(row) + r" \\" for row in rows]
    begin = rf"\begin{{tabular}}{{l{'r' * (len(head[0]) - 1)}}}"
    needs = r"% Needs \usepackage{booktabs}."
    return "\n".join([needs, begin, r"\toprule", *lines, r"\bottomrule", r"\end{tabular}", ""])


def _by_heading(results: Any) -> dict[str, RunData]:
    items: Any = [results] if isinstance(results, RunData) else results
    if isinstance(items, list | tuple) and all(isinstance(item, RunData) for item in items):
        names = [re.sub(r"^FeedbackGraph-|-v\d+$", "", item.problem["env"]) for item in items]
        if len(set(names)) < len(names):
            names = [in_words(item.problem).removeprefix("FeedbackGraph-") for item in items]
        if len(set(names)) < len(names):
            raise InputError("Two of these problems look alike. Name them: {heading: results}.")
        items = dict(zip(names, items, strict=True))
    try:
        found = {str(heading): items[heading] for heading in items}
    except (TypeError, LookupError):
        found = {}
    if not found or not all(isinstance(item, RunData) for item in found.values()):
        raise InputError(
            "A table needs the Results of compare, in a list or a dict {heading: results}, or a "
            f"Sweep; got {type(results).__name__} {str(results)[:60]!r}."
        )
    return found


def _decimals(columns: Columns) -> int:
    means = [abs(line.mean) for lines in columns.values() for line in lines.values()]
    least = min((mean for mean in means if 1e-9 < mean < math.inf), default=100)
    return 0 if least >= 100 else min(6, max(1, 1 - math.floor(math.log10(least))))


def _agents(columns: Columns) -> list[str]:
    return list(dict.fromkeys(label for lines in columns.values() for label in lines))


def _as_csv(columns: Columns, digits: int, intervals: bool, transpose: bool) -> str:
    import pandas as pd

    agents = _agents(columns)
    first, rows = "agent", agents
    if transpose:
        first, rows = "problem", list(columns)
        columns = {a: {h: of[a] for h, of in columns.items() if a in of} for a in agents}
    parts = {"mean": "", "low": " (low)", "high": " (high)"} if intervals else {"mean": ""}
    numbers = {
        heading + suffix: {row: getattr(line, part) for row, line in lines.items()}
        for heading, lines in columns.items()
        for part, suffix in parts.items()
    }
    frame = pd.DataFrame(numbers, index=rows)
    frame.insert(0, f"{first} " if first in numbers else first, frame.index)
    return csv_text(frame, float_format=lambda number: f"{number:z.{digits}f}")


def _latex_cells(
    columns: Columns, problems: Mapping[str, RunData], metric: str, digits: int, intervals: bool
) -> list[list[str]]:
    """For each problem, the number of each agent."""
    agents = _agents(columns)
    grid = []
    for heading, lines in columns.items():
        pick = max if more_is_better(problems[heading].problem, metric) else min
        means = [line.mean for line in lines.values() if not math.isnan(line.mean)]
        best = fixed(pick(means), digits) if means else None
        found = {label: _cell(line, best, digits, intervals) for label, line in lines.items()}
        grid.append([found.get(label, "--") for label in agents])
    return grid


def _as_latex(
    columns: Columns,
    grid: Sequence[Sequence[str]],
    kinds: Sequence[str],
    transpose: bool,
    as_tex: Callable[[str], str],
) -> str:
    """The names around the numbers. Problems whose kinds of regret differ each say their own."""
    names = [["Problem" if transpose else "Agent", *map(as_tex, columns)]]
    if len(set(kinds)) > 1:
        names.append(["", *(rf"{{\scriptsize {latex_text(kind)}}}" for kind in kinds)])
    rows = list(zip(map(as_tex, _agents(columns)), *grid, strict=True))
    if not transpose:
        return tabular(names, rows)
    head, *body = zip(*names, *rows, strict=True)
    return tabular([head], body)


def _cell(line: Summary, best: str | None, digits: int, intervals: bool) -> str:
    mean, low, high = (fixed(number, digits) for number in line[:3])
    text = rf"\textbf{{{mean}}}" if mean == best else mean
    if intervals and not math.isnan(line.low):
        text += rf" {{\scriptsize [{low}, {high}]}}"
    return latex_number(text)
