"""Fantomas: Grosso, Leurent, Standaert and Varici, "LS-Designs", FSE 2014.
The S-box's gates, the L-box and the byte order are as in FELICS."""

from lwcgen.model import Cipher, Format, Linear

# What the L-box makes of each single bit, from bit 0 up.
IMAGES = [0xBFFF, 0x6E90, 0x4137, 0xD548, 0x5296, 0xD183, 0xC2B1, 0x496C]
IMAGES += [0x74C2, 0xD324, 0xCE28, 0x6856, 0xE489, 0x6839, 0x5E44, 0x614B]


def lbox(x):
    y = 0
    for i, image in enumerate(IMAGES):
        if x >> i & 1:
            y ^= image
    return y


L = Linear.of(lbox, 16)


def s5(a, b, c, d, e):
    c ^= a & b
    b ^= c
    d ^= a & e
    c ^= d
    a ^= b & d
    e ^= b
    b ^= (c & e) ^ a
    return [a, b, c, d, e]


def s3(x):
    return [x[i] ^ (~x[(i + 1) % 3] & x[(i + 2) % 3]) for i in range(3)]


def sbox(x):
    """Three rounds of an unbalanced MISTY network, on five rows and three."""
    left, right = s5(*x[:5]), x[5:]
    left = [left[i] ^ right[i] for i in range(3)] + [~left[3], ~left[4]]
    right = [row ^ left[i] for i, row in enumerate(s3(right))]
    return s5(*left) + right


def s5_inverse(a, b, c, d, e):
    b ^= (c & e) ^ a
    e ^= b
    a ^= b & d
    c ^= d
    d ^= a & e
    b ^= c
    c ^= a & b
    return [a, b, c, d, e]


def sbox_inverse(x):
    left = s5_inverse(*x[:5])
    right = s3([x[5 + i] ^ left[i] for i in range(3)])  # S3 is its own inverse.
    left = [left[i] ^ right[i] for i in range(3)] + [~left[3], ~left[4]]
    return s5_inverse(*left) + right


def schedule(b, key, keys):
    keys.append(*key)


def encrypt(b, block, keys):
    x = [block[i] ^ keys[0, i] for i in range(8)]
    for r in range(1, 13):
        x[0] ^= lbox(r)
        x = sbox(x)
        x = [row.transform(L) for row in x]
        x = [x[i] ^ keys[0, i] for i in range(8)]
    return x


def decrypt(b, block, keys):
    x = block
    for r in range(12, 0, -1):
        x = [x[i] ^ keys[0, i] for i in range(8)]
        x = [row.transform(L.inverse()) for row in x]
        x = sbox_inverse(x)
        x[0] ^= lbox(r)
    return [x[i] ^ keys[0, i] for i in range(8)]


FANTOMAS = Cipher(
    name="fantomas",
    block=Format(8, 16, "little"),
    key=Format(8, 16, "little"),
    schedule=schedule,
    encrypt=encrypt,
    decrypt=decrypt,
    # From FELICS, Fantomas_128_128_v01.
    known_answers=[
        (
            "00112233445566778899aabbccddeeff",
            "000102030405060708090a0b0c0d0e0f",
            "10219a0486518afe60d262b883491356",
        ),
        ("ff" * 16, "00" * 16, "3c32bf7c318d95bd95b7b67f2ac02ca3"),
    ],
)
