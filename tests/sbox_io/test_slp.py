"""NIST's straight-line programs, in and out."""

from random import Random

import pytest
from sbox_search_support import TRUTH, random_circuit, run_cli

from lwcgen.errors import InputError
from lwcgen.sbox_search import Goal, Result, SBox, export_text, read_circuit

TOFFOLI = SBox([0, 1, 2, 3, 4, 5, 7, 6])
TEXT = """% A Toffoli gate
begin circuit toffoli
Inputs: U0:U2
Outputs: S0:S2
Internal: t1:t2
GateSyntax: GateName Output Inputs
begin SLP
NAND t1 U0 U1  # the two highest bits
XNOR S2 t1 U2
XNOR t2 U1 0
NOT S1 t2
EQUAL S0 U0
end SLP
end circuit
"""


def read(text, sbox, folder, encoding="utf-8"):
    (path := folder / "circuit.slp").write_bytes(text.encode(encoding))
    return read_circuit(path, sbox)


def test_random_circuits_come_back_as_they_went(tmp_path):
    random = Random(0)
    for _ in range(40):
        circuit = random_circuit(
            random, random.randint(1, 8), 20, random.randint(1, 8), list(TRUTH)
        )
        sbox = circuit.sbox()
        text = export_text(Result(sbox, Goal(gates=list(TRUTH)), circuit), "slp")
        assert read(text, sbox, tmp_path).computes(sbox)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bits_may_be_listed_from_either_end(encoding, tmp_path):
    for text in (TEXT, TEXT.replace("U0:U2", "U2 U1 U0").replace("S0:S2", "S2:S0")):
        assert read(text.replace("\n", "\r\n"), TOFFOLI, tmp_path, encoding).computes(TOFFOLI)


def test_a_search_improves_it(tmp_path):
    (path := tmp_path / "c.slp").write_text(TEXT)
    assert "Cost (gates): 2, proved" in run_cli("search", "01234576", "--improve", path).stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("U0:U2", "U0:U999", "maps 1000 bits"),
        ("Outputs: S0:S2", "", "names no outputs"),
        ("NOT S1 t2", "MUX S1 t2 U0 U1", "line 11"),
        ("NOT S1 t2", "NOT S1 t3", "reads t3 before"),
        ("EQUAL S0 U0", "", "never sets its output s0"),
        ("end SLP\nend circuit\n", "", "cut short"),
        ("end circuit\n", TEXT, "second circuit"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(TEXT.replace(old, new), TOFFOLI, tmp_path)
