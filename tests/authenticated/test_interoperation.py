"""Firmware under simavr against PyCryptodome, at the lengths where implementations go wrong."""

import json
from itertools import count, product
from pathlib import Path
from random import Random

import pytest
from Crypto.Cipher import AES
from Crypto.Hash import CMAC
from device import device

import lwcgen

KEY = bytes(range(0x40, 0x50))
PUBLISHED = json.loads(Path(__file__).with_name("published.json").read_text())
LENGTHS = (0, 1, 15, 16, 17, 32, 33, 255, 256, 257)
AD_LENGTHS = (0, 1, 13, 14, 15, 16, 17, 30, 31, 256)
KEYS = {
    "ram": ("uint8_t keys[P_ROUND_KEY_BYTES]; p_expand_key(keys, key);", ", keys"),
    "on-the-fly": ("", ", key"),
    "flash": ("", ""),
}


def build(cipher, keys, **options):
    baked = {"key": KEY} if keys == "flash" else {}
    built = lwcgen.build(cipher, prefix="p", keys=keys, require_simavr=True, **baked, **options)
    assert built.report["proof"]["verdict"] == "proved"
    return built


def sealing(cipher, keys, **options):
    start, argument = KEYS[keys]
    arguments = f"data, bytes, ad, ad_bytes, nonce, tag{argument}"
    call = f"result = choice ? p_open({arguments}) : p_seal({arguments});"
    return device(build(cipher, keys, **options), start + call)


def pycryptodome(mode, nonce, ad, data, tag_bytes, key=KEY):
    cipher = AES.new(key, getattr(AES, f"MODE_{mode.upper()}"), nonce=nonce, mac_len=tag_bytes)
    cipher.update(ad)
    return cipher.encrypt_and_digest(data)


def flipped(octets, index):
    return bytes(byte ^ (n == index) << index % 8 for n, byte in enumerate(octets))


def check_both_ways(call, message, sealed, tag):
    sent = call(**message, tag=bytes(len(tag)), key=KEY)
    assert (sent["data"], sent["tag"], sent["result"]) == (sealed, tag, False)
    received = call(1, **message | {"data": sealed}, tag=tag, key=KEY)
    assert (received["data"], received["result"]) == (message["data"], False)


def check_forgeries(call, message):
    sent = {name: own for name, own in call(**message, key=KEY).items() if name in message}
    cycles = set()
    for name, index in ((name, n) for name, own in sent.items() for n in range(len(own))):
        left = call(1, **sent | {name: flipped(sent[name], index)}, key=KEY)
        assert (left["data"], left["result"]) == (bytes(len(sent["data"])), True)
        cycles.add(left["cycles"])
    assert len(cycles) == 1


@pytest.mark.parametrize(
    ("mode", "keys", "nonce_bytes", "tag_bytes"),
    [
        ("ccm", "ram", 13, 8),
        ("ccm", "flash", 7, 16),
        ("eax", "ram", 16, 16),
        ("eax", "on-the-fly", 17, 5),
    ],
)
def test_aes_seals_and_opens_as_pycryptodome_does(mode, keys, nonce_bytes, tag_bytes):
    random, sizes = Random(0), {"nonce_bytes": nonce_bytes, "tag_bytes": tag_bytes}
    with sealing("aes", keys, mode=mode, **sizes) as call:
        for lengths in product(LENGTHS, AD_LENGTHS):
            data, ad, nonce = map(random.randbytes, (*lengths, nonce_bytes))
            message = {"data": data, "ad": ad, "nonce": nonce}
            check_both_ways(call, message, *pycryptodome(mode, nonce, ad, data, tag_bytes))
        check_forgeries(
            call, {"data": b"x" * 19, "ad": b"v1", "nonce": nonce, "tag": data[:tag_bytes]}
        )


def test_the_counter_of_eax_carries_wherever_the_nonce_puts_it():
    def first_counter(nonce):
        return CMAC.new(KEY, bytes(16) + nonce, AES).digest()

    nonce = next(
        n for n in (i.to_bytes(16) for i in count()) if first_counter(n)[-2:] == b"\xff\xff"
    )
    message = {"data": bytes(40), "ad": b"", "nonce": nonce}
    with sealing("aes", "ram", mode="eax", nonce_bytes=16, tag_bytes=16) as call:
        check_both_ways(call, message, *pycryptodome("eax", nonce, b"", bytes(40), 16))


@pytest.mark.parametrize(
    ("cipher", "keys", "options"),
    [
        ("ascon", "on-the-fly", {}),
        ("ascon", "flash", {}),
        ("speck", "flash", {"mode": "eax"}),
        (Path(__file__).parents[1] / "user_ciphers/xtea.py", "ram", {"mode": "eax"}),
    ],
)
def test_other_ciphers_agree_with_the_other_end(cipher, keys, options):
    random, size = Random(1), 8 if options else 16
    with sealing(cipher, keys, **options) as call:
        for lengths in product((0, 7, 8, 9, 16, 33), (0, 1, 8, 16, 17)):
            data, ad, nonce = map(random.randbytes, (*lengths, size))
            sealed = lwcgen.encrypt(cipher, data, key=KEY, nonce=nonce, ad=ad, **options)
            message = {"data": data, "ad": ad, "nonce": nonce}
            check_both_ways(call, message, sealed[:-size], sealed[-size:])
        check_forgeries(call, message | {"tag": bytes(size)})


LORAWAN = """
    uint8_t network[P_ROUND_KEY_BYTES], application[P_ROUND_KEY_BYTES];
    p_expand_key(network, key);
    p_expand_key(application, key2);
    if (choice == 0) {
        p_ctr_crypt(data + 25, bytes - 25, nonce, application);
        p_cmac(tag, data, bytes, network);
    } else if (choice == 1) {
        result = p_cmac_verify(tag, data, bytes, network);
    } else {
        p_cmac_context mac;
        p_ctr_context stream;
        p_cmac_start(&mac);
        p_ctr_start(&stream, nonce);
        for (size_t n = 0, done = 0; n < ad_bytes; done += ad[n++]) {
            p_cmac_update(&mac, data + done, ad[n], network);
            p_ctr_update(&stream, data + done, ad[n], application);
        }
        p_cmac_finish(&mac, tag, network);
        p_ctr_finish(&stream);
        for (size_t n = 0; n < sizeof mac; n++) result |= ((uint8_t *)&mac)[n];
        for (size_t n = 0; n < sizeof stream; n++) result |= ((uint8_t *)&stream)[n];
    }
"""


@pytest.fixture(scope="module")
def lorawan():
    built = build("aes", "ram", mode="cmac,ctr", streaming=True, tag_bytes=4)
    assert built.files["p.S"].count("0x63, 0x7c, 0x77") == 1
    with device(built, LORAWAN) as call:
        yield call


def test_a_lorawan_frame_is_reproduced(lorawan):
    (given,) = PUBLISHED["lorawan"]
    frame, network, application, text = (
        bytes.fromhex(given[name])
        for name in ("phy_payload", "nwk_s_key", "app_s_key", "plaintext")
    )
    middle = bytes(5) + frame[1:5] + frame[6:8] + bytes(3)
    first, counter = b"\x49" + middle + bytes([len(frame) - 4]), b"\x01" + middle + b"\x01"
    sent = lorawan(
        data=first + frame[:9] + text, nonce=counter, tag=bytes(4), key=network, key2=application
    )
    assert sent["data"][16:] + sent["tag"] == frame


def test_cmac_for_each_pair_of_top_bits_in_its_subkey(lorawan):
    keys = {
        AES.new(k, AES.MODE_ECB).encrypt(bytes(16))[0] >> 6: k
        for k in map(int.to_bytes, range(40), [16] * 40)
    }
    assert len(keys) == 4
    for key, length in product(keys.values(), LENGTHS):
        data = Random(length).randbytes(length)
        tag = CMAC.new(key, data, AES, mac_len=4).digest()
        assert not lorawan(1, data=data, tag=tag, key=key)["result"]
        assert lorawan(1, data=data, tag=flipped(tag, length % 4), key=key)["result"]


@pytest.mark.parametrize(
    "pieces", [[], [0], [16], [16, 0], [16, 16], [15, 1, 1], [1] * 33, [7, 255, 0, 10, 48]]
)
def test_pieces_give_the_bytes_of_one_call_and_contexts_are_wiped(lorawan, pieces):
    data, counter = Random(2).randbytes(sum(pieces)), b"\xff" * 15 + b"\xfe"
    left = lorawan(
        2, data=data, ad=bytes(pieces), nonce=counter, tag=bytes(4), key=KEY, key2=KEY[::-1]
    )
    stream = AES.new(KEY[::-1], AES.MODE_CTR, nonce=b"", initial_value=counter)
    assert left["data"] == stream.encrypt(data)
    assert left["tag"] == CMAC.new(KEY, data, AES, mac_len=4).digest()
    assert not left["result"]


@pytest.mark.parametrize(
    ("cipher", "name", "size"), [("ascon-hash256", "hash", ""), ("ascon-xof128", "xof", ", 45")]
)
def test_a_hash_in_one_call_and_in_pieces(cipher, name, size):
    statements = f"""
        p_{name}_context context;
        p_{name}(nonce{size}, data, bytes);
        p_{name}_start(&context);
        for (size_t n = 0, done = 0; n < ad_bytes; done += ad[n++])
            p_{name}_update(&context, data + done, ad[n]);
        p_{name}_finish(&context, key{size});
    """
    out = bytes(45 if size else 32)
    with device(build(cipher, None, streaming=True), statements) as call:
        for pieces in ([], [8], [7, 1, 0, 9], [3] * 11):
            data = bytes(range(sum(pieces)))
            left = call(data=data, ad=bytes(pieces), nonce=out, key=out)
            assert left["nonce"] == left["key"] == lwcgen.digest(cipher, data, out_bytes=len(out))


@pytest.mark.parametrize("mode", ["ccm", "eax", "cmac"])
def test_the_reference_gives_the_published_answers(mode):
    for vector in PUBLISHED[mode]:
        v = {name: bytes.fromhex(own) for name, own in vector.items() if name != "source"}
        cipher, options = f"aes-{8 * len(v['key'])}", {"key": v["key"], "tag_bytes": len(v["tag"])}
        if mode == "cmac":
            assert lwcgen.tag(cipher, v["message"], **options) == v["tag"]
            continue
        options |= {"mode": mode, "nonce": v["nonce"], "ad": v["ad"]}
        assert lwcgen.encrypt(cipher, v["plaintext"], **options) == v["ciphertext"] + v["tag"]
        assert lwcgen.decrypt(cipher, v["ciphertext"] + v["tag"], **options) == v["plaintext"]


@pytest.mark.parametrize("length", [0xFEFF, 0xFF00])
def test_ccm_changes_the_form_of_its_length_field(length):
    ad, nonce = bytes(length), bytes(13)
    sealed = lwcgen.encrypt("aes", b"x", key=KEY, mode="ccm", nonce=nonce, ad=ad)
    assert sealed == b"".join(pycryptodome("ccm", nonce, ad, b"x", 16))
