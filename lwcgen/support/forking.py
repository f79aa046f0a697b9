"""Works ahead on every core, in copies of this process, which need no state sent to them.

Callers ask for results in their own order, so no result depends on how many cores there are.
"""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from multiprocessing import Pipe, parent_process
from multiprocessing.connection import Connection, wait
from types import TracebackType
from typing import Generic, Self, TypeVar

_Task = TypeVar("_Task", bound=Hashable)
_Result = TypeVar("_Result")

_MOST_WORKERS = 8
"""A search seldom knows of more work that it will need."""


def usable_cores() -> int:
    """1 where forking is unsafe, or where this process is one of several already."""
    if sys.platform != "linux" or threading.active_count() > 1 or parent_process() or _is_worker:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


_is_worker = False


class Ahead(Generic[_Task, _Result]):
    """`work` must give the same for the same task, in whichever process and order it runs.

    A task that fails in a worker runs again in this process, where its error belongs.
    """

    def __init__(self, work: Callable[[_Task], _Result]) -> None:
        self._work, self.cores = work, 1
        self._results: dict[_Task, _Result] = {}
        self._queue: dict[_Task, None] = {}
        self._workers: dict[Connection, int] = {}
        self._running: dict[Connection, _Task] = {}

    def __enter__(self) -> Self:
        self.cores = usable_cores()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        for connection in list(self._workers):
            self._dismiss(connection)
        self._queue, self.cores = {}, 1

    def expect(self, tasks: Iterable[_Task]) -> None:
        """Starts on these, in their order, as cores come free."""
        for task in tasks if self.cores > 1 else ():
            if not self.knows(task):
                self._queue[task] = None
                self._exchange(0)

    def knows(self, task: _Task) -> bool:
        return task in self._results or task in self._queue or task in self._running.values()

    def result(self, task: _Task, guess: Callable[[], _Task | None] = lambda: None) -> _Result:
        """While a core is idle, `guess` names a task that may be wanted soon."""
        self.expect([task])
        while task not in self._results and self.knows(task):
            if (
                len(self._running) + len(self._queue) < self.cores
                and (next_ := guess()) is not None
            ):
                self.expect([next_])
            else:
                self._exchange(None)
        if task not in self._results:
            self._results[task] = self._work(task)
        return self._results[task]

    def _exchange(self, timeout: float | None) -> None:
        for connection in wait(list(self._running), timeout) if self._running else ():
            assert isinstance(connection, Connection)
            try:
                self._results[self._running.pop(connection)] = connection.recv()
            except (EOFError, OSError):
                self._dismiss(connection)
        while self._queue and len(self._running) < self.cores:
            idle = next((each for each in self._workers if each not in self._running), None)
            del self._queue[task := next(iter(self._queue))]
            try:
                (connection := idle or self._fork()).send(task)
            except OSError:  # There is no room for another process.
                continue
            self._running[connection] = task

    def _fork(self) -> Connection:
        ours, theirs = Pipe()
        if pid := os.fork():
            theirs.close()
            self._workers[ours] = pid
            return ours
        try:
            for connection in (ours, *self._workers):
                connection.close()
            _become_a_worker()
            while True:  # It ends when the pipe closes, as it does if its parent is killed.
                theirs.send(self._work(theirs.recv()))
        finally:
            os._exit(0)

    def _dismiss(self, connection: Connection) -> None:
        pid = self._workers.pop(connection)
        self._running.pop(connection, None)
        connection.close()
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _become_a_worker() -> None:
    global _is_worker
    _is_worker = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    logging.disable()
    gc.freeze()  # Collecting what it shares with its parent would copy every page of that.
    gc.set_threshold(100_000)
