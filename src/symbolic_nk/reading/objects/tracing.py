"""Tracing an object: finding the tracer and the shape of input that suit it, and following each path through it."""

import importlib
import pickle
import random
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, product
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput, Undecided, Unreadable
from symbolic_nk.reading.building import checked, where
from symbolic_nk.reading.objects.copies import WorkingCopy
from symbolic_nk.reading.objects.kinds import is_instance, unpacked
from symbolic_nk.reading.objects.stand_ins import stand_in
from symbolic_nk.reading.objects.trace import RANDOM, Refusal, Shape, Trace
from symbolic_nk.symbols import brief

# A path is the tests that a run made, each with its outcome.
Path = tuple[tuple[Boolean, bool], ...]
# Tells whether a formula in x, which is 1 or 0, is 1 on some interval.
Occurs = Callable[[sympy.Expr], bool]

_FRAMEWORKS = ("torch", "jax", "tensorflow")
_USUAL_CHANNELS = 4
_MOST_CHANNEL_COUNTS = 4
_BATCH = 2
_MOST_ENTRIES = 200_000


class Reading(NamedTuple):
    """What tracing an object gives."""

    expr: sympy.Expr
    steps: frozenset[sympy.Expr]  # the values that it computes on the way
    bits: int  # the shortest mantissa that it computes with
    precision: str  # the type of its input
    values: Callable[[NDArray[Any]], NDArray[Any]]  # its own values at some points


def trace_object(
    source: Any, occurs: Occurs, check: Callable[[Reading], None], on_symbol: Callable[[Any], sympy.Expr]
) -> sympy.Expr:
    """Return the formula of a callable, once it has passed `check`. `on_symbol` reads a function of a sympy symbol."""
    source = _callable(source)
    survey = WorkingCopy(source)
    failures: dict[str, list[Exception]] = defaultdict(list)
    for name in (names := _tracer_names(source, survey.packages)):
        if name == "sympy":
            with suppress(Unreadable), _without_randomness(survey.names_randomness):
                return on_symbol(survey.function)
            continue
        try:
            tracer = importlib.import_module(f"symbolic_nk.reading.objects.{name}_tracer")
        except (ImportError, AttributeError) as error:
            failures[name].append(RuntimeError(f"this version of {name} is not supported: {error}"))
            continue
        for shape, precision in product(_shapes(survey.shapes), tracer.PRECISIONS):
            try:
                check(reading := _Attempt(source, tracer, shape, precision, occurs).reading())
                return reading.expr
            except (Refusal, Undecided):
                raise
            except Exception as error:
                failures[name].append(error)
    # The first tracer is that of the framework which the object names, if it names one.
    failure = _most_telling(failures[names[0]] if names[0] != "numpy" else [*chain(*failures.values())])
    if isinstance(failure, InvalidInput):
        raise failure
    raise InvalidInput(
        f"The activation cannot be traced ({type(failure).__name__}: {_first_line(failure)}). Pass a function of one "
        "array or number that uses NumPy, scipy.special, math, PyTorch, JAX or Keras, or else a formula as text."
    ) from failure


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".")


def _most_telling(failures: Sequence[Exception]) -> Exception:
    """Prefer our own reasons, and then any error but that of an `if` on a whole array."""
    return min(failures, key=lambda error: (not isinstance(error, InvalidInput), "ambiguous" in str(error)))


def _callable(source: Any) -> Any:
    """Return what is to be called: for a class of layers, a layer with the default settings."""
    if unpacked(source) is not source:
        raise InvalidInput("This holds several activations. Pass one of them, or chain them in a Sequential.")
    if not isinstance(source, type) or not ({"forward", "call"} & set(dir(source))):
        return source
    if is_instance(source, "torch.autograd.function", "FunctionMeta"):
        return source.apply  # type: ignore[attr-defined]
    try:
        with _without_randomness(is_suspected=True):  # Nothing else would show random initial parameters.
            return source()
    except TypeError as error:
        raise InvalidInput(f"{source.__name__} is a class that needs arguments. Pass an instance of it.") from error


def _tracer_names(source: Any, packages: set[str]) -> list[str]:
    """Return the tracers to try: first those of the packages that the object names."""
    if "keras" in packages and "keras" in sys.modules:
        packages = packages | {sys.modules["keras"].backend.backend()}
    if packages & {"jaxlib", "flax"}:
        packages = packages | {"jax"}
    loaded = [name for name in _FRAMEWORKS if name in sys.modules]
    named = [name for name in loaded if name in packages]
    if is_instance(source, "keras", "Layer"):
        return [name for name in loaded if name == sys.modules["keras"].backend.backend()] or ["numpy"]
    if is_instance(source, "torch.nn", "Module"):
        return ["torch"]
    # A symbol cannot show that `sum(x)` mixes entries, so it comes after an array.
    return [*named, "numpy", "sympy", *(name for name in loaded if name not in named)]


def _shapes(met: Sequence[Shape]) -> list[Shape]:
    """Return the shapes of input to try, from those of the object's parameters. The last is that of one number."""
    counts = list(dict.fromkeys(size for shape in met for size in shape if size > 1))[:_MOST_CHANNEL_COUNTS]
    # An image comes first, and no axis has one entry: a mean over such an axis would pass for the identity.
    shapes: list[Shape] = [(_USUAL_CHANNELS, 3, 2)]
    shapes += [shape for shape in met[:_MOST_CHANNEL_COUNTS] if len(shape) > 1 and min(shape) > 1]
    for channels in (*counts, _USUAL_CHANNELS):
        shapes += [(channels, 3, 2), (3, 2, channels), (channels, 3), (3, channels), (channels,)]
    batches = [(_BATCH, *shape) for shape in dict.fromkeys(shapes) if np.prod(shape) <= _MOST_ENTRIES]
    return [*batches, (_USUAL_CHANNELS,), ()]


def _generators() -> list[tuple[Callable[[], Any], Callable[[Any], Any]]]:
    """Return, for each global random generator, the functions that read its state and set it."""
    generators: list[tuple[Any, Any]] = [(random.getstate, random.setstate)]
    if numpys := sys.modules.get("numpy.random"):
        generators.append((lambda: numpys.get_state(legacy=False), numpys.set_state))
    if torch := sys.modules.get("torch"):
        generators.append((lambda: torch.get_rng_state().numpy(), lambda old: torch.set_rng_state(torch.tensor(old))))
    return generators


@contextmanager
def _without_randomness(is_suspected: bool) -> Iterator[None]:
    """Refuse a block that draws from a global generator, and undo its draws.

    Another thread's draws look the same. So beside one, only code that `is_suspected` is watched, and any other noise
    is left to the tracers and to the comparison of values.
    """
    is_watched = is_suspected or threading.active_count() == 1
    states = [(read(), read, write) for read, write in _generators() if is_watched]
    try:
        yield
    finally:
        changed = [(old, write) for old, read, write in states if pickle.dumps(old) != pickle.dumps(read())]
        for old, write in changed:
            write(old)
    if changed:
        raise Refusal(RANDOM)


class _Attempt:
    """The reading of an object by one tracer, on one kind of input."""

    def __init__(self, source: Any, tracer: ModuleType, shape: Shape, precision: str, occurs: Occurs) -> None:
        self.source, self.tracer, self.shape, self.precision, self.occurs = source, tracer, shape, precision, occurs
        self.has_stand_ins = tracer.__name__.endswith("numpy_tracer")
        self.copy = WorkingCopy(source, stand_in if self.has_stand_ins else None)
        self.traces: list[Trace] = []

    def reading(self) -> Reading:
        expr = checked(self._explore(()))
        steps = frozenset(f for trace in self.traces for f in trace.formulas if isinstance(f, sympy.Expr))
        bits = min(np.finfo(self.precision).nmant + 1, *(trace.bits for trace in self.traces))
        return Reading(expr, steps, bits, self.precision, self._own_values)

    def _explore(self, start: Path) -> sympy.Expr:
        """Return the formula where the tests of `start` come out as it says, from one run for each path."""
        expr, path = self._run(start)
        for length in reversed(range(len(start), len(path))):
            condition = path[length][0]
            expr = where(condition, expr, self._explore((*path[:length], (condition, False))))
        return expr

    def _run(self, start: Path) -> tuple[sympy.Expr, Path]:
        """Run the object. Past `start`, a test that can come out either way holds, and joins the path."""
        path, tests = list(start), 0
        too_many = Refusal(
            f"The activation has more than {limits.TRACED_PATHS} paths, or loops without end for some x. It needs "
            "finitely many kinks."
        )
        if len(self.traces) >= limits.TRACED_PATHS:
            raise too_many

        def decide(condition: Boolean) -> bool:
            nonlocal tests
            if condition in (S.true, S.false):
                return bool(condition)
            if (outcome := dict(path).get(condition)) is not None:
                return outcome
            if (tests := tests + 1) > 2 * limits.TRACED_PATHS:
                raise too_many
            possible = [outcome for outcome in (True, False) if self._occurs((*path, (condition, outcome)))]
            if len(possible) > 1:
                path.append((condition, True))
            return possible[0]

        self.traces.append(trace := Trace(decide, self.copy.literals))
        try:
            with _without_randomness(self.copy.names_randomness), np.errstate(all="ignore"):
                cells = self.tracer.run(self.copy.function, trace, self.shape, self.precision)
        except Exception as error:
            raise _cause(error, path) from None
        return trace.formula_of(cells, self.shape), tuple(path)

    def _occurs(self, path: Path) -> bool:
        # Each test is nested in those before it, since it may make no sense where they fail.
        indicator = S.One
        for condition, outcome in reversed(path):
            indicator = where(condition, indicator, S.Zero) if outcome else where(condition, S.Zero, indicator)
        return self.occurs(indicator)

    def _own_values(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return the values of a copy that has run before, so that a state that it keeps will show."""
        function = WorkingCopy(self.source).function if self.has_stand_ins else self.copy.function
        points = points.astype(self.precision)
        with _without_randomness(self.copy.names_randomness), np.errstate(all="ignore"):
            if self.shape == ():
                with suppress(Exception):  # Only JAX's tracer has this, and a Python `if` defeats it.
                    return self.tracer.values(self.tracer.vectorized(function), points).reshape(points.shape)
                return np.array([self._value(function, point) for point in [points[0], *points]][1:])
            if self.has_stand_ins:
                self._on_batch(function, points)
            # Another shape than the traced one also shows a formula that depends on the shape.
            with suppress(Exception):
                if (values := self.tracer.values(function, points.copy())).shape == points.shape:
                    return values
            return self._on_batch(function, points)

    def _value(self, function: Any, point: Any) -> Any:
        try:
            return self.tracer.values(function, np.array(point)).reshape(())
        except (ArithmeticError, ValueError):  # where NumPy would give an infinity or NaN
            return np.nan

    def _on_batch(self, function: Any, points: NDArray[Any]) -> NDArray[Any]:
        shape = (len(points) // int(np.prod(self.shape[1:])) + 1, *self.shape[1:])
        return np.broadcast_to(self.tracer.values(function, np.resize(points, shape)), shape).ravel()[: len(points)]


def _cause(error: Exception, path: Sequence[tuple[Boolean, bool]]) -> Exception:
    """Return our own error, which Keras and TorchScript wrap in theirs, or say on which path the object fails."""
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, Refusal | Undecided):
            return inner
        inner = inner.__cause__ or inner.__context__
    if RANDOM in str(error):
        return Refusal(RANDOM)
    if not path:
        return error
    tests = " and ".join(brief(condition if outcome else ~condition) for condition, outcome in path[-3:])
    return InvalidInput(
        f"The activation fails where {tests} ({type(error).__name__}: {_first_line(error)}). It must take every x."
    )
