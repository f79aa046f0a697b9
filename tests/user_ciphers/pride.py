"""PRIDE: Albrecht, Driessen, Kavun, Leander, Paar and Yalcin, CRYPTO 2014 (ePrint 2014/453)."""

from lwcgen.model import Cipher, Format, Linear, SBox

S = SBox([0, 4, 8, 0xF, 1, 5, 0xE, 9, 2, 7, 0xA, 0xC, 0xB, 0xD, 6, 3])
P = [16 * (i % 4) + i // 4 for i in range(64)]
P_INVERSE = [P.index(i) for i in range(64)]


def matrix(text):
    """A binary matrix from its rows in hex. The first row makes the most significant bit."""
    rows = [int(row, 16) for row in text.split()]
    return Linear.of(
        lambda x: sum((x & row).bit_count() % 2 << 15 - i for i, row in enumerate(rows)), 16
    )


L0 = matrix("0888 0444 0222 0111 8088 4044 2022 1011 8808 4404 2202 1101 8880 4440 2220 1110")
L1 = matrix("c010 6008 3004 1802 0c01 0680 0340 8120 8018 400c 2006 1003 0881 04c0 0260 0130")
L2 = matrix("0c01 0680 0340 8120 c010 6008 3004 1802 0881 04c0 0260 0130 8018 400c 2006 1003")
L3 = matrix("8808 4404 2202 1101 8880 4440 2220 1110 0888 0444 0222 0111 8088 4044 2022 1011")


def schedule(b, key, keys):
    k0, k1 = key
    b.step("The whitening key")
    # Bitsliced AVR code adds k0 to the bytes in memory, as this does. Some other implementations
    # leave k0 unpermuted. The paper's vectors fit both, since their k0 is all zeros or all ones.
    keys.append(k0.permute(P_INVERSE))
    for i in range(1, 21):
        b.step("The round key")
        f = list(reversed(k1.split(8)))
        for j, factor in enumerate((193, 165, 81, 197)):
            f[2 * j + 1] += factor * i % 256
        keys.append(b.join(*reversed(f)).permute(P_INVERSE))


def encrypt(b, block, keys):
    b.step("Pre-whitening")
    x = block[0].permute(P_INVERSE) ^ keys[0]
    for i in range(1, 21):
        b.step("Key addition")
        x ^= keys[i]
        b.step("Substitution layer")
        x = x.substitute(S)
        if i < 20:
            b.step("Linear layer")
            x3, x2, x1, x0 = x.permute(P).split(16)
            x = b.join(x3.transform(L3), x2.transform(L2), x1.transform(L1), x0.transform(L0))
            x = x.permute(P_INVERSE)
    b.step("Post-whitening")
    return ((x ^ keys[0]).permute(P),)


PRIDE = Cipher(
    name="pride",
    block=Format(1, 64, "big"),
    key=Format(2, 64, "big"),
    schedule=schedule,
    encrypt=encrypt,
    # From the paper's Appendix J, as the tests of CLAASP quote it.
    known_answers=[
        ("00000000000000000000000000000000", "0000000000000000", "82b4109fcc70bd1f"),
        ("ffffffffffffffff0000000000000000", "0000000000000000", "28f19f97f5e846a9"),
        ("0000000000000000fedcba9876543210", "0123456789abcdef", "d1372929712d336e"),
    ],
)
