from random import Random

import pytest

from lwcgen.ciphers.aes import S as AES
from lwcgen.ir.sbox import SBox
from lwcgen.sbox_search.structure.peeling import peeled


@pytest.mark.parametrize("seed", range(8))
def test_updates_in_place_are_found_again_either_way(seed):
    random = Random(seed)
    bits = random.randint(6, 8)
    table = list(range(1 << bits))
    for target in random.sample(range(bits), bits):
        a, b = random.sample([n for n in range(bits) if n != target], 2)
        flips = random.getrandbits(bits)
        table = [x ^ ((x ^ flips) >> a & (x ^ flips) >> b & 1) << target for x in table]
    places = random.sample(range(bits), bits)
    sbox = SBox(sum((x >> n & 1) << place for n, place in enumerate(places)) ^ 5 for x in table)
    for each in (sbox, sbox.inverse()):
        circuit = peeled(each)
        assert circuit.sbox() == each
        assert len(circuit.gates) <= 6 * bits


def test_an_sbox_with_no_such_form_has_none():
    assert peeled(AES) is None
