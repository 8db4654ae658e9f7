"""Why a user's functions did not compile, in a few words.

Numba turns the error of a callee into pages of text inside that of its caller. So the short
messages are kept here, innermost first, for as long as the compiler's lock is held.
"""

import linecache
import re
from types import FunctionType

from numba.core.errors import TypingError

_MESSAGES: dict[object, str] = {}
_PLAINER = {
    r"Literal\[\w+\]\((.*?)\)": r"\1",
    r"has no _(\w+)\(Generator(?:, )?": r"has no rng.\1(",
    r"has no (?:array|npy)_": "has no ",
    r"Unknown attribute '(\w+)' of type Generator": r"numba has no rng.\1",
    r"Unknown attribute '(\w+)' of type Module\(<module '(.*?)'.*": r"numba has no \2.\1",
    "(Untyped global name 'super'|Use of unsupported opcode .LOAD_SUPER_ATTR).*": (
        "super() needs this method's source; reload its module"
    ),
    r"Untyped global name '(\w+)'.*": r"numba cannot use \1; write it with numbers and NumPy",
    "Unsupported context manager.*": "numba has no 'with'; set np.errstate around the whole run",
    "The use of yield in a closure.*": "put the generator expression in [ ] to make it a list",
    "Cannot capture the non-constant.*": "numba cannot pass this lambda on; write a loop",
    "format spec in f-strings.*": "numba has no format in an f-string; write print(x)",
}
"""Numba's words for common mishaps, and ours."""


def record(source: object, message: str) -> Exception:
    """Keep the reason why ``source`` failed, and return the error to raise."""
    _MESSAGES[source] = message
    error: Exception = TypingError(message)
    return error


def forget(source: object) -> None:
    """``source`` has compiled after all: numba tries again as it learns more types."""
    _MESSAGES.pop(source, None)


def clear() -> None:
    """Start on another program."""
    _MESSAGES.clear()


def innermost() -> str | None:
    """The first reason that still stands."""
    return next(iter(_MESSAGES.values()), None)


def explain(function: FunctionType, error: Exception) -> str:
    """The function's line, and the gist of what numba says about it."""
    code = function.__code__
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    own = {line for _, _, line in code.co_lines()}
    lines = [getattr(getattr(error, "loc", None), "line", None)]
    lines += map(int, re.findall(rf"{re.escape(code.co_filename)} \((\d+)\)", text))
    lines += map(int, re.findall(r", line (\d+):", text))
    line = next((line for line in lines if line and line in own), code.co_firstlineno)
    where = f"{function.__qualname__} cannot be compiled at line {line} of {code.co_filename}"
    message = f"{where}: {_gist(error, text)}."
    source = linecache.getline(code.co_filename, line).strip()
    return f"{message}\n    {source}" if source else message


def _gist(error: Exception, text: str) -> str:
    said = [each.strip() for each in text.splitlines() if each.strip()]
    gist = next((each for each in said if not each.startswith("Failed in")), type(error).__name__)
    if call := re.search(r">>> (.*)", text):
        gist = f"numba has no {call[1]}"
    elif isinstance(error, AttributeError | AssertionError):  # Numba's own slip says nothing.
        gist = "numba fails on this function. Run it without jit, where Python may say why"
    for theirs, ours in _PLAINER.items():
        gist = re.sub(theirs, ours, gist)
    return re.sub(r"_[0-9a-f]{16}\b", "", gist).rstrip(".")[:240]
