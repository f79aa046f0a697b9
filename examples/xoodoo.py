"""Xoodoo[12]: Daemen, Hoffert, Van Assche and Van Keer, ToSC 2018(4) (ePrint 2018/767)."""

from lwcgen.model import Builder, Format, Permutation, Word, Words

CONSTANTS = [0x58, 0x38, 0x3C0, 0xD0, 0x120, 0x14, 0x60, 0x2C, 0x380, 0xF0, 0x1A0, 0x12]


def shift(plane: list[Word], t: int, v: int) -> list[Word]:
    """Moves the bit at (x, z) to (x + t, z + v)."""
    return [plane[(x - t) % 4].rotl(v) for x in range(4)]


def permute(b: Builder, state: Words) -> Words:
    a = [list(state[4 * y : 4 * y + 4]) for y in range(3)]
    for constant in CONSTANTS:
        b.step("Theta")
        p = [a[0][x] ^ a[1][x] ^ a[2][x] for x in range(4)]
        e = [u ^ v for u, v in zip(shift(p, 1, 5), shift(p, 1, 14), strict=True)]
        a = [[a[y][x] ^ e[x] for x in range(4)] for y in range(3)]
        b.step("Rho west")
        a[1], a[2] = shift(a[1], 1, 0), shift(a[2], 0, 11)
        b.step("Iota")
        a[0][0] ^= constant
        b.step("Chi")
        a = [
            [a[y][x] ^ (~a[(y + 1) % 3][x] & a[(y + 2) % 3][x]) for x in range(4)] for y in range(3)
        ]
        b.step("Rho east")
        a[1], a[2] = shift(a[1], 0, 1), shift(a[2], 2, 8)
    return (*a[0], *a[1], *a[2])


XOODOO = Permutation(
    name="xoodoo",
    state=Format(12, 32, "little"),
    permute=permute,
    # From Rhys Weatherley's lightweight-crypto, which has it from the designers' code.
    known_answers=[
        (
            bytes(range(48)).hex(),
            "7633aeb55dccbf60d4a6dfd7506d06bfb2ac97ae970d8ad3"
            "1385117bb775a741b3b1540bb53be96f3b2b8fafa676a3b6",
        )
    ],
)
