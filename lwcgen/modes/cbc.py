"""Cipher block chaining (NIST SP 800-38A)."""

from lwcgen.ir.mode import Mode, Shape
from lwcgen.ir.programs import Apply, Assign, Buffer, EachBlock, Local, Program


def programs(shape: Shape) -> list[Program]:
    data, iv, state = Buffer("data"), Buffer("iv", shape.block_bytes, noun="IV"), Local("state")
    encrypt = (
        Assign("Load the IV", (state, iv)),
        EachBlock(
            Assign("Add the plaintext block", (state, state, data)),
            Apply(state),
            Assign("Store the ciphertext block", (data, state)),
        ),
        Assign("The last ciphertext block is the next IV", (iv, state)),
    )
    decrypt = EachBlock(
        Assign("Load the ciphertext", (state, data)),
        Apply(state),
        Assign(
            "Add the ciphertext block before, and keep this one for the next",
            (state, state, iv),
            (iv, data),
        ),
        Assign("Store the plaintext", (data, state)),
    )
    purpose = (
        f"{shape.amount('blocks')} in place. iv is one block, and changes: it is left holding the "
        "last ciphertext block, so that the next call goes on with the same message. Keep a copy "
        "of a message's IV, which must be new and unpredictable. CBC does not authenticate."
    )
    return [
        Program("cbc_encrypt", "encrypt", (data, iv), encrypt, f"Encrypts {purpose}"),
        Program("cbc_decrypt", "decrypt", (data, iv), (decrypt,), f"Decrypts {purpose}"),
    ]


MODE = Mode("cbc", programs, "blocks")
