"""Everyday NumPy that numba lacks. Each draw takes the same numbers from a generator as NumPy's."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core.datamodel import default_manager
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload, overload_method, register_jitable, register_model

_NUMBAS = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


class _Generator(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Generator")
        self.name = "Generator"


GENERATOR = _Generator()
register_model(_Generator)(lambda manager, kind: type(default_manager[_NUMBAS])(manager, kind))


def _as_numbas(typing: Any, rng: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return impl_ret_borrowed(context, builder, _NUMBAS, args[0])

    return _NUMBAS(rng), build


_plain = intrinsic(_as_numbas)


def _draw(name: str) -> Callable[[Callable[..., Any]], Any]:
    """Let the decorated function choose, by the arguments' types, the code of ``rng.name``."""
    decorator: Callable[[Callable[..., Any]], Any] = overload_method(_Generator, name, strict=False)
    return decorator


def _absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def _is_array(kind: Any) -> bool:
    return isinstance(getattr(kind, "type", kind), types.Array)


@_draw("integers")
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
    if _absent(high):
        return lambda rng, low, high=None, size=None: _plain(rng).integers(0, low, size)
    return lambda rng, low, high=None, size=None: _plain(rng).integers(low, high, size)


@_draw("choice")
def _choice(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
    if not _absent(size):
        return None
    if isinstance(p, types.Optional):
        return None  # Numba then asks again, for the array inside.
    if not isinstance(a, types.Integer):
        return lambda rng, a, size=None, p=None: a[rng.choice(len(a), None, p)]
    if _absent(p):
        return lambda rng, a, size=None, p=None: _plain(rng).integers(0, a)

    def weighted(rng: Any, a: int, size: Any = None, p: Any = None) -> int:
        total, least = 0.0, 0.0
        for chance in p:
            total, least = total + chance, min(least, chance)
        if len(p) != a or least < 0 or not abs(total - 1) < 3.5e-4:
            raise ValueError("rng.choice needs one probability for each item, summing to 1.")
        u, partial = _plain(rng).random(), 0.0
        for i in range(a):
            partial += p[i]
            if u < partial / total:
                return i
        return a - 1

    return weighted


@_draw("gumbel")
def _gumbel(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    if _is_array(loc) or _is_array(scale):
        return None
    return lambda rng, loc=0.0, scale=1.0, size=None: (
        loc - scale * np.log(-np.log(1.0 - _plain(rng).random(size)))
    )


def _elementwise(draw: Any, kind: type = np.float64) -> Any:
    """``draw(rng, x, y)`` for each pair of two parameters, of which one at least is an array."""
    one = register_jitable(draw)

    def each(rng: Any, x: Any, y: Any) -> Any:
        xs, ys = x + 0 * np.isnan(y), y + 0 * np.isnan(x)
        out: Any = np.empty(xs.shape, kind)
        for i in np.ndindex(xs.shape):
            out[i] = one(_plain(rng), xs[i], ys[i])
        return out

    return register_jitable(each)


_betas = _elementwise(lambda rng, a, b: rng.beta(a, b))
_normals = _elementwise(lambda rng, loc, scale: rng.normal(loc, scale))
_gammas = _elementwise(lambda rng, shape, scale: rng.gamma(shape, scale))
_uniforms = _elementwise(lambda rng, low, high: rng.uniform(low, high))
_binomials = _elementwise(lambda rng, n, p: rng.binomial(n, p), np.int64)


@_draw("beta")
def _beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
    if _is_array(a) or _is_array(b):
        return (lambda rng, a, b, size=None: _betas(rng, a, b)) if _absent(size) else None
    return lambda rng, a, b, size=None: _plain(rng).beta(a, b, size)


@_draw("normal")
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    if (_is_array(loc) or _is_array(scale)) and _absent(size):
        return lambda rng, loc=0.0, scale=1.0, size=None: _normals(rng, loc, scale)
    return lambda rng, loc=0.0, scale=1.0, size=None: _plain(rng).normal(loc, scale, size)


@_draw("gamma")
def _gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    if (_is_array(shape) or _is_array(scale)) and _absent(size):
        return lambda rng, shape, scale=1.0, size=None: _gammas(rng, shape, scale)
    return lambda rng, shape, scale=1.0, size=None: _plain(rng).gamma(shape, scale, size)


@_draw("uniform")
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    if (_is_array(low) or _is_array(high)) and _absent(size):
        return lambda rng, low=0.0, high=1.0, size=None: _uniforms(rng, low, high)
    return lambda rng, low=0.0, high=1.0, size=None: _plain(rng).uniform(low, high, size)


@_draw("binomial")
def _binomial(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
    if (_is_array(n) or _is_array(p)) and _absent(size):
        return lambda rng, n, p, size=None: _binomials(rng, n, p)
    return lambda rng, n, p, size=None: _plain(rng).binomial(n, p, size)


def _mixed_product(a: Any, b: Any) -> Any:
    """``a @ b`` for what numba refuses, such as probabilities times a graph's 0s and 1s."""
    if not (isinstance(a, types.Array) and isinstance(b, types.Array)):
        return None
    if a.dtype == b.dtype and isinstance(a.dtype, types.Float):
        return None
    kind = np.result_type(str(a.dtype), str(b.dtype)).type

    def vector_matrix(a: Any, b: Any) -> Any:
        if len(a) != len(b):
            raise ValueError("The shapes of a product do not agree.")
        out = np.zeros(b.shape[1], kind)
        for i in range(len(a)):
            for j in range(b.shape[1]):
                out[j] += a[i] * b[i, j]
        return out

    return {
        (1, 2): vector_matrix,
        (2, 1): lambda a, b: b @ a.T,
        (1, 1): lambda a, b: (a @ b.copy().reshape(-1, 1))[0],
        (2, 2): lambda a, b: (a.astype(np.float64) @ b.astype(np.float64)).astype(kind),
    }.get((a.ndim, b.ndim))


overload(operator.matmul, strict=False)(_mixed_product)
overload(np.dot, strict=False)(_mixed_product)
