"""``fbg verify``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fbg_agents.cli import options
from fbg_agents.verify import runner
from fbg_gym.io.writing import check_writable, claimed_stem


def command(
    claims: Annotated[list[str] | None, typer.Argument(help="Names; all by default.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer seeds and rounds.")] = False,
    out: Annotated[Path | None, typer.Option(help="The folder for the figures.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the claims.")] = False,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Check the papers' claims by running them. The exit status is 1 if one fails.

    A finding passes if its whole 95% interval lies within the bound.
    """
    chosen = runner.select(claims or ())
    if listing:
        print("\n".join(map(runner.heading, chosen)))
        return
    if (folder := out) is None:
        with claimed_stem("verify", ("",)) as name:
            (folder := Path(name)).mkdir()
    check_writable(folder / f"{chosen[0].name}.png")
    outcomes = []
    for number, claim in enumerate(chosen, 1):
        if json or sys.stderr.isatty():
            print(f"[{number}/{len(chosen)}] {claim.name}", file=sys.stderr)
        outcomes.append(runner.run(claim, quick=quick, folder=folder, workers=workers))
        if not json:
            print(runner.as_text(outcomes[-1]), flush=True)
    failed = [outcome.claim.name for outcome in outcomes if not outcome.passed]
    if json:
        options.print_json({"version": 1, "claims": list(map(runner.as_json, outcomes))})
    else:
        print(f"{len(chosen) - len(failed)} of {len(chosen)} claims hold. Figures are in {folder}.")
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
        raise typer.Exit(1)
