"""The cipher alone, and the modes of NIST SP 800-38A. Each is named for its C function."""

from collections.abc import Callable, Sequence

from lwcgen.verify.reference.stages import Bytes, Pass, Primitives, Stage, State, setting


def _one_block(
    name: str, function: Callable[[Bytes], Bytes], size: int, given: Bytes | None
) -> list[Stage]:
    """A routine takes it as a buffer of fixed size, and a program as a message."""
    if given is None:
        return [Pass(name, lambda _, block: function(block), size)]
    return [lambda state: state.update({name: function(given)})]


def encrypt(m: Primitives, block: Bytes | None = None) -> Sequence[Stage]:
    return _one_block("block", m.encrypt, m.block_bytes, block)


def decrypt(m: Primitives, block: Bytes | None = None) -> Sequence[Stage]:
    return _one_block("block", m.decrypt, m.block_bytes, block)


def permute(m: Primitives) -> Sequence[Stage]:
    return _one_block("state", m.encrypt, m.block_bytes, None)


def ecb_encrypt(m: Primitives) -> Sequence[Stage]:
    return [Pass("data", lambda _, block: m.encrypt(block), m.block_bytes)]


def ecb_decrypt(m: Primitives) -> Sequence[Stage]:
    return [Pass("data", lambda _, block: m.decrypt(block), m.block_bytes)]


def cbc_encrypt(m: Primitives, iv: Bytes) -> Sequence[Stage]:
    def step(state: State, plaintext: Bytes) -> Bytes:
        state["iv"] = ciphertext = m.encrypt(m.xor(plaintext, state["iv"]))
        return ciphertext

    return [setting(iv=iv), Pass("data", step, m.block_bytes)]


def cbc_decrypt(m: Primitives, iv: Bytes) -> Sequence[Stage]:
    def step(state: State, ciphertext: Bytes) -> Bytes:
        previous, state["iv"] = state["iv"], ciphertext
        return m.xor(m.decrypt(ciphertext), previous)

    return [setting(iv=iv), Pass("data", step, m.block_bytes)]


def next_key_stream(m: Primitives, state: State, width: int) -> Bytes:
    counter = state["counter"]
    state["counter"] = counter[:-width] + m.plus_one(counter[-width:])
    return m.encrypt(counter)


def counting(m: Primitives, width: int) -> Stage:
    return Pass(
        "data", lambda state, block: m.xor(block, next_key_stream(m, state, width)), m.block_bytes
    )


def ctr_crypt(m: Primitives, counter: Bytes) -> Sequence[Stage]:
    return [setting(counter=counter), counting(m, m.job.counter_bytes)]


def ctr_start(m: Primitives, context: Bytes, counter: Bytes) -> Sequence[Stage]:
    """A context is the next counter, a block of key stream, and how much of that is used."""
    return [setting(context=(*counter, *[0] * m.block_bytes, m.block_bytes))]


def ctr_update(m: Primitives, context: Bytes) -> Sequence[Stage]:
    def step(state: State, byte: Bytes) -> Bytes:
        if state["used"] == m.block_bytes:
            state.update(stream=next_key_stream(m, state, m.job.counter_bytes), used=0)
        state["used"] += 1
        return m.xor(byte, state["stream"][state["used"] - 1 :])

    size = m.block_bytes
    return [
        setting(counter=context[:size], stream=context[size:-1], used=context[-1]),
        Pass("data", step),
        lambda state: state.update(context=(*state["counter"], *state["stream"], state["used"])),
    ]


def ctr_finish(_: Primitives, context: Bytes) -> Sequence[Stage]:
    return [setting(context=(0,) * len(context))]


DEFINITIONS: dict[str, Callable[..., Sequence[Stage]]] = {
    function.__name__: function
    for function in (
        *(encrypt, decrypt, permute, ecb_encrypt, ecb_decrypt, cbc_encrypt, cbc_decrypt),
        *(ctr_crypt, ctr_start, ctr_update, ctr_finish),
    )
}
