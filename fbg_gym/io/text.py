"""Users' text, made safe to show."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(name: object) -> str:
    r"""A name as one line of text, with its control characters spelled out.

    Use it wherever a name is shown. A terminal obeys escape codes, a line break splits a table's
    row, and a mark of writing direction reorders what follows. All other characters stay.

    Example:
        >>> print(printable("\x1b[32mZoë\n"))
        \x1b[32mZoë\n
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(name))
