"""Temporary folders and child processes that outlive neither their work nor a SIGTERM or SIGHUP.

They may hold round keys. Python runs no `finally` when one of these signals ends it.
"""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lwcgen.errors import InputError

_pending: list[Callable[[], object]] = []


@contextmanager
def cleaned_up(action: Callable[[], object]) -> Iterator[None]:
    """Runs `action` on leaving, or before a signal ends the process. It may then run twice."""
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    # A signal that the program ignores or handles itself stays its own.
    taken = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _end)
    _pending.append(action)
    try:
        yield
    finally:
        try:
            action()
        finally:
            _pending.remove(action)
            for number in taken:
                signal.signal(number, signal.SIG_DFL)


def _end(number: int, _frame: object) -> None:
    for action in _pending[::-1]:
        with suppress(Exception):  # The others must still run.
            action()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process survives the signal.


@contextmanager
def scratch_folder(files: Mapping[str, str | bytes]) -> Iterator[Path]:
    """A folder that only this user can enter, and that starts with these files."""
    folder = Path(tempfile.gettempdir(), f"lwcgen-{secrets.token_hex(8)}")
    with cleaned_up(partial(shutil.rmtree, folder, ignore_errors=True)):
        try:
            folder.mkdir(0o700)
            for name, data in files.items():
                (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        except OSError as error:
            raise InputError(
                f"cannot write in {folder.parent}: {error.strerror}. Make room, or set TMPDIR."
            ) from None
        yield folder


@contextmanager
def child_process(
    command: Sequence[str], folder: Path, errors: int = subprocess.PIPE
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a command with pipes, in `folder`, and kills it and its children on leaving.

    Its temporary files go in `folder` too.
    """
    pipe, environment = subprocess.PIPE, os.environ | {"TMPDIR": str(folder), "LC_ALL": "C"}
    child = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=errors,
        start_new_session=True,
    )

    def kill() -> None:
        if child.returncode is None:
            with suppress(ProcessLookupError, ChildProcessError):
                os.killpg(child.pid, signal.SIGKILL)
                os.waitpid(child.pid, 0)  # Popen.wait takes a lock, which may be held.
            child.returncode = -signal.SIGKILL

    try:
        with cleaned_up(kill):
            yield child
    finally:
        with suppress(BrokenPipeError), child:  # Closes the pipes.
            pass
