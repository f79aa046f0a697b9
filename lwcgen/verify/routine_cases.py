"""The inputs that a job's routines are tested on. Every tag that they check is tried right and
wrong."""

from collections.abc import Iterable, Iterator

from lwcgen.ciphers import known_answers, known_messages
from lwcgen.ir.programs import Length
from lwcgen.job import Job
from lwcgen.verify.cases import Case, Cases, random_keys
from lwcgen.verify.claims import CheckFailedError, Inputs
from lwcgen.verify.reference.stages import DUE

_LONG = 200


class RoutineCases(Cases):
    def under(self, key: bytes, main_key: bytes, lengths: Iterable[int]) -> Iterator[Case]:
        yield from self.known_answers(key)
        if key == main_key:
            yield from self.random_inputs(key, 3)
            yield from self.counter_carries(key)
            yield from self.lengths(key, lengths)
            yield from self.forgeries(key)
        elif key in random_keys(len(key)):
            yield from self.random_inputs(key, 1)

    def filled(
        self,
        key: bytes,
        fill: bytes | None,
        length: int | None = None,
        role: str = "",
        other: int | None = None,
    ) -> Inputs:
        """`other` is the length of any buffer but the data, or the position in a context."""
        job, make = self.job, self._random.randbytes if fill is None else fill.__mul__
        sizes, buffers = job.usual_sizes(role), {}
        for own in (p for p in job.signature(role).parameters if isinstance(p, Length)):
            wanted = length if own.buffer == "data" else other
            sizes[own.buffer] = (
                (sizes[own.buffer] if wanted is None else wanted) // own.unit * own.unit
            )
        for buffer in job.buffers(role):
            buffers[buffer.name] = make(sizes[buffer.name])
            if buffer.positions:
                buffers[buffer.name] = buffers[buffer.name][:-1] + bytes(
                    [(other or 0) % buffer.positions]
                )
        return Inputs(key, buffers)

    def known_answers(self, key: bytes) -> Iterator[Case]:
        """The model must give them. Those of the mode are run too, if they suit the job."""
        model, job = self._model(key), self.job
        for answer in (answer for answer in known_answers(job.cipher) if answer.key == key):
            if model.encrypt(tuple(answer.plaintext)) != tuple(answer.ciphertext):
                raise CheckFailedError("known-answer", job.cipher.name, "has a wrong model")
            yield from (
                Case("model", role, self.filled(key, None, 1, role, 1)) for role in job.directions
            )
            self.tally.known_answers += 1
        for own_key, role, given, left in known_messages(job.cipher):
            sizes = {b.name: b.size for b in job.buffers(role)} if role in job.routines else {}
            is_fixed = not job.length_at_run_time and len(given["data"]) != job.length
            if (
                own_key != key
                or is_fixed
                or not sizes
                or any(size not in (None, len(given[n])) for n, size in sizes.items())
            ):
                continue
            if not left.items() <= model.results(role, given).items():
                raise CheckFailedError("known-answer", job.cipher.name, "has a wrong reference")
            yield Case("known-answer", role, Inputs(key, given))
            self.tally.known_answers += 1

    def random_inputs(self, key: bytes, count: int) -> Iterator[Case]:
        for _ in range(count):
            fill = {1: b"\x00", 2: b"\xff"}.get(self.tally.random_inputs)
            for role in self.job.directions:
                yield from self._with_right_tag(
                    Case("model", role, self.filled(key, fill, role=role))
                )
            self.tally.random_inputs += 1

    def lengths(self, key: bytes, lengths: Iterable[int]) -> Iterator[Case]:
        """Each is that of the data once, and once that of the other buffer."""
        listed = list(lengths)
        for length, other in zip(listed, listed[1:] + listed[:1], strict=True):
            pairs = [(length, other)] if max(length, other) < _LONG else [(length, 1), (1, length)]
            for role in self.job.directions:
                for data, beside in pairs:
                    yield from self._with_right_tag(
                        Case("length", role, self.filled(key, None, data, role, beside))
                    )
            self.tally.lengths += 1

    def counter_carries(self, key: bytes) -> Iterator[Case]:
        for role in self.job.directions:
            for counter in (buffer for buffer in self.job.buffers(role) if buffer.counter_bytes):
                for ones in range(1, min(counter.counter_bytes + 1, counter.size or 0) + 1):
                    buffers = self.filled(key, None, 2 * self.job.cipher.block.size, role).buffers
                    value = buffers[counter.name][:-ones] + b"\xff" * ones
                    yield Case("counter-carry", role, Inputs(key, {**buffers, counter.name: value}))
                    self.tally.counter_carries += 1

    def forgeries(self, key: bytes) -> Iterator[Case]:
        """Each byte of the tag in turn has one wrong bit."""
        for role in self.job.directions:
            for case in list(
                self._with_right_tag(Case("forgery", role, self.filled(key, None, 3, role, 0)))
            )[1:]:
                tag = int.from_bytes(case.inputs.buffers["tag"])
                for byte in range(self.job.tag_bytes):
                    wrong = (tag ^ 1 << 8 * byte + byte % 8).to_bytes(self.job.tag_bytes)
                    yield case._replace(inputs=Inputs(key, {**case.inputs.buffers, "tag": wrong}))

    def _with_right_tag(self, case: Case) -> Iterator[Case]:
        """The case, and then the same with the right tag if the function checks one."""
        yield case
        if any(b.name == "tag" and not b.is_written for b in self.job.buffers(case.direction)):
            key, buffers = case.inputs
            tag = self.expected(case).get(DUE, buffers["tag"])[: self.job.tag_bytes]
            yield case._replace(inputs=Inputs(key, {**buffers, "tag": tag}))


def cases_for(job: Job) -> Cases:
    return RoutineCases(job) if job.routines else Cases(job)
