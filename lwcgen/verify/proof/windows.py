"""The message from a block boundary on, and what the reference makes of it at each length."""

from typing import NamedTuple

from lwcgen.verify.proof.primitives import OnForms
from lwcgen.verify.proof.values import Byte, bytes_of
from lwcgen.verify.reference import Buffers, Bytes
from lwcgen.verify.steering import steered


class Modelled(NamedTuple):
    given: Buffers
    wanted: Buffers
    state: Bytes
    """What the mode carries from the last block to the next."""


class Window:
    """Every length has the same variables, so a shorter message is the start of a longer one."""

    def __init__(self, model: OnForms, others: Buffers, state: Bytes | None = None) -> None:
        """`state` is what earlier blocks have left, unless the window starts with the message."""
        self._model, self._others, self.state = model, others, state
        self._chosen: Bytes = ()
        self._message: Bytes = ()
        self._modelled: dict[tuple[str, int], Modelled] = {}
        self.callers_bytes: set[Byte] = {byte for each in others.values() for byte in each}

    def resumed(self, state: Bytes) -> "Window":
        return Window(self._model, self._others, state)

    def modelled(self, direction: str, length: int) -> Modelled:
        if (direction, length) not in self._modelled:
            with self._model.algebra.modelling():
                self._modelled[direction, length] = self._run(direction, length)
        return self._modelled[direction, length]

    def _run(self, direction: str, length: int) -> Modelled:
        model = self._model
        forward, program = model.job.mode_programs[0], model.job.programs[direction]
        name, model.resumes_from = program.message.name, self.state
        if (missing := length - len(self._message)) > 0:
            # The variables are the blocks as they enter the cipher, which keeps forms small.
            self._chosen += tuple(bytes_of(model.algebra.atoms.variables(8 * missing)))
            self._message = steered(model, forward, {name: self._chosen, **self._others})
        given = {name: self._message[:length], **self._others}
        if program.direction != forward.direction:
            given[name] = model.run(forward.name, {b.name: given[b.name] for b in forward.buffers})[
                name
            ]
        wanted = model.run(program.name, {b.name: given[b.name] for b in program.buffers})
        self.callers_bytes.update(given[name])
        return Modelled(given, wanted, model.last_state)
