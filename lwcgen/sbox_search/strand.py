"""How an engine takes turns: it yields jobs for the pool, and is sent back their results.

Engines run in the main thread, so only their jobs need to be safe in threads.
"""

from collections.abc import Callable, Generator
from typing import Any, TypeVar

_Result = TypeVar("_Result")

Job = Callable[[int], Any]
"""Takes its budget in annealing steps, and does about that much work."""

Turns = Generator[Job | None, Any, _Result]
"""An engine yields None when it has nothing to do until another one makes progress."""
