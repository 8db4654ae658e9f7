"""The string form ``name:value,...,key=value,...`` of graphs, losses and agents."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from fbg_gym.errors import InputError, unknown

Built = TypeVar("Built")


class Parsed(NamedTuple):
    """A name or a path, with what followed it."""

    name: str
    values: list[Any]
    options: dict[str, Any]


def parse_value(text: str) -> Any:
    """Read a boolean or a number; anything else stays text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def parse(text: str) -> Parsed:
    """Split a string form.

    >>> parse("erdos-renyi:50,p=0.1,directed=false")
    Parsed(name='erdos-renyi', values=[50], options={'p': 0.1, 'directed': False})
    """
    name, _, rest = text.partition(":")
    return _with_arguments(name.strip(), rest, text)


def parse_name_or_path(kind: str, text: str, names: Collection[str]) -> tuple[Parsed, bool]:
    """Split a string form that starts with one of ``names`` or a path, and say if it is a path."""
    head = text.partition(":")[0].strip()
    if head in names:
        return parse(text), False
    if not os.path.exists(head) and not any(mark in head for mark in "./\\") and len(head) != 1:
        raise InputError(f"{unknown(kind, head, names)} No file has that name either.")
    return parse_path(text), True


def parse_path(text: str) -> Parsed:
    """Split ``path:key=value,...``. The path may hold colons of its own."""
    text = os.path.expanduser(text)
    start = 2 if re.match(r"[A-Za-z]:[\\/]", text) else 0  # The colon of a Windows drive.
    for at, mark in enumerate(text[start:], start):
        if mark == ":" and os.path.isfile(text[:at]) and not os.path.exists(text):
            parsed = _with_arguments(text[:at], text[at + 1 :], text)
            if parsed.values:
                raise InputError(f"Write {parsed.values[0]!r} in {text!r} as key=value.")
            return parsed
    if not os.path.exists(text):  # The error that follows should name the path alone.
        text = re.sub(r":[\w-]+=.*", "", text)
    return Parsed(text, [], {})


def keywords(function: Callable[..., Any]) -> list[str]:
    """The names that ``function`` takes as keywords."""
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def call(
    function: Callable[..., Built], what: str, values: list[Any], options: Mapping[str, Any]
) -> Built:
    """Call ``function``, reporting a wrong or missing option as an option of ``what``."""
    signature = inspect.signature(function)
    if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        known = [name for name in keywords(function) if name not in _filled(signature, values)]
        for key in options:
            if key not in known:
                raise unknown(f"option of {what}:", key, known)
    try:
        signature.bind(*values, **options)
    except TypeError as error:
        raise InputError(f"Wrong options for {what}: {error}. Write them as key=value.") from None
    return function(*values, **options)


def _filled(signature: inspect.Signature, values: list[Any]) -> list[str]:
    positional = [p.name for p in signature.parameters.values() if p.kind is not p.KEYWORD_ONLY]
    return positional[: len(values)]


def _with_arguments(name: str, arguments: str, text: str) -> Parsed:
    parsed = Parsed(name, [], {})
    for token in filter(None, map(str.strip, arguments.split(","))):
        key, equals, value = (part.strip() for part in token.partition("="))
        key = key.replace("-", "_")
        if not equals and parsed.options:
            raise InputError(
                f"In {text!r}, {token!r} follows an option but is not key=value. "
                "Decimals take a point, and plain values come first."
            )
        if key in parsed.options:
            raise InputError(f"{text!r} gives the option {key!r} twice; keep one.")
        if equals:
            parsed.options[key] = parse_value(value)
        else:
            parsed.values.append(parse_value(token))
    return parsed
