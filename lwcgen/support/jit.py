"""How the inner loops are compiled with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.cpython.unsafe import numbers

_Function = TypeVar("_Function", bound=Callable[..., Any])

Array = np.ndarray[Any, Any]

Record = Any
"""A numpy record. Compiled code passes it as one pointer, with fields at fixed offsets."""

wide = cast(Callable[[Any], int], np.int64)
"""Widens a small unsigned field, which numba would turn to a float beside a signed number."""

trailing_zeros = cast(Callable[[int], int], numbers.trailing_zeros)

# The loops allocate nothing, and counting references would take most of their time.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def compiled(function: _Function) -> _Function:
    """Compile a function that may allocate arrays."""
    return cast(_Function, njit(function))


class _DiskCache(FunctionCache):
    """A cache of compiled code that, unlike numba's, survives a damaged file or a full disk."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kept(function: _Function, **options: Any) -> _Function:
    """As `compiled`, with its code kept on disk. All that it calls must be in its own file."""
    dispatcher = njit(**options)(function)
    with suppress(RuntimeError):  # No folder for the cache is writable.
        dispatcher._cache = _DiskCache(function)
    return cast(_Function, dispatcher)


def helper(function: _Function) -> _Function:
    """Compile a function that only other compiled functions call."""
    options = {
        **_OPTIONS,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": True,
    }
    return cast(_Function, njit(**options)(function))


def entry_point(function: _Function) -> _Function:
    """Compile a function that threads call side by side, and keep its code on disk."""
    return kept(function, nogil=True, **_OPTIONS)
