"""Everyday NumPy that numba lacks. Each draw takes the same numbers from a generator as NumPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core.datamodel import default_manager
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload, overload_method, register_jitable, register_model

from fbg_gym.kernels._numba.object_types import is_array

_NUMBAS = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")


class _Generator(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    """The type of ``self.rng``. What is added to it does not reach numba's own type."""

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


@register_jitable  # type: ignore[untyped-decorator]
def _between(rng: Any, low: int, high: int, size: Any) -> Any:
    if low >= high:  # Numba lets integers(0, 0) pass, and gives any number at all.
        raise ValueError("rng.integers and rng.choice need at least one item to draw from.")
    return _plain(rng).integers(low, high, size)


@_draw("integers")
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
    if _absent(high):
        return lambda rng, low, high=None, size=None: _between(rng, 0, low, size)
    return lambda rng, low, high=None, size=None: _between(rng, low, high, size)


@_draw("choice")
def _choice(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
    if not _absent(size):
        return None
    if isinstance(p, types.Optional):
        return None  # TypingRules then asks again, for the array inside.
    if not isinstance(a, types.Integer):
        return lambda rng, a, size=None, p=None: a[rng.choice(len(a), None, p)]
    if _absent(p):
        return lambda rng, a, size=None, p=None: _between(rng, 0, a, None)

    def weighted(rng: Any, a: int, size: Any = None, p: Any = None) -> int:
        total, least = 0.0, 0.0
        for chance in p:
            total += chance
            least = min(least, chance)
        if len(p) != a or least < 0 or not abs(total - 1) < 3.5e-4:
            raise ValueError("rng.choice needs one probability for each item, summing to 1.")
        u = _plain(rng).random()
        partial = 0.0
        for i in range(a):
            partial += p[i]
            if u < partial / total:
                return i
        return a - 1

    return weighted


@_draw("gumbel")
def _gumbel(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    if is_array(loc) or is_array(scale):
        return None
    return lambda rng, loc=0.0, scale=1.0, size=None: (
        loc - scale * np.log(-np.log(1.0 - _plain(rng).random(size)))
    )


def _sampler(draw: Any, allowed: Any, rule: str, kind: type = np.float64) -> Any:
    """``draw(rng, x, y, size)``, for arrays of parameters too, and with NumPy's checks of them.

    Numba has none, and never returns from ``beta(0, 0)``.
    """
    draw = register_jitable(draw)
    allowed = register_jitable(allowed)

    @register_jitable  # type: ignore[untyped-decorator]
    def checked(rng: Any, x: Any, y: Any, size: Any) -> Any:
        if not allowed(x, y):
            raise ValueError(rule)
        return draw(_plain(rng), x, y, size)

    def each(rng: Any, x: Any, y: Any, size: Any) -> Any:
        xs = x + 0 * np.isnan(y)  # Broadcasts x to the shape of both.
        ys = y + 0 * np.isnan(x)
        out: Any = np.empty(xs.shape, kind)
        for i in np.ndindex(xs.shape):
            out[i] = checked(rng, xs[i], ys[i], None)
        return out

    def sized(rng: Any, x: Any, y: Any, size: Any) -> Any:
        return sample(rng, np.broadcast_to(x, size), np.broadcast_to(y, size), None)

    def sample(rng: Any, x: Any, y: Any, size: Any) -> Any:
        raise NotImplementedError

    @overload(sample, strict=False)  # type: ignore[untyped-decorator]
    def by_types(rng: Any, x: Any, y: Any, size: Any) -> Any:
        if is_array(x) or is_array(y):
            return each if _absent(size) else sized
        return checked

    return sample


_betas = _sampler(
    lambda rng, a, b, size: rng.beta(a, b, size),
    lambda a, b: a > 0 and b > 0,
    "rng.beta needs a > 0 and b > 0.",
)
_normals = _sampler(
    lambda rng, loc, scale, size: rng.normal(loc, scale, size),
    lambda loc, scale: not scale < 0,
    "rng.normal needs scale >= 0.",
)
_gammas = _sampler(
    lambda rng, shape, scale, size: rng.gamma(shape, scale, size),
    lambda shape, scale: shape >= 0 and not scale < 0,
    "rng.gamma needs shape >= 0 and scale >= 0.",
)
_uniforms = _sampler(
    lambda rng, low, high, size: rng.uniform(low, high, size),
    lambda low, high: 0 <= high - low < np.inf,
    "rng.uniform needs a finite range with low <= high.",
)
_binomials = _sampler(
    lambda rng, n, p, size: rng.binomial(n, p, size),
    lambda n, p: n >= 0 and 0 <= p <= 1,
    "rng.binomial needs n >= 0 and p from 0 to 1.",
    np.int64,
)


@_draw("beta")
def _beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
    return lambda rng, a, b, size=None: _betas(rng, a, b, size)


@_draw("normal")
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return lambda rng, loc=0.0, scale=1.0, size=None: _normals(rng, loc, scale, size)


@_draw("gamma")
def _gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return lambda rng, shape, scale=1.0, size=None: _gammas(rng, shape, scale, size)


@_draw("uniform")
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return lambda rng, low=0.0, high=1.0, size=None: _uniforms(rng, low, high, size)


@_draw("binomial")
def _binomial(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
    return lambda rng, n, p, size=None: _binomials(rng, n, p, size)


def product(a: Any, b: Any) -> Any:
    """``a @ b``. Checked code calls this in its place, so that other numba code stays as it is."""
    return a @ b


def dot_method(a: Any, b: Any) -> Any:
    """``a.dot(b)``, likewise. ``a`` may also be an object of the user's with such a method."""
    return a.dot(b)


@overload(dot_method, strict=False)  # type: ignore[untyped-decorator]
def _dot_method(a: Any, b: Any) -> Any:
    if is_array(a):
        return lambda a, b: product(a, b)
    return lambda a, b: a.dot(b)


@overload(product, strict=False)  # type: ignore[untyped-decorator]
def _product(a: Any, b: Any) -> Any:
    """Numba multiplies only floats of one width, and not probabilities by a graph's 0s and 1s."""
    if not (isinstance(a, types.Array) and isinstance(b, types.Array)):
        return None
    if a.dtype == b.dtype and isinstance(a.dtype, types.Float):
        return lambda a, b: a @ b
    kind = np.result_type(str(a.dtype), str(b.dtype)).type

    def vector_matrix(a: Any, b: Any) -> Any:
        if len(a) != len(b):
            raise ValueError("The shapes of a product do not agree.")
        out = np.zeros(b.shape[1], kind)
        for i in range(len(a)):
            for j in range(b.shape[1]):
                out[j] += a[i] * b[i, j]
        return out

    def matrix_matrix(a: Any, b: Any) -> Any:
        if a.shape[1] != len(b):
            raise ValueError("The shapes of a product do not agree.")
        out = np.zeros((len(a), b.shape[1]), kind)
        for i in range(len(a)):
            out[i] = product(a[i], b)
        return out

    return {
        (1, 2): vector_matrix,
        (2, 1): lambda a, b: product(b, a.T),
        (1, 1): lambda a, b: product(a, b.copy().reshape(-1, 1))[0],
        (2, 2): matrix_matrix,
    }.get((a.ndim, b.ndim))
