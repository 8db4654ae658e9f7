"""An experiment file of version 1 keeps its meaning where the graph reader now asks."""

import os
from typing import Any

from fbg_gym.errors import AmbiguousInput
from fbg_gym.io.named_files import leading_files

_GUESSES = {"directed": "directed=false", "self_loops": "self_loops=add"}
"""What version 1 means where a graph file leaves it open."""


class OldGuesses:
    """The options that were added to each graph file of an experiment."""

    def __init__(self) -> None:
        self._added: dict[str, list[str]] = {}

    def answer(self, question: AmbiguousInput, graph: Any) -> bool:
        """Answer what the reader asks about a file in ``graph``. False if that adds nothing."""
        answers = [guess for option, guess in _GUESSES.items() if option in question.options]
        for text in _texts(graph):
            paths = [os.path.abspath(path) for path, _ in leading_files(text)]
            if answers and question.path in paths and text not in self._added:
                self._added[text] = answers
                return True
        return False

    def added_to(self, graph: Any) -> Any:
        """A value of ``graph=`` with the answers so far."""
        if isinstance(graph, list):
            return list(map(self.added_to, graph))
        if not isinstance(graph, str) or graph not in self._added:
            return graph
        return graph + (":" if os.path.isfile(graph) else ",") + ",".join(self._added[graph])

    def notes(self, graph: Any) -> list[str]:
        """What was assumed about the files in a value of ``graph=``."""
        return [
            f"{os.path.basename(text)} was read with {' and '.join(self._added[text])}, which "
            "version 1 of the experiment format assumes where a file does not say."
            for text in dict.fromkeys(_texts(graph))
            if text in self._added
        ]


def _texts(graph: Any) -> list[str]:
    return [text for text in (graph if isinstance(graph, list) else [graph]) if type(text) is str]
