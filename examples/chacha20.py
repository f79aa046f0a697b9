"""The 20 rounds of ChaCha20, without the final addition: Bernstein, 2008, and RFC 8439."""

from lwcgen.model import Builder, Format, Permutation, Word, Words

COLUMNS = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
DIAGONALS = [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]


def quarter_round(a: Word, b: Word, c: Word, d: Word) -> Words:
    a += b
    d = (d ^ a).rotl(16)
    c += d
    b = (b ^ c).rotl(12)
    a += b
    d = (d ^ a).rotl(8)
    c += d
    b = (b ^ c).rotl(7)
    return a, b, c, d


def permute(b: Builder, state: Words) -> Words:
    x = list(state)
    for _ in range(10):
        for i, j, k, m in COLUMNS + DIAGONALS:
            b.step("Quarter round")
            x[i], x[j], x[k], x[m] = quarter_round(x[i], x[j], x[k], x[m])
    return tuple(x)


CHACHA20 = Permutation(
    name="chacha20",
    state=Format(16, 32, "little"),
    permute=permute,
    # RFC 8439, section 2.3.2: the state before and after the 20 rounds, in memory order.
    known_answers=[
        (
            "657870616e642033322d62797465206b000102030405060708090a0b0c0d0e0f"
            "101112131415161718191a1b1c1d1e1f01000000000000090000004a00000000",
            "ab78778363d738e21ee27aa62fbb5059c7d0f2c42fbb62fcfc18a08fb7c75e3f"
            "c2715233f38994f2fca8bdeabd6ee482b4129cd1de164eb0cbd0839ea2503c4e",
        )
    ],
)
