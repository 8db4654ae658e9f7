"""Recognises the objects of other libraries, without importing one that the user has not."""

import sys
from typing import Any


def is_a(value: Any, module: str, name: str) -> bool:
    """Whether ``value`` is an instance of the class ``name`` of ``module``."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
