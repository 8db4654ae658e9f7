"""The players of an experiment, each with a digest of all that decides how it plays."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import resolve
from fbg_agents.sweeps.folder import log
from fbg_agents.sweeps.inputs import Inputs
from fbg_gym.errors import InputError
from fbg_gym.io.files_read import files_read


class Series(NamedTuple):
    """One agent on one problem. ``key`` changes with anything known to change its runs."""

    key: str
    title: str
    player: Player
    task: Task


class Contender:
    """An agent with its options, built once for all the problems that it plays."""

    def __init__(self, inputs: Inputs, agent: Any, options: Mapping[str, Any]) -> None:
        self._inputs = inputs
        spec = resolve(agent, inputs.base, inputs.load).with_options(options)
        source, code = spec.source, [inputs.hash(path) for path in spec.code]
        what: Any = None  # A ready object counts by its state alone.
        if isinstance(source, Path):
            what = inputs.hash(source)
        elif isinstance(source, str | type):
            what = source
        self._identity = inputs.digest([what, code, inputs.hashed(spec.options)])
        located = spec._replace(options=inputs.located(spec.options))
        try:
            with files_read() as read:
                self.player = located.player()
        except InputError:
            raise
        except (ValueError, TypeError) as error:  # A user's constructor refuses its options.
            raise InputError(f"{type(error).__name__}: {error}") from error
        self._read = read
        state = inputs.digest(self.player)
        if isinstance(source, type) and state != inputs.digest(located.player()):
            log.warning(
                "%s differs each time that it is built, so its runs may not be repeatable. Draw "
                "random numbers in reset, from the generator that it is given.",
                spec.name,
            )
        elif not isinstance(source, str | Path):
            self._identity += state

    def identity_on(self, task: Task) -> str:
        """Start it on ``task``, where it may refuse its options, and give its digest.

        The files that it has read count too, whether or not an option names them.
        """
        with files_read() as read:
            try:
                self.player.in_threads(task)
            except InputError:
                raise
            except (Exception, SystemExit):
                pass  # Its runs will fail, and say why.
        self._read |= read  # Kept, since the agent may not open a file that it remembers.
        return " ".join([self._identity, *self._inputs.hashes_of_data(self._read)])
