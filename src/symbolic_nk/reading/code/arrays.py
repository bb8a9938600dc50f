"""What array libraries do beside arithmetic: make, copy, cast and reshape arrays."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, is_condition, piecewise
from symbolic_nk.reading.code.values import (
    ONE_VARIABLE,
    Instance,
    Layer,
    Path,
    Tensor,
    Vector,
    entrywise,
    holds,
    listed,
    plain,
)
from symbolic_nk.reading.functions import FUNCTIONS, divide, key_of


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(key_of, names.split()))


_MIXING = _keys("""
    softmax softmin log_softmax softmax2d sparsemax entmax glu swiglu geglu reglu gated_gelu gated_silu silu_and_mul
    maxout crelu logsumexp logmeanexp standardize normalize layer_norm batch_norm group_norm rms_norm
""")
_MIXING_OF_ARRAYS = _keys("""
    sum mean std var norm prod cumsum amax amin argmax median sort topk reduce_sum reduce_mean reduce_max reduce_min
    cat concat concatenate stack chunk split unbind roll flip matmul dot einsum dense conv1d conv2d conv3d
""")
_RANDOM = _keys("rand randn rand_like randn_like randint uniform normal bernoulli dropout")
# These return the array itself, or a view that shares its entries.
_VIEWS = _keys("""
    detach contiguous cpu cuda numpy requires_grad stop_gradient asarray as_tensor convert_to_tensor from_numpy
    cast_to_floatx atleast_1d Parameter Buffer Variable Param
""")
_RESHAPINGS = _keys("""
    view view_as reshape reshape_as unsqueeze squeeze expand expand_as expand_dims broadcast_to flatten ravel
""")
_COPIES = _keys("clone copy tensor array constant scalar_tensor nan_to_num")
_REORDERINGS = _keys("transpose permute repeat tile")
_CASTS = _keys("to type astype cast type_as")
_TYPES = _keys("float double half bfloat16 float16 float32 float64 int long int32 int64 bool")
_FILLED = {"zeros": S.Zero, "ones": S.One}


def check_elementwise(name: str, of_arrays: bool) -> None:
    """Refuse a function that mixes the entries of an array, or is random."""
    key = key_of(name)
    if key in _MIXING or (of_arrays and (key in _MIXING_OF_ARRAYS or name == "Linear")):
        raise InvalidInput(f"{name} combines several inputs. {ONE_VARIABLE}")
    if of_arrays and key in _RANDOM:
        raise InvalidInput(f"{name} is random, and an activation is not. Put a number or a parameter in its place.")


def array_operation(
    name: str, arguments: Sequence[Any], settings: dict[str, Any], variable: sympy.Symbol | None
) -> Tensor | Vector | None:
    """Return the result of a function that makes, copies, casts or reshapes an array; None for any other."""
    key = key_of(name)
    first: Any = arguments[0] if arguments else next(iter(settings.values()), None)
    stem = key.removeprefix("new").removesuffix("like")
    if stem in _FILLED or stem == "full":
        fill = _FILLED.get(stem, settings.get("fill_value", arguments[-1] if len(arguments) > 1 else None))
        if stem == "full" and len(arguments) > 2 + key.startswith("new"):
            return None
        mask = first.mask if isinstance(first, Tensor) and key.endswith("like") else None
        filled = Tensor(as_number(plain(fill)), mask)
        size = first[0] if isinstance(first, tuple) and len(first) == 1 else first
        if key == stem and len(arguments) == 1 + (stem == "full") and isinstance(size, sympy.Integer):
            filled.row = (filled.value,) * int(size) if 0 < size <= limits.LIST_LENGTH else ()
        return _cast(filled, [settings.get("dtype")])
    if key == "linspace" and settings.keys() <= {"steps", "num", "dtype", "device"}:
        low, high, count = [*map(plain, arguments), *(settings[word] for word in ("steps", "num") if word in settings)]
        if isinstance(count, sympy.Integer) and 1 < count <= limits.LIST_LENGTH:
            return Vector(Tensor(low + (as_number(high) - low) * n / (count - 1)) for n in range(count))
    if key == "sum" and isinstance(first, Tensor) and first.row and len(arguments) + len(settings) == 1:
        return Tensor(sympy.Add(*first.row))
    if key == "softmax" and (isinstance(first, Vector) or (isinstance(first, Tensor) and first.row)):
        powers = [FUNCTIONS["exp"](plain(item)) for item in listed(first)]
        if not any(holds(power, variable) for power in powers):
            return Vector(Tensor(power / sympy.Add(*powers)) for power in powers)
    if stem == "empty":
        return Tensor(S.NaN, first.mask if isinstance(first, Tensor) else None)
    if key == "newtensor":
        return _array(arguments[1], is_copy=True)
    if name in ("Tensor", "FloatTensor", "DoubleTensor"):  # Given a number, these make that many entries.
        return _array(first, is_copy=True) if isinstance(first, tuple | list) else Tensor(S.NaN)
    if key in _RESHAPINGS and isinstance(first, Tensor):
        first.row = ()
    if key in _VIEWS or key in _RESHAPINGS or key in _COPIES or (key in _REORDERINGS and not holds(first, variable)):
        return _cast(_array(first, is_copy=key in _COPIES), [settings.get("dtype")])
    if key in _TYPES:
        return _cast(_array(first, is_copy=False), [key, "float"])
    if key in _CASTS:
        kinds = [*arguments[1:], settings.get("dtype"), "float" if key != "to" or is_condition(plain(first)) else None]
        return _cast(_array(first, is_copy=key == "astype"), kinds)
    return None


def _array(value: Any, is_copy: bool) -> Tensor | Vector:
    if isinstance(value, tuple | list) and len(value) == 1:
        return _array(value[0], is_copy=True)
    if isinstance(value, tuple | list):
        return Vector(Tensor(as_number(plain(item))) for item in value)
    if isinstance(value, Tensor):
        return replace(value) if is_copy else value
    return Tensor(as_number(plain(value)))


def _cast(array: Tensor | Vector, kinds: Sequence[Any]) -> Tensor | Vector:
    """Convert to the first of the `kinds` that names a type. All floating types stand for the real numbers."""
    names = [kind.words[-1] if isinstance(kind, Path) else kind for kind in kinds]
    kind = next((name.lower() for name in names if isinstance(name, str) and name not in ("cpu", "cuda")), None)
    if kind is None:
        return array
    if isinstance(array, Vector):
        return Vector(_cast(item, kinds) for item in array)
    if "complex" in kind or kind in ("cfloat", "cdouble"):
        raise InvalidInput("The code computes with complex numbers, and an activation is real.")
    if is_condition(array.value):
        return array if "bool" in kind else entrywise(as_number, None, array)
    if "bool" in kind:
        return entrywise(FUNCTIONS["Ne"], None, array, S.Zero)
    is_whole = any(word in kind for word in ("int", "long", "short", "byte", "char"))
    return entrywise(FUNCTIONS["trunc"], None, array) if is_whole else array


def _select(conditions: Sequence[Any], choices: Sequence[Any], default: Any = S.Zero) -> sympy.Expr:
    return piecewise(*zip(choices, conditions, strict=True), (default, S.true))


def _scaled(sign: int) -> Callable[..., sympy.Expr]:
    return lambda u, other, *, alpha=S.One: as_number(u) + sign * as_number(alpha) * as_number(other)


def _divided(u: Any, other: Any, *, rounding_mode: str | None = None) -> sympy.Expr:
    return divide(as_number(u), as_number(other), rounding_mode)


def _logit(u: Any, eps: Any = None) -> sympy.Expr:
    return FUNCTIONS["logit"](u if eps is None else FUNCTIONS["clip"](u, eps, 1 - as_number(eps)))


def _add_product(u: Any, tensor1: Any, tensor2: Any, *, value: Any = S.One) -> sympy.Expr:
    return as_number(u) + as_number(value) * as_number(tensor1) * as_number(tensor2)


def _normal_cdf(u: Any, loc: Any = S.Zero, scale: Any = S.One) -> sympy.Expr:
    return FUNCTIONS["Phi"](_divided(FUNCTIONS["sub"](u, loc), scale))


def normal_distribution(variable: sympy.Symbol | None, loc: Any, scale: Any) -> Instance:
    """Return PyTorch's ``Normal``, of which only the method ``cdf`` is known."""
    return Instance(attributes={"cdf": Layer(lambda u: entrywise(_normal_cdf, variable, u, loc, scale))})


# Functions whose meaning or order of arguments is that of one library, by a word of their prefix and their key.
OWN_MEANINGS: dict[tuple[str, str], Callable[..., Any]] = {
    **{(library, "sinc"): FUNCTIONS["normalized_sinc"] for library in ("np", "numpy", "jnp", "torch", "Tensor")},
    **{(library, "sinc"): FUNCTIONS["normalized_sinc"] for library in ("special", "scipy", "keras", "ops")},
    **{(library, "select"): _select for library in ("np", "numpy", "jnp")},
    **{(library, "add"): _scaled(1) for library in ("torch", "Tensor")},
    **{(library, "sub"): _scaled(-1) for library in ("torch", "Tensor")},
    **{(library, "div"): _divided for library in ("torch", "Tensor")},
    **{(library, "logit"): _logit for library in ("torch", "Tensor")},
    **{(library, "addcmul"): _add_product for library in ("torch", "Tensor")},
    ("math", "remainder"): lambda u, v: as_number(u) - as_number(v) * FUNCTIONS["round"](_divided(u, v)),
    ("lax", "clamp"): lambda min, x, max: FUNCTIONS["clip"](x, min, max),
    ("Tensor", "where"): lambda u, condition, other: FUNCTIONS["where"](condition, u, other),
    ("Tensor", "fill"): lambda u, value: as_number(value),
    ("Tensor", "zero"): lambda u: S.Zero,
    ("init", "constant"): lambda u, val: as_number(val),
    ("init", "zeros"): lambda u: S.Zero,
    ("init", "ones"): lambda u: S.One,
    ("norm", "cdf"): _normal_cdf,
    ("norm", "pdf"): lambda u: sympy.exp(-(as_number(u) ** 2) / 2) / sympy.sqrt(2 * S.Pi),
    ("K", "switch"): FUNCTIONS["where"],
    ("backend", "switch"): FUNCTIONS["where"],
}
