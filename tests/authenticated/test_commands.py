"""What the commands say of forgeries and of sizes that a standard forbids."""

from pathlib import Path

import pytest
from command_line import lwcgen

KEY, NONCE = ("--key", "00" * 16), ("--nonce", "01" * 13)


@pytest.mark.parametrize(
    "options",
    [
        ("ascon", "--nonce", "01" * 16),
        ("aes", "--mode", "ccm", *NONCE),
        ("prince", "--mode", "eax", *NONCE),
    ],
)
def test_a_forged_message_gives_an_error_and_no_output(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = (*options, *KEY, "--ad", "aa")
    sealed = lwcgen("encrypt", *options, "--data", "c0ffee").stdout.strip()
    assert lwcgen("decrypt", *options, "--data", sealed).stdout == "c0ffee\n"
    for forged in (f"{int(sealed, 16) ^ 1:0{len(sealed)}x}", sealed[:-2], sealed[:4]):
        result = lwcgen("decrypt", *options, "--data", forged, "-o", "plain", status=1)
        assert "tag" in result.stderr
        assert (result.stdout, list(Path().iterdir())) == ("", [])


def test_a_tag_is_checked_at_the_agreed_size_alone():
    options = ("aes", *KEY, "--data", "c0ffee")
    tag = lwcgen("tag", *options).stdout.strip()
    lwcgen("tag", *options, "--check", tag)
    assert "must have 16" in lwcgen("tag", *options, "--check", tag[:8], status=1).stderr
    lwcgen("tag", *options, "--check", tag[:8], "--tag-bytes", 4)


def test_digests_are_those_of_the_designers_known_answers():
    assert lwcgen("hash", "ascon-hash256", "--data", "00").stdout.startswith("0728621035af3ed2")
    assert lwcgen("hash", "ascon-xof128", "--data", "00", "--out-bytes", 3).stdout == "51430e\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build speck --mode ccm", "block of 128 bits"),
        ("build speck-32-64 --mode cmac", "64 or 128"),
        ("build aes --mode ccm --tag-bytes 5", "4 to 16 bytes, and an even number"),
        ("build aes --mode ccm --nonce-bytes 14", "7 to 13"),
        ("build prince --mode eax --tag-bytes 9", "4 to 8"),
        ("build aes --mode cmac --tag-bytes 3", "4 to 16"),
        ("build aes --mode ctr --tag-bytes 8", "no tag"),
        ("build aes --mode ccm,eax", "own --prefix"),
        ("build aes --mode cmac,ctr --keys flash", "key of its own"),
        ("build aes --mode cbc --streaming", "CTR, CMAC and the hashes"),
        ("build ascon --mode ctr", "its own mode"),
        ("build ascon --nonce-bytes 12", "nonce of 16 bytes"),
        ("build ascon --keys ram", "no round keys"),
        ("build ascon-hash256 --key 00", "no key"),
        (f"encrypt aes --mode ccm --key {KEY[1]} --data 00", "needs a nonce"),
        (f"encrypt aes --mode cmac --key {KEY[1]} --data 00", "lwcgen tag"),
        (f"tag ascon --key {KEY[1]} --data 00", "needs a block cipher"),
        ("hash aes --data 00", "no hash"),
    ],
)
def test_what_is_not_allowed_is_refused_with_what_is(arguments, message):
    result = lwcgen(*arguments.split(), status=2)
    assert message in result.stderr
    assert len(result.output.splitlines()) == 1


def test_ccm_refuses_a_message_that_it_cannot_count(tmp_path):
    (path := tmp_path / "long").write_bytes(bytes(65536))
    result = lwcgen("encrypt", "aes", "--mode", "ccm", *KEY, *NONCE, "-i", path, status=2)
    assert "shorter nonce" in result.stderr
