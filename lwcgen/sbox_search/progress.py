"""How a search tells of its progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Timer
from typing import Generic, TypeVar

_SLOWEST_LOAD_SECONDS = 2.0

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Progress(Generic[_Result]):
    """What `on_progress` is told.

    `stage` is "compiling" (once after installing), "searching" or "done".
    """

    stage: str
    seconds: float
    best: _Result | None


@contextmanager
def slow_notice(notify: Callable[[], None]) -> Iterator[None]:
    """Around the loading of compiled loops. If that is slow, they are being compiled."""
    notice = Timer(_SLOWEST_LOAD_SECONDS, notify)
    notice.start()
    try:
        yield
    finally:
        notice.cancel()
        notice.join()
