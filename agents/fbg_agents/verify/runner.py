"""Finds the claims, runs them, and words the outcome."""

import importlib
import math
import pkgutil
import textwrap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fbg_agents.results.tables import aligned
from fbg_agents.verify import claims
from fbg_agents.verify.claim import Claim, Finding, Trial
from fbg_gym.errors import unknown

_FIRST = ("lecture", "alpha_sample", "elimination", "hidden", "observability")
"""The modules on the founding texts come first; the rest follow by name."""


class Outcome(NamedTuple):
    """A claim that has been run."""

    claim: Claim
    findings: list[Finding]
    figure: Path | None

    @property
    def passed(self) -> bool:
        """Whether there are findings, and all of them pass."""
        return bool(self.findings) and all(finding.passed for finding in self.findings)


def select(names: Iterable[str] = ()) -> list[Claim]:
    """The claims with these names, or all of them."""
    modules = [module.name for module in pkgutil.iter_modules(claims.__path__)]
    known = {
        claim.name: claim
        for name in dict.fromkeys([*_FIRST, *modules])
        for claim in getattr(importlib.import_module(f"{claims.__name__}.{name}"), "CLAIMS", ())
    }
    wanted = list(dict.fromkeys(names)) or list(known)
    for name in wanted:
        if name not in known:
            raise unknown("claim", name, known)
    return [known[name] for name in wanted]


def run(
    claim: Claim,
    *,
    quick: bool,
    folder: Path | None = None,
    workers: int | None = None,
    stand_ins: Mapping[str, Callable[..., Any]] | None = None,
) -> Outcome:
    """Run a claim's experiment, and save its figure in ``folder``."""
    from fbg_agents.results.plot_style import new_figure, save_figure

    trial = Trial(quick, new_figure(for_file=True), workers, stand_ins or {})
    findings = claim.check(trial)
    path = None
    if folder is not None:
        save_figure(trial.figure, path := folder / f"{claim.name}.png")
    return Outcome(claim, findings, path)


def heading(claim: Claim) -> str:
    """A claim's name, statement and source."""
    text = f"{claim.name}: {claim.statement} [{claim.source}]"
    return textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False)


def as_text(outcome: Outcome) -> str:
    """A claim, and a row for each of its findings."""
    rows = [("measured", "value", "95% interval", "bound", "verdict")]
    for found in outcome.findings:
        interval = (
            f"{_number(found.low)} to {_number(found.high)}" if found.low != found.high else ""
        )
        verdict = "pass" if found.passed else "FAIL"
        rows.append((found.what, _number(found.value), interval, _allowed(found), verdict))
    return f"{heading(outcome.claim)}\n{textwrap.indent(aligned(rows, '<>>><'), '    ')}\n"


def as_json(outcome: Outcome) -> dict[str, Any]:
    """The same for programs. An open end of the allowed range is null."""
    findings = [
        {key: None if _unwritable(value) else value for key, value in found._asdict().items()}
        | {"passed": found.passed}
        for found in outcome.findings
    ]
    name, statement, source, _ = outcome.claim
    return {
        "claim": name,
        "statement": statement,
        "source": source,
        "passed": outcome.passed,
        "findings": findings,
        "figure": outcome.figure and str(outcome.figure),
    }


def _unwritable(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _allowed(found: Finding) -> str:
    if found.least == -math.inf:
        return f"<= {_number(found.most)}"
    if found.most == math.inf:
        return f">= {_number(found.least)}"
    return f"{_number(found.least)} to {_number(found.most)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
