"""The error for code that cannot be compiled."""

from fbg_gym.errors import InputError


class CompileError(InputError):
    """A class cannot be compiled. The message shows the line that is in the way."""
