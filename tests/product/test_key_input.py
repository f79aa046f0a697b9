from random import Random

import pytest

from lwcgen import InputError
from lwcgen.ciphers import find_cipher
from lwcgen.key_input import parse_key, read_key_file

CIPHER = find_cipher("speck")
KEY = bytes.fromhex("0001020308090a0b1011121318191a1b")


@pytest.mark.parametrize(
    "text",
    [
        KEY.hex(),
        KEY.hex().upper(),
        KEY.hex(" "),
        KEY.hex(":"),
        "{" + ", ".join(f"0x{byte:02x}" for byte in KEY) + "};",
        ",".join(f"${byte:02X}" for byte in KEY),
    ],
)
@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_forms_of_one_key(text, encoding, tmp_path):
    assert parse_key(CIPHER, text) == KEY
    (tmp_path / "key").write_bytes(f"{text}\r\n".encode(encoding))
    assert read_key_file(CIPHER, tmp_path / "key") == KEY


def test_random_raw_keys_read_as_they_are(tmp_path):
    random = Random(0)
    for key in (b"\xff\xfe" + KEY[2:], b"\n" + KEY[1:], *(random.randbytes(16) for _ in range(99))):
        (tmp_path / "key").write_bytes(key)
        assert read_key_file(CIPHER, tmp_path / "key") == key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has 0 bytes"),
        (KEY.hex()[1:], "31 hex digits"),
        (KEY.hex()[:16], "has 8 bytes"),
        ("0x" + KEY.hex(), "byte order is not clear"),
        ("1b1a1918 13121110 0b0a0908 03020100", "byte order is not clear"),
        ("0 1 2 3 8 9 a b 10 11 12 13 18 19 1a 1b", "two hex digits"),
        ("my secret key!!!", "not a hex digit"),
        ("00" * 3000, "over 4096"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_key(CIPHER, text)


def test_a_file_of_16_digits_is_not_taken_for_16_bytes(tmp_path):
    (tmp_path / "key").write_text(KEY.hex()[:16])
    with pytest.raises(InputError, match="32 hex digits"):
        read_key_file(CIPHER, tmp_path / "key")


def test_damaged_text_gives_a_whole_key_or_a_message_without_it():
    random, accepted = Random(1), 0
    for _ in range(2000):
        text = list(KEY.hex(" ") if random.getrandbits(1) else KEY.hex())
        position = random.randrange(len(text))
        text[position : position + random.randint(0, 2)] = random.choices("0xf$ ,é\0", k=2)
        try:
            accepted += len(parse_key(CIPHER, "".join(text))) == 16
        except InputError as error:
            assert "1a1b" not in str(error)
            assert "0a0b" not in str(error)
    assert accepted
