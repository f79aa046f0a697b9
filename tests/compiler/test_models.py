import pytest

from lwcgen import InputError
from lwcgen.ciphers import CIPHERS, find_cipher, known_answers
from lwcgen.ir.cipher import Reference
from lwcgen.ir.linear import Linear
from lwcgen.ir.trace import Tracer
from lwcgen.kernels import kernels_of


@pytest.mark.parametrize("name", CIPHERS)
def test_known_answers(name):
    answers = known_answers(CIPHERS[name])
    assert len(answers) >= 4
    for key, plaintext, ciphertext in answers:
        reference = Reference(CIPHERS[name], key)
        assert reference.encrypt(plaintext) == ciphertext
        assert reference.decrypt(ciphertext) == plaintext


def test_simon_and_speck_come_in_ten_sizes_each_and_have_no_kernel():
    families = [name[:5] for name, cipher in CIPHERS.items() if not kernels_of(cipher)]
    assert families.count("simon") == families.count("speck") == 10


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Speck64/128", "speck-64-128"),
        ("speck", "speck-64-128"),
        ("LED128", "led-128"),
        ("led", "led-128"),
        ("led_64", "led-64"),
        ("RECTANGLE", "rectangle-128"),
        ("Rectangle 80", "rectangle-80"),
    ],
)
def test_other_spellings(spelling, name):
    assert find_cipher(spelling).name == name


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b: b.input(16) ^ b.input(32), "cannot be combined"),
        (lambda b: b.input(8) ^ 0x100, "not a word of 8 bits"),
        (lambda b: b.input(24).split(16), "cannot split"),
        (lambda b: bool(b.input(8)), "cannot branch"),
        (lambda _: Linear.of(lambda x: x + 1 & 0xFF, 8), "not linear"),
        (lambda _: Linear.of(lambda x: x >> 1, 8).inverse, "no inverse"),
    ],
)
def test_mistakes_in_a_model_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(Tracer())
