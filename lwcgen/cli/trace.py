"""`lwcgen trace`."""

from typing import Any

import click

from lwcgen.ciphers import find_cipher, known_answers
from lwcgen.ciphers.user.checks import failing_answer, likely_cause
from lwcgen.cli.build_options import BUILD_CONTEXT, chosen_key, key_options
from lwcgen.errors import VerificationError
from lwcgen.ir.cipher import Cipher, KnownAnswer, Reference
from lwcgen.ir.states import Row, states
from lwcgen.ir.trace import Trace, trace_cipher
from lwcgen.keys.reading import default_key, parse_bytes, parse_key

_WIDEST_NAME = 60


@click.command("trace", context_settings=BUILD_CONTEXT)
@click.argument("name", metavar="CIPHER")
@key_options
@click.option("--data", metavar="HEX", help="One block, in memory order.")
@click.option("--decrypt", is_flag=True, help="Trace decryption instead.")
@click.pass_context
def command(
    context: click.Context, /, name: str, data: str | None, decrypt: bool, **options: Any
) -> None:
    """Show the round keys, and the state after every step.

    The key and the data are by default those of the first known answer that fails, or else of
    the first. The exit status is 1 if the result is not the known answer.
    """
    cipher = find_cipher(name, check=False)
    if cipher.sponge:
        cipher = cipher.permutation()
    if decrypt:
        cipher.require_decryption()
    key, block = _inputs(cipher, decrypt, chosen_key(context, options | {"cipher": cipher}), data)
    reference, traces = Reference(cipher, key), trace_cipher(cipher)
    result = reference.decrypt(block) if decrypt else reference.encrypt(block)

    click.echo(f"{cipher.title}. Words are shown as numbers, and rounds count from 0.")
    work = "Decryption" if decrypt else "Encryption"
    if cipher.is_permutation:
        work = "The permutation"
    else:
        click.echo(f"\nKey schedule, from the bytes {key.hex()}")
        _show(traces.schedule, cipher.key.parse(key), reference)
    click.echo(f"\n{work}, from the bytes {block.hex()}")
    _show(traces.decrypt if decrypt else traces.encrypt, cipher.block.parse(block), reference)
    click.echo(f"\nResult    {result.hex()}")
    for number, answer in enumerate(known_answers(cipher), 1):
        start, expected = _ends(answer, decrypt)
        if (answer.key, start) == (key, block):
            click.echo(f"Expected  {expected.hex()}, by known answer {number}")
            if result != expected:
                cause = likely_cause(cipher) if failing_answer(cipher) else ""
                raise VerificationError(f"the result is not the known answer. {cause}".strip())


def _inputs(
    cipher: Cipher, decrypt: bool, key: str | bytes | None, data: str | None
) -> tuple[bytes, bytes]:
    zeros = bytes(cipher.block.size)
    usual = failing_answer(cipher) or next(iter(known_answers(cipher)), None)
    if usual is None:
        usual_key = default_key(cipher)
        usual = KnownAnswer(usual_key, zeros, Reference(cipher, usual_key).encrypt(zeros))
    block = _ends(usual, decrypt)[0] if data is None else parse_bytes(data, "data", len(zeros))
    return usual.key if key is None else parse_key(cipher, key), block


def _ends(answer: KnownAnswer, decrypt: bool) -> tuple[bytes, bytes]:
    plain, ciphered = answer.plaintext, answer.ciphertext
    return (ciphered, plain) if decrypt else (plain, ciphered)


def _show(trace: Trace, inputs: list[int], reference: Reference) -> None:
    rows = states(trace, inputs, reference.round_keys)
    width = min(max(len(row.step) for row in rows), _WIDEST_NAME)
    last = Row(None, "", [], {})
    for row in rows:
        iteration = "" if row.iteration in (None, last.iteration) else f"round {row.iteration}"
        iteration = iteration or (
            "then" if row.iteration is None and last.iteration is not None else ""
        )
        name = row.step if len(row.step) <= width else f"{row.step[: width - 3]}..."
        keys = (f"keys[{index}] = {' '.join(words)}" for index, words in row.keys.items())
        click.echo(
            "  ".join([f"  {iteration:<10}{name:<{width}}", " ".join(row.state), *keys]).rstrip()
        )
        last = row
