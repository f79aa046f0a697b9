"""Loops over the message: lwcgen's own, a compiler's, and ones that are wrong at a few lengths."""

import subprocess

import pytest
from edited_builds import built, edited, verdict_on

LESS_ONE_AT = "cpi r22, {}\nldi r30, {}\ncpc r23, r30\nin r30, 0x3f\nlsr r30\nandi r30, 1\n"
LESS_ONE_AT += "sub r22, r30\nsbc r23, r1\n"


def test_a_count_that_loses_its_high_bits_is_refuted(tmp_path):
    file = built(tmp_path, "speck-32-64", mode="ctr")
    result = verdict_on(edited(file, r"(; Add the keystream to the data)", r"andi r23, 1\n\1"))
    assert (result["verdict"], result["check"]) == ("refuted", "length")
    assert len(result["input"]["data"]) // 2 > 512


@pytest.mark.parametrize("length", [101, 1234])
def test_one_length_that_goes_wrong_without_a_branch_is_refuted(tmp_path, length):
    spoil = LESS_ONE_AT.format(length % 256, length // 256)
    file = edited(built(tmp_path, "speck-32-64", mode="ctr"), "^p_ctr_crypt:\n", rf"\g<0>{spoil}")
    result = verdict_on(file)
    assert (result["verdict"], len(result["input"]["data"]) // 2) == ("refuted", length)


def test_a_length_too_long_to_simulate_leaves_it_unknown(tmp_path):
    spoil = LESS_ONE_AT.format(0x40, 0x9C)
    file = edited(built(tmp_path, "speck-32-64", mode="ctr"), "^p_ctr_crypt:\n", rf"\g<0>{spoil}")
    result = verdict_on(file)
    assert (result["verdict"], result["every_length"]) == ("unknown", False)
    assert result["lengths"] == [0, 1, 3, 4, 5, 7, 8, 12, 13]
    assert "proved only for lengths of 0, 1, 3" in result["summary"]


SPECK = """
#include <stddef.h>
#include <stdint.h>
void p_expand_key(uint16_t *rk, const uint16_t *key)
{
    static uint16_t l[3];
    uint16_t k = key[0];
    l[0] = key[1], l[1] = key[2], l[2] = key[3];
    for (uint8_t i = 0, j = 0; i < 22; i++, j = j == 2 ? 0 : j + 1) {
        rk[i] = k;
        l[j] = ((l[j] >> 7 | l[j] << 9) + k) ^ i;
        k = (k << 2 | k >> 14) ^ l[j];
    }
}
static void __attribute__((noinline)) encrypt(void *block, const uint16_t *rk)
{
    uint16_t *b = block;
    for (uint8_t i = 0; i < 22; i++) {
        b[1] = ((b[1] >> 7 | b[1] << 9) + b[0]) ^ rk[i];
        b[0] = (b[0] << 2 | b[0] >> 14) ^ b[1];
    }
}
static uint8_t stream[4];
static inline void next(uint8_t *counter, const uint16_t *rk)
{
    for (uint8_t i = 0; i < 4; i++) stream[i] = counter[i];
    counter[3]++;
    encrypt(stream, rk);
}
"""
ECB = "void p_ecb_encrypt(uint8_t *d, size_t n, const uint16_t *rk) {%s}"
CTR = "void p_ctr_crypt(uint8_t *d, size_t n, uint8_t *c, const uint16_t *rk) {%s}"
LOOPS = {
    "counting down": ECB % "for (; n; n--, d += 4) encrypt(d, rk);",
    "to an end pointer": ECB % "for (uint8_t *end = d + 4 * n; d < end; d += 4) encrypt(d, rk);",
    "three at a time": ECB
    % """for (; n >= 3; n -= 3, d += 12) encrypt(d, rk), encrypt(d + 4, rk), encrypt(d + 8, rk);
    while (n--) encrypt(d, rk), d += 4;""",
    "byte by byte": CTR
    % "for (uint8_t i = 4; n; n--) { if (i == 4) next(c, rk), i = 0; *d++ ^= stream[i++]; }",
    "tested last": CTR
    % """if (n) do { next(c, rk); uint8_t m = n < 4 ? n : 4;
    for (uint8_t i = 0; i < m; i++) *d++ ^= stream[i]; n -= m; } while (n);""",
}


def verdict_on_c(folder, function, optimisation="-Os", status=0):
    """A compiler stands in for someone who writes assembly in their own way."""
    command = ["avr-gcc", "-mmcu=atmega128", optimisation, "-std=gnu99", "-S", "-xc", "-"]
    subprocess.run([*command, "-o", folder / "p.S"], input=SPECK + function, text=True, check=True)
    mode = ("ctr", "--counter-bytes", "1") if "ctr" in function else ("ecb",)
    return verdict_on(folder / "p.S", "--cipher", "speck-32-64", "--mode", *mode, status=status)


@pytest.mark.parametrize("optimisation", ["-Os", "-O2"])
@pytest.mark.parametrize("shape", LOOPS)
def test_a_compilers_loops_are_proved(tmp_path, shape, optimisation):
    assert verdict_on_c(tmp_path, LOOPS[shape], optimisation)["every_length"]


@pytest.mark.parametrize(
    ("body", "least"),
    [
        ("for (; n; n--, d += 4) if (n != 300) encrypt(d, rk);", 300),
        ("for (uint8_t i = 0; n; n--, d += 4) if (++i != 200) encrypt(d, rk);", 200),
        ("for (n &= 0x1ff; n; n--, d += 4) encrypt(d, rk);", 512),
    ],
)
def test_a_block_that_only_long_messages_miss_is_refuted(tmp_path, body, least):
    result = verdict_on_c(tmp_path, ECB % body, status=1)
    assert result["verdict"] == "refuted"
    assert len(result["input"]["data"]) // 8 >= least


def test_a_right_loop_with_no_invariant_is_unknown(tmp_path):
    body = "for (size_t i = 0; i < n; i++) encrypt(d + 4 * (n - 1 - i), rk);"
    result = verdict_on_c(tmp_path, ECB % body, status=1)
    assert (result["verdict"], result["lengths"]) == ("unknown", [0, 4, 8, 12])


def test_a_count_of_its_own_that_goes_wrong_late_is_not_proved(tmp_path):
    body = "for (uint16_t i = 0; n; n--, d += 4) if (++i != 9000) encrypt(d, rk);"
    assert verdict_on_c(tmp_path, ECB % body, status=1)["verdict"] == "unknown"
