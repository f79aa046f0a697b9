"""HIGHT: Hong, Sung, Hong, Lim, Lee, Koo, Lee, Chang, Lee, Jeong, Kim, Kim and Chee, CHES 2006."""

from lwcgen.model import Cipher, Format


def deltas():
    s = [0, 1, 0, 1, 1, 0, 1]
    for i in range(127):
        s.append(s[i + 3] ^ s[i])
    return [sum(s[i + j] << j for j in range(7)) for i in range(128)]


DELTA = deltas()


def f0(x):
    return x.rotl(1) ^ x.rotl(2) ^ x.rotl(7)


def f1(x):
    return x.rotl(3) ^ x.rotl(4) ^ x.rotl(6)


def schedule(b, key, keys):
    """Keys 0 to 7 are the whitening keys, and the 128 subkeys follow."""
    mk = key
    for i in range(8):
        keys.append(mk[i + 12] if i < 4 else mk[i - 4])
    for i in range(8):
        for j in range(8):
            keys.append(mk[(j - i) % 8] + DELTA[16 * i + j])
        for j in range(8):
            keys.append(mk[(j - i) % 8 + 8] + DELTA[16 * i + j + 8])


def whiten(x, wk):
    return [x[0] + wk[0], x[1], x[2] ^ wk[1], x[3], x[4] + wk[2], x[5], x[6] ^ wk[3], x[7]]


def encrypt(b, block, keys):
    x = whiten(block, [keys[j] for j in range(4)])
    for i in range(32):
        sk = [keys[8 + 4 * i + j] for j in range(4)]
        x = [
            x[7] ^ (f0(x[6]) + sk[3]),
            x[0],
            x[1] + (f1(x[0]) ^ sk[0]),
            x[2],
            x[3] ^ (f0(x[2]) + sk[1]),
            x[4],
            x[5] + (f1(x[4]) ^ sk[2]),
            x[6],
        ]
    return whiten(x[1:] + x[:1], [keys[4 + j] for j in range(4)])


HIGHT = Cipher(
    name="hight",
    block=Format(8, 8, "little"),
    key=Format(16, 8, "little"),
    schedule=schedule,
    encrypt=encrypt,
    # The paper's first two, as FELICS has them: byte 0 first, the reverse of the printed order.
    known_answers=[
        ("ffeeddccbbaa99887766554433221100", "0000000000000000", "f2034fd9ae18f400"),
        ("00112233445566778899aabbccddeeff", "7766554433221100", "d8e643e5729fce23"),
    ],
)
