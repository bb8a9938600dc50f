"""What array libraries do beside arithmetic: make, copy, cast and reshape arrays."""

import re
from collections.abc import Callable, Sequence
from itertools import dropwhile
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, checked, is_condition, piecewise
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
_RESHAPINGS = _keys("view view_as reshape reshape_as squeeze flatten ravel")
_NEW_AXIS = _keys("unsqueeze expand_dims")
_BROADCASTS = _keys("expand expand_as broadcast_to")
_COPIES = _keys("clone copy tensor array constant scalar_tensor nan_to_num")
_REORDERINGS = _keys("transpose permute repeat tile")
_CASTS = _keys("to type astype cast type_as")
_TYPES = _keys("float double half bfloat16 float16 float32 float64 int long int32 int64 bool")
_TYPE_COMES_SECOND = _keys("array asarray as_tensor convert_to_tensor constant zeros zeros_like ones ones_like")
_INTEGER_TYPE = re.compile("int|long|short|byte|char|^[iu][1248]?$")
_FILLED = {"zeros": S.Zero, "ones": S.One}


def check_elementwise(name: str, of_arrays: bool) -> None:
    """Refuse a function that mixes the entries of an array, or is random."""
    key = key_of(name)
    if key in _MIXING or (of_arrays and (key in _MIXING_OF_ARRAYS or name == "Linear")):
        raise InvalidInput(f"{name} combines several inputs. {ONE_VARIABLE}")
    if of_arrays and key in _RANDOM:
        raise random_call(name)


def random_call(name: str) -> InvalidInput:
    """Return the error for a function that draws random numbers."""
    return InvalidInput(f"{name} is random, and an activation is not. Put a number or a parameter in its place.")


def array_operation(
    name: str, arguments: Sequence[Any], settings: dict[str, Any], variable: sympy.Symbol | None
) -> Tensor | Vector | None:
    """Return the result of a function that makes, copies, casts or reshapes an array; None for any other."""
    key = key_of(name)
    first: Any = arguments[0] if arguments else next(iter(settings.values()), None)
    dtype = settings.get("dtype", arguments[1] if len(arguments) > 1 and key in _TYPE_COMES_SECOND else None)
    # A type that the text does not name, such as x.dtype, is taken to be a floating one.
    kinds = [] if dtype is None else [dtype, "float"]
    if (made := _new_array(name, first, arguments, settings)) is not None:
        return _cast(made, kinds)
    if key == "sum" and isinstance(first, Tensor) and first.row and len(arguments) + len(settings) == 1:
        return Tensor(sympy.Add(*first.row))
    if key == "softmax" and (isinstance(first, Vector) or (isinstance(first, Tensor) and first.row)):
        powers = [FUNCTIONS["exp"](plain(item)) for item in listed(first)]
        if not any(holds(power, variable) for power in powers):
            return Vector(Tensor(power / sympy.Add(*powers)) for power in powers)
    if key in _RESHAPINGS | _NEW_AXIS | _BROADCASTS:
        array = _array(first, is_copy=False)
        return _reshaped(array, key, [*arguments[1:], *settings.values()]) if isinstance(array, Tensor) else array
    if key in _VIEWS or key in _COPIES or (key in _REORDERINGS and not holds(first, variable)):
        return _cast(_array(first, is_copy=key in _COPIES), kinds)
    if key in _TYPES:
        return _cast(_array(first, is_copy=False), [key, "float"])
    if key in _CASTS:
        kinds = [*arguments[1:], dtype, "float" if key != "to" or is_condition(plain(first)) else None]
        return _cast(_array(first, is_copy=key == "astype"), kinds)
    return None


def _new_array(name: str, first: Any, arguments: Sequence[Any], settings: dict[str, Any]) -> Tensor | Vector | None:
    """Return what ``zeros``, ``full_like``, ``linspace`` and their kin make. NaN stands for entries with no value."""
    key = key_of(name)
    stem = key.removeprefix("new").removesuffix("like")
    mask = first.mask if isinstance(first, Tensor) and key.endswith("like") else None
    if stem in _FILLED or (stem == "full" and len(arguments) <= 2 + key.startswith("new")):
        fill = _FILLED.get(stem, settings.get("fill_value", arguments[-1] if len(arguments) > 1 else None))
        filled = Tensor(as_number(plain(fill)), mask)
        size = first[0] if isinstance(first, tuple) and len(first) == 1 else first
        if key == stem and len(arguments) == 1 + (stem == "full") and isinstance(size, sympy.Integer):
            filled.row = (filled.value,) * int(size) if 0 < size <= limits.LIST_LENGTH else ()
        is_like_mask = isinstance(first, Tensor) and is_condition(first.value) and "dtype" not in settings
        return _cast(filled, ["bool"] if is_like_mask else [])
    if key == "linspace" and settings.keys() <= {"steps", "num", "dtype", "device"}:
        low, high, count = [*map(plain, arguments), *(settings[word] for word in ("steps", "num") if word in settings)]
        if isinstance(count, sympy.Integer) and 1 < count <= limits.LIST_LENGTH:
            return Vector(Tensor(low + (as_number(high) - low) * n / (count - 1)) for n in range(count))
    if key == "newtensor":
        return _array(arguments[1], is_copy=True)
    if name in ("Tensor", "FloatTensor", "DoubleTensor"):  # Given a number, these make that many entries.
        return _array(first, is_copy=True) if isinstance(first, tuple | list) else Tensor(S.NaN)
    return Tensor(S.NaN, mask) if stem == "empty" else None


def _reshaped(array: Tensor, key: str, sizes: Sequence[Any]) -> Tensor:
    """Return a view. It notes a new axis of length 1, unless that comes first, where broadcasting would add it too."""
    array.row = ()
    sizes = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple | list) else sizes
    if key in _NEW_AXIS:
        adds_axis = list(sizes) != [0]
    else:
        adds_axis = key in ("view", "reshape") and S.One in dropwhile(lambda size: size is S.One, sizes)
    earlier = () if key in _RESHAPINGS else array.new_axes
    return array.view((*earlier, f"{key}{list(sizes)}") if adds_axis else earlier)


def _array(value: Any, is_copy: bool) -> Tensor | Vector:
    if isinstance(value, tuple | list) and len(value) == 1:
        return _array(value[0], is_copy=True)
    if isinstance(value, tuple | list):
        return Vector(Tensor(as_number(plain(item))) for item in value)
    if isinstance(value, Tensor):
        return value.copy() if is_copy else value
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
    if "bool" in kind:
        value = array.value if is_condition(array.value) else FUNCTIONS["Ne"](plain(array), S.Zero)
    elif is_condition(array.value):
        value = as_number(array.value)
    elif _INTEGER_TYPE.search(kind):
        value = FUNCTIONS["trunc"](plain(array))
    else:
        return array
    return Tensor(checked(value), array.mask, new_axes=array.new_axes)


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


def _in(libraries: str, **functions: Callable[..., Any]) -> dict[tuple[str, str], Callable[..., Any]]:
    return {(library, key): function for library in libraries.split() for key, function in functions.items()}


# In an array library, arithmetic on masks gives a mask.
ON_MASKS = {
    **dict.fromkeys(("add", "max", "maximum", "fmax"), FUNCTIONS["Or"]),
    **dict.fromkeys(("mul", "multiply", "min", "minimum", "fmin"), FUNCTIONS["And"]),
    "where": FUNCTIONS["ITE"],
}
# The functions that a library defines in its own way. A key is a word of the prefix, and the key of the name.
OWN_MEANINGS: dict[tuple[str, str], Callable[..., Any]] = {
    **_in("np numpy jnp torch Tensor special scipy keras ops", sinc=FUNCTIONS["normalized_sinc"]),
    **_in("np numpy jnp", select=_select),
    **_in("torch Tensor", add=_scaled(1), sub=_scaled(-1), div=_divided, logit=_logit, addcmul=_add_product),
    **_in("mpmath mp", fmod=FUNCTIONS["remainder"]),
    **_in("K backend", switch=FUNCTIONS["where"]),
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
}
