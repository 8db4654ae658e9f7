"""A graph's diagnosis as text and as a picture."""

import math
import os
import shlex
import textwrap
from collections.abc import Hashable, Sequence

from fbg_agents.results.summary import counted
from fbg_agents.results.tables import aligned
from fbg_agents.teaching.diagnosis import NUMBERS, Diagnosis
from fbg_gym.errors import InputError, check_choice
from fbg_gym.io.text import printable
from fbg_gym.io.writing import FilePath, check_writable
from fbg_gym.strings import parse_path

_CLASSES = {"strong": "strongly observable", "weak": "weakly observable"}
_FAULTS = {
    "weak": "with no self-loop that not all others reveal",
    "unobservable": "that nothing reveals",
}
_LOSSES = {"iid": "i.i.d.", "any": "any sequence fixed in advance"}
_SHOWN_ARMS = 5
_WIDTH = 100


def check_picture(path: FilePath | None, mark: str | None) -> None:
    """Refuse a picture that could not be drawn, before any time is spent."""
    if mark is not None:
        check_choice("invariant", mark, NUMBERS)
        if path is None:
            raise InputError("--mark chooses what a picture shows; add --plot graph.png.")
    if path is not None:
        from fbg_agents.results.plot_style import figure_format

        figure_format(path)
        check_writable(path)


def draw(found: Diagnosis, path: FilePath, mark: str | None = None) -> None:
    """Save a picture, with the witness of ``mark``; by default, of what sets the rate."""
    from fbg_agents.results.plot_style import save_figure
    from fbg_gym.graphs.drawing import draw_graph

    mark = mark or ("delta" if found.observability == "weak" else "alpha")
    number = found.numbers[check_choice("invariant", mark, NUMBERS)]
    label = f"{NUMBERS[mark][1]}: {len(number.witness):,}"
    label += "" if number.exact else f" ({mark} is {number})"
    figure = draw_graph(found.graph, number.witness, label=label)
    title = f"{printable(os.path.basename(found.source))}: {_size(found)}"
    # matplotlib's own wrapping takes $ signs for mathematics, whatever parse_math says.
    characters = int(14 * figure.get_figwidth())
    figure.suptitle(textwrap.fill(title, characters), fontsize=9, parse_math=False)
    save_figure(figure, path)


def as_text(found: Diagnosis) -> str:
    """The size of the graph, its invariants, its minimax rate and a recommendation."""
    loops = int(found.graph.has_self_loop.sum())
    share = "all" if loops == found.graph.n_arms else f"{loops:,} of the"
    heading = [f"{printable(found.source)}: {_size(found)}, {share} self-loops"]
    heading += [_wrapped(f"Note: {printable(note)}") for note in found.graph.notes]
    return "\n\n".join(["\n".join(heading), _table(found), _verdict(found), _advice(found)])


def _size(found: Diagnosis) -> str:
    kind = "directed" if found.graph.directed else "undirected"
    return f"{counted(found.graph.n_arms, 'arm')}, {counted(found.graph.n_edges, kind + ' edge')}"


def _table(found: Diagnosis) -> str:
    labels = found.graph.labels
    rows = [("invariant", "value", "witness")]
    for name, number in found.numbers.items():
        if name == "clique-cover":
            title = NUMBERS[name][0]
            sizes = sorted(map(len, number.witness), reverse=True)
            witness = f"cliques of size {_some(range(len(sizes)), sizes)}"
        else:
            title = f"{NUMBERS[name][0]}, {name}"
            witness = _some(number.witness, labels)
        rows.append((title, str(number), witness))
    low, high = found.fractional.lower, found.fractional.value
    span = f"{math.floor(100 * low) / 100:.2f} to {math.ceil(100 * high) / 100:.2f}"
    rows.append(("fractional domination", f"{high:.2f}" if found.fractional.exact else span, ""))
    rows.append(("greedy dominating set", str(len(found.greedy)), _some(found.greedy, labels)))
    table = aligned(rows, "<><")
    if not (found.fractional.exact and all(number.exact for number in found.numbers.values())):
        table += "\nBoth ends of a range are proved. A longer --time-limit may narrow it."
    return table


def _verdict(found: Diagnosis) -> str:
    kind = found.observability
    rate = found.rate()
    n = found.graph.n_arms
    first = f"The graph is {_CLASSES.get(kind, kind)}"
    if kind != "strong":
        arms = found.arms[kind]
        first += f", because of {counted(len(arms), 'arm')} {_FAULTS[kind]}: "
        first += _some(arms, found.graph.labels)
        if os.path.isfile(parse_path(found.source).name):
            first += ". If every arm does reveal itself, give --self-loops add"
    if n == 1:
        second = "With one arm there is no regret."
    elif kind == "unobservable":
        second = "Minimax regret is linear in T: no agent can learn in the worst case."
    else:
        growth = "sqrt(T)" if kind == "strong" else "T^(2/3)"
        second = (
            f"Minimax regret, up to constants and logarithms, for T >= K^3: {rate['formula']} "
            f"{'=' if rate['exact'] else '<='} {_rounded_up(rate['coefficient'])} {growth}.\n"
            f"A plain bandit on {n:,} arms has sqrt(K T) = {_rounded_up(n**0.5)} sqrt(T)."
        )
    return f"{_wrapped(first + '.')}\n{second}"


def _advice(found: Diagnosis) -> str:
    recommended = found.recommended()
    if not recommended:
        return "No built-in agent has a guarantee on this graph."
    rows = [
        (_LOSSES[kind], agent["name"], agent["guarantee"]) for kind, agent in recommended.items()
    ]
    table = aligned([("if the losses are", "start with", "its regret"), *rows], "<<<")
    names = ",".join(agent["name"] for agent in recommended.values())
    command = ["fbg", "compare", "--graph", printable(found.source), "--agents", names]
    if found.graph.loops_completed:
        command += ["--self-loops", "add"]
    elif not found.graph.has_self_loop.all():
        command += ["--self-loops", "as-given"]
    return f"{table}\n\nTry them (--json lists every agent that suits):\n  {shlex.join(command)}"


def _some(arms: Sequence[int], labels: Sequence[Hashable]) -> str:
    names = [printable(labels[arm]) for arm in arms[:_SHOWN_ARMS]]
    while len(names) > 1 and len(", ".join(names)) > 36:
        names.pop()
    more = len(arms) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _rounded_up(value: float) -> str:
    return f"{math.ceil(100 * value - 1e-9) / 100:g}"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
