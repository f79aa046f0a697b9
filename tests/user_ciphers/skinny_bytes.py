"""SKINNY-128-128 (Beierle and others, CRYPTO 2016) on a grid of bytes, with no steps."""

from skinny import TWEAKEY_ORDER, byte_sbox, mix_columns, shift_rows

from lwcgen.model import Cipher, Format

TABLE = [byte_sbox(x) for x in range(256)]
ROUNDS = 40


def schedule(b, key, keys):
    constant = 0
    for _ in range(ROUNDS):
        constant = (constant << 1 | (constant >> 5 ^ constant >> 4 ^ 1) & 1) & 0x3F
        top = list(key[:8])
        top[0] ^= constant & 15
        top[4] ^= constant >> 4
        keys.append(*top)
        key = [key[n] for n in TWEAKEY_ORDER]


def encrypt(b, block, keys):
    for turn in range(ROUNDS):
        cells = [cell.substitute(TABLE) for cell in block]
        for n in range(8):
            cells[n] ^= keys[turn, n]
        cells[8] ^= 2
        block = mix_columns(shift_rows(cells))
    return block


GRID = Format(16, 8, "big")
SKINNY = Cipher(
    name="skinny-bytes",
    block=GRID,
    key=GRID,
    schedule=schedule,
    encrypt=encrypt,
    # From the paper's appendix B.
    known_answers=[
        (
            "4f55cfb0520cac52fd92c15f37073e93",
            "f20adb0eb08b648a3b2eeed1f0adda14",
            "22ff30d498ea62d7e45b476e33675b74",
        )
    ],
)
