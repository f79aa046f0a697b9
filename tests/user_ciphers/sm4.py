"""SM4: the Chinese standard GB/T 32907-2016, put into English by Diffie and Ledin
(ePrint 2008/329)."""

from lwcgen.model import Cipher, Format, SBox

TABLE = bytes.fromhex(
    "d690e9fecce13db716b614c228fb2c05 2b679a762abe04c3aa44132649860699"
    "9c4250f491ef987a33540b43edcfac62 e4b31ca9c908e89580df94fa758f3fa6"
    "4707a7fcf37317ba83593c19e6854fa8 686b81b27164da8bf8eb0f4b70569d35"
    "1e240e5e6358d1a225227c3b01217887 d40046579fd327524c3602e7a0c4c89e"
    "eabf8ad240c738b5a3f7f2cef96115a1 e0ae5da49b341a55ad933230f58cb1e3"
    "1df6e22e8266ca60c02923ab0d534e6f d5db3745defd8e2f03ff6a726d6c5b51"
    "8d1baf92bbddbc7f11d95c411f105ad8 0ac13188a5cd7bbd2d74d012b8e5b4b0"
    "8969974a0c96777e65b9f109c56ec684 18f07dec3adc4d2079ee5f3ed7cb3948"
)
S = SBox(list(TABLE))
FK = [0xA3B1BAC6, 0x56AA3350, 0x677D9197, 0xB27022DC]
CK = [int.from_bytes(bytes((4 * i + j) * 7 % 256 for j in range(4)), "big") for i in range(32)]


def t(a):
    x = a.substitute(S)
    return x ^ x.rotl(2) ^ x.rotl(10) ^ x.rotl(18) ^ x.rotl(24)


def t_prime(a):
    x = a.substitute(S)
    return x ^ x.rotl(13) ^ x.rotl(23)


def schedule(b, key, keys):
    k = [key[i] ^ FK[i] for i in range(4)]
    for i in range(32):
        k.append(k[i] ^ t_prime(k[i + 1] ^ k[i + 2] ^ k[i + 3] ^ CK[i]))
        keys.append(k[i + 4])


def encrypt(b, block, keys):
    x = list(block)
    for i in range(32):
        x.append(x[i] ^ t(x[i + 1] ^ x[i + 2] ^ x[i + 3] ^ keys[i]))
    return x[35], x[34], x[33], x[32]


SM4 = Cipher(
    name="sm4",
    block=Format(4, 32, "big"),
    key=Format(4, 32, "big"),
    schedule=schedule,
    encrypt=encrypt,
    # The standard's first example. The ciphertext is that of OpenSSL 3.0.
    known_answers=[
        (
            "0123456789abcdeffedcba9876543210",
            "0123456789abcdeffedcba9876543210",
            "681edf34d206965e86b3e94f536e4246",
        )
    ],
)
