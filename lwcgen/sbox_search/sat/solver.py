"""A SAT solver in a child process, so that it has a core of its own and can be stopped at once."""

import pickle
import subprocess
import sys
from contextlib import suppress
from threading import RLock

from lwcgen.errors import LwcgenError
from lwcgen.sbox_search.sat.cnf import Formula
from lwcgen.sbox_search.sat.worker import CERTIFYING, Answer


class Solver:
    def __init__(self, name: str) -> None:
        self._name, self.logs_proofs = name, name == CERTIFYING
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: Formula | None = None
        self._stopped = False
        self._lock = RLock()  # A signal's handler may call `stop` in the middle of `stop`.

    def solve(self, formula: Formula, conflicts: int) -> Answer:
        """Work for about so many conflicts. Asked the same formula again, it carries on."""
        with self._lock:
            if self._stopped:
                return None
            process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump((None if formula is self._loaded else formula, conflicts), process.stdin)
            process.stdin.flush()
            self._loaded = formula
            answer: Answer = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            if self._stopped:
                return None
            raise LwcgenError(
                f"the solver {self._name} ended unexpectedly, perhaps for lack of memory. "
                "Try another --solver, or --engine anneal."
            ) from None
        return answer

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process is not None:
                self._process.kill()

    def close(self) -> None:
        """Call after `stop`, once no thread is in `solve`."""
        if self._process is not None:
            with suppress(BrokenPipeError), self._process:
                pass

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the user's folder off the path, and the new session keeps Ctrl-C for the parent.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "lwcgen.sbox_search.sat.worker", self._name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
