"""Named problems. Each class's docstring is the page of its id."""

from typing import Any

from fbg_gym.errors import InputError


def refuse_fixed(name: str, options: dict[str, Any], *fixed: str) -> None:
    """Refuse the ``fixed`` options, which define the problem ``name``, and remove them."""
    for key in fixed:
        if options.pop(key, None) is not None:
            raise InputError(
                f"The {name} problem sets {key}= itself. Leave it out, or give your own to "
                "FeedbackGraph-Informed-v0, -Uninformed-v0 or -Hidden-v0."
            )
