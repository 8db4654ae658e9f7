"""The table of a paper: agents by problems, in LaTeX or CSV."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fbg_agents.results.problem import in_words
from fbg_agents.results.results import Results
from fbg_agents.results.summary import Summary, fixed
from fbg_agents.results.tables import csv_text
from fbg_agents.results.types import REGRET, PathLike
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.io.writing import atomic, check_not_input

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
    path: PathLike | None = None,
    *,
    metric: str = REGRET,
    decimals: int | None = None,
    intervals: bool = True,
) -> str:
    """One table of mean final regret, with a row per agent and a column per problem.

    In LaTeX the best mean of each column is bold, with any that round to the same. That marks the
    least mean and is no test: :meth:`Results.summary` has those.

    Args:
        results: A dict ``{heading: Results}``, a list of :class:`Results` or one, or a
            :class:`Sweep`. An agent that did not play a problem leaves a gap.
        path: Write it here too. A name that ends in .csv gives CSV, and one in .tex LaTeX.
        metric: Show this in place of regret.
        decimals: The decimals of every number. By default the least mean shows two digits or more.
        intervals: Give each mean's 95% interval too.

    Returns:
        The text: without a path, a ``tabular`` for LaTeX's ``booktabs`` package.
    """
    suffix = ".tex" if path is None else Path(path).suffix.lower()
    if suffix not in (".tex", ".csv"):
        raise InputError(f"A table is LaTeX or CSV; end {path} in .tex or .csv.")
    problems = _by_heading(results)
    check_not_input(path, [r.problem.get("options") for r in problems.values()])
    having = {name: r for name, r in problems.items() if metric in (REGRET, *r.metrics)}
    columns = {name: r._summaries(metric) for name, r in (having or problems).items()}
    digits = _decimals(columns) if decimals is None else check_int("decimals", decimals, 0, 15)
    if suffix == ".csv":
        text = _as_csv(columns, digits, check_flag("intervals", intervals))
    else:
        text = _as_latex(columns, having, metric, digits, check_flag("intervals", intervals))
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
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", line.translate(_LATEX))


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


def _by_heading(results: Any) -> dict[str, Results]:
    items: Any = [results] if isinstance(results, Results) else results
    if isinstance(items, list | tuple) and all(isinstance(item, Results) for item in items):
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
    if not found or not all(isinstance(item, Results) for item in found.values()):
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


def _as_csv(columns: Columns, digits: int, intervals: bool) -> str:
    import pandas as pd

    parts = {"mean": "", "low": " (low)", "high": " (high)"} if intervals else {"mean": ""}
    numbers = {
        heading + suffix: {label: getattr(line, part) for label, line in lines.items()}
        for heading, lines in columns.items()
        for part, suffix in parts.items()
    }
    frame = pd.DataFrame(numbers, index=_agents(columns))
    frame.insert(0, "agent " if "agent" in numbers else "agent", frame.index)
    return csv_text(frame, float_format=lambda number: f"{number:z.{digits}f}")


def _as_latex(
    columns: Columns, problems: Mapping[str, Results], metric: str, digits: int, intervals: bool
) -> str:
    kinds = [results._kind(metric) for results in problems.values()]
    head = [["Agent", *map(latex_text, columns)]]
    if len(set(kinds)) > 1:
        head.append(["", *(rf"{{\scriptsize {latex_text(kind)}}}" for kind in kinds)])
    rows = {label: [latex_text(label)] for label in _agents(columns)}
    for heading, lines in columns.items():
        trials = all(v.dtype == bool for v in problems[heading]._finals(metric).values())
        means = [line.mean for line in lines.values() if not math.isnan(line.mean)]
        best = fixed((max if trials else min)(means), digits) if means else None
        for label, row in rows.items():
            row.append(_cell(lines[label], best, digits, intervals) if label in lines else "--")
    what = latex_text(" and ".join(dict.fromkeys(kinds)))
    spread = ", with 95% intervals" * intervals
    return f"% Means of final {what}{spread}.\n" + tabular(head, rows.values())


def _cell(line: Summary, best: str | None, digits: int, intervals: bool) -> str:
    mean, low, high = (fixed(number, digits) for number in line[:3])
    text = rf"\textbf{{{mean}}}" if mean == best else mean
    if intervals and not math.isnan(line.low):
        text += rf" {{\scriptsize [{low}, {high}]}}"
    return latex_number(text)
