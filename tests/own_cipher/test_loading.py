import ast
import codecs
from pathlib import Path

import pytest
from building_blocks import compile_source, make_budget, verify_source
from command_line import lwcgen

import lwcgen as api
from lwcgen import ciphers, model
from lwcgen.building.options import make_job
from lwcgen.ciphers import CIPHERS, find_cipher, is_built_in, known_answers
from lwcgen.codegen.recipe import Recipe
from lwcgen.explore import remembered
from lwcgen.ir.plan import FULLY, Structure
from lwcgen.ir.steps import cuts_of
from lwcgen.ir.trace import trace_cipher
from lwcgen.kernels import kernels_of
from lwcgen.targets.registry import target_for

BUILT_IN = Path(ciphers.__file__).parent
TOY = """\
from lwcgen.model import *
ROUNDS = 4
def schedule(b, key, keys):
    for i in range(ROUNDS):
        keys.append(key[0].rotl(i))
def encrypt(b, block, keys):
    x, y = block
    for i in range(ROUNDS):
        x, y = y, (x + y) ^ keys[i]
    return x, y
HALVES = Format(2, 16, "big")
TOY = Cipher(name="toy", block=HALVES, key=Format(1, 16, "big"), schedule=schedule, encrypt=encrypt)
"""
ROUND = "x, y = y, (x + y) ^ keys[i]"
ENDING = "encrypt=encrypt)"
# Worked by hand: (1, 2), (2, 2), (2, 6), (6, 12), (12, 26).
RUN, RESULT = ("--key", "0001", "--data", "00010002"), "000c001a"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(old="", new="", name="toy.py"):
        assert old in TOY
        Path(name).write_text(TOY.replace(old, new, 1), encoding="utf-8")
        return name

    return write


def with_answer(*answer):
    return ENDING, f"encrypt=encrypt, known_answers=[{answer}])"


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        (ROUND, "x, y = y, (x + y", 9, "SyntaxError"),
        (ROUND, "x = z", 9, "NameError: name 'z'"),
        (ROUND, "x = 1 // 0", 9, "ZeroDivisionError"),
        (ROUND, "x ^= b.join(x, y)", 9, "words of 16 and 32 bits cannot be combined"),
        (ROUND, "x = y if x & 1 else x", 9, "cannot branch"),
        (ROUND, "x = y if x == 0 else x", 9, "cannot branch"),
        (ROUND, "x = y if x == y else x", 9, "cannot branch"),
        (ROUND, "x = y if x < y else x", 9, "cannot branch"),
        (ROUND, "x = (x + y) % 2**16", 9, "Sums wrap by themselves"),
        (ROUND, "x = x * 3", 9, "make a Linear"),
        (ROUND, "x = multiply(x, 2, 0x13)", 9, "takes plain ints"),
        (ROUND, "x ^= multiply(2, 2, 0x3)", 9, "includes its top bit"),
        (ROUND, "x = known_sbox('present')(x)", 9, "Use word.substitute"),
        (ROUND, "x, y = x", 9, "word.split"),
        (ROUND, "print(f'{x:04x}')", 9, "lwcgen trace"),
        (ROUND, "x ^= block", 9, "unpack them"),
        (ROUND, "x = keys[1:]", 9, "cannot be sliced"),
        ("key[0].rotl(i))", "key[0].rotl(i), key[0])", 9, "as keys[0, 0] to keys[0, 1]"),
        (ROUND, "x = [1, 2][x]", 9, "use word.substitute"),
        (ROUND, "x = x.rotl(y)", 9, "or a distance"),
        (ROUND, "x = x << 17", 9, "cannot be shifted by 17"),
        (ROUND, "x ^= 1 << 16", 9, "0x10000 is not a word of 16 bits"),
        (ROUND, "x, y = x.split(4)", 9, "cannot split"),
        (ROUND, "x = (x ^ keys[i]).substitute([0, 1, 1, 3])", 9, "has 0x1 twice and lacks 0x2"),
        (ROUND, "x = x.substitute(SBox([0, 1, 1, 3]).inverse())", 9, "not a permutation"),
        (ROUND, "x = x.substitute([0, 1, 2])", 9, "not a power of two"),
        (ROUND, "x = x.substitute(range(8))", 9, "substitute_columns"),
        (ROUND, "x = x.permute([0, 1, 1, 3])", 9, "has 1 twice, and nothing moves to cell 2"),
        (ROUND, "x = x.permute(range(1, 17))", 9, "count from 0 to 15"),
        (ROUND, "x = x.transform(Linear.of(lambda v: v << 1, 16))", 9, "more than 16 bits"),
        (ROUND, "x ^= keys[i + 1]", 9, "round key 4 was never made"),
        (ROUND, "x ^= keys[i, 1]", 9, "round key 0 has no word 1"),
        (ROUND, "keys.append(x)", 9, "only the key schedule"),
        (ROUND, "x = b.join(x, 0)", 9, "plain int"),
        (ROUND, "x = b.repeat(2, (x, y), lambda n, x, y: x)", 9, "must be 2 words of 16 bits"),
        (ROUND, "x, y = y, x", 6, "depends on no round key"),
        (ROUND, "while True: x ^= 1", 9, "more than 100,000 operations"),
        ("ROUNDS = 4", "f = lambda: f(); f()", 2, "RecursionError"),
        (ROUND, "for _ in range(4400): x = x.rotl(1) ^ keys[i]", 6, "more than 16,000 steps"),
        ("return x, y", "return x", 6, "must be 2 words of 16 bits, but is 1 word of"),
        ("return x, y", "return x, b.join(x, y)", 6, "is 2 words of 16, 32 bits"),
        ("return x, y", "return x, 0", 6, "plain int"),
        ("return x, y", "return x, x", 6, "one word twice"),
        (ROUND, "x, y = y ^ keys[i], keys[i]", 6, "leaves out part of the block"),
        ("return x, y", "pass", 6, "Is a return missing?"),
        ("encrypt(b, block", "encrypt(block", 6, "three arguments: (b, block, keys)"),
        ("keys.append(key[0].rotl(i))", "keys.append(i)", 5, "plain int"),
        ("keys.append(key[0].rotl(i))", "keys.append(key)", 5, "Unpack it with *"),
        ("keys.append(key[0].rotl(i))", "pass", 3, "makes no round key"),
        ("keys.append(key[0].rotl(i))", "while 1: keys.append(*key)", 5, "over 4096 bytes"),
        ("ROUNDS = 4", "import sys; sys.exit(0)", 2, "the file exits"),
        ("ROUNDS = 4", "LWCGEN_FORMAT = 2; from lwcgen.model import Later", 2, "up to format 1"),
        ("Format(2, 16", "Format(2, 12", 11, "cannot have 12 bits"),
        ("Format(2, 16", "Format(101, 16", 12, "the limit is 1600"),
        ('"big")\n', '"be")\n', 11, '"big" or "little"'),
        ('name="toy"', 'name="../toy"', 12, "file names and C symbols"),
        ("block=HALVES", "block=32", 12, "block must be a Format"),
        (*with_answer("00", "00010002", RESULT), 12, "known answer 1, the key must be 2 bytes"),
        (*with_answer(1, 2, 3), 12, "hex digits in quotes"),
    ],
)
def test_a_mistake_is_one_message_at_its_line(toy, old, new, line, message):
    output = lwcgen("build", toy(old, new), status=2).output
    assert output.startswith(f"Error: toy.py, line {line}: ")
    assert message in output
    assert output.count("\n") == 2


def test_a_word_cannot_leak_from_the_schedule_into_the_rounds(toy):
    text = TOY.replace("keys.append(", "global k; k = key[0]; keys.append(")
    Path("leak.py").write_text(text.replace("keys[i]", "k"))
    assert "line 9: this is not a word of this" in lwcgen("build", "leak.py", status=2).output


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("empty.py", "", "defines no cipher"),
        ("binary.py", "\0\1", "binary.py"),
        ("deep.py", "x = " + "(" * 500, "SyntaxError"),
        ("huge.py", "#" * (2**20 + 1), "over the limit of 1 MiB"),
        ("a\nb.py", TOY, "cannot go into"),
        ("a*/b.py", TOY, "cannot go into"),
        ("a/*b.py", TOY, "cannot go into"),
    ],
    ids=lambda value: value[:12],
)
def test_files_that_are_refused(tmp_path, name, text, message):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text(text)
    assert message in lwcgen("build", path, status=2).output


def test_a_missing_file():
    assert "cannot read absent.py" in lwcgen("build", "absent.py", status=2).output


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + TOY.encode(),
        TOY.replace("\n", "\r\n").encode(),
        TOY.replace("\n", "\r").encode(),
        TOY.encode("utf-16"),
        f"# coding: latin-1\n# Cannière\n{TOY}".encode("latin-1"),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "latin-1"],
)
def test_files_as_editors_save_them(tmp_path, data):
    (path := tmp_path / "my toy.py").write_bytes(data)
    assert lwcgen("encrypt", path, *RUN).output == f"{RESULT}\n"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_runs_once_for_each_content_and_prints_to_stderr(toy):
    path = toy("ROUNDS = 4", "ROUNDS = 4; print('ran')")
    first, again = (lwcgen("encrypt", path, *RUN) for _ in range(2))
    assert (first.stdout, first.stderr, again.stderr) == (f"{RESULT}\n", "ran\n", "")
    assert lwcgen("encrypt", toy("ROUNDS = 4", "ROUNDS = 1"), *RUN).output == "00020002\n"
    assert api.decrypt(Path(path), bytes.fromhex("00020002"), key="0001").hex() == "00010002"


def test_choosing_among_several_ciphers():
    path = BUILT_IN / "led.py"
    assert "led-64, led-128. Choose one" in lwcgen("build", path, status=2).output
    assert "nearest is 'led-64'" in lwcgen("build", f"{path}:led-65", status=2).output
    assert find_cipher(f"{path}:led-64").file == f"{path}:led-64"


def test_a_namesake_of_a_built_in_cipher_gets_nothing_of_it():
    cipher = find_cipher(f"{BUILT_IN / 'prince.py'}")
    assert cipher.name == "prince"
    assert not (is_built_in(cipher) or known_answers(cipher) or kernels_of(cipher))
    assert find_cipher(CIPHERS["prince"]) is CIPHERS["prince"]


def test_recipes_are_cached_by_what_the_model_does(toy, monkeypatch):
    searches, chooser_for = [], remembered.chooser_for
    monkeypatch.setattr(remembered, "chooser_for", lambda j: searches.append(j) or chooser_for(j))

    def is_searched(old, new):
        searches.clear()
        job = make_job(toy(old, new), direction="encrypt", keys="flash")
        remembered.best_build(target_for(job), make_budget(job))
        return bool(searches)

    assert is_searched("ROUNDS = 4", "ROUNDS = 2")
    assert is_searched("ROUNDS = 4", "ROUNDS = 3")
    assert not is_searched("ROUNDS = 4", "ROUNDS = 1 + 2")


def test_users_text_stays_in_comments(toy):
    hostile = repr("é */ x /* ??/\n.byte 1\r#error \0\\")
    text = TOY.replace(ROUND, f"b.step({hostile}); {ROUND}")
    texts = f"encrypt=encrypt, title={hostile}, byte_order={hostile})"
    Path("odd.py").write_text(text.replace(ENDING, texts), encoding="utf-8")
    source = compile_source(make_job("odd.py"))
    assert verify_source(source).has_tools
    header = source.header([("Bytes", source.job.cipher.byte_order)])
    assert header.split("*/")[0].count("#error") == 2
    assert "; é * / x / * ? ?/ .byte 1 #error\n" in source.assembly(bytes(2))


@pytest.mark.parametrize("name", ["decrypt", "θ"])
def test_any_step_can_become_a_subroutine(toy, name):
    job = make_job(toy(ROUND, f"b.step('{name}'); x = x.rotl(3); b.step('k'); {ROUND}"))
    called = frozenset({cuts_of(trace_cipher(target_for(job).job.cipher).encrypt)[0].name})
    source = compile_source(job, Recipe("model", structure=Structure(FULLY, call_steps=called)))
    assert len(source.compiled.listing.routines) == 4
    assert verify_source(source, under_simavr=False).tally.random_inputs


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (("0100", "00010002", RESULT), "reverse the bytes of the key:"),
        (("0001", "00020001", "001a000c"), "the words of the plaintext, and the order of"),
        (("0001", "00010002", "001a000c"), "reverse the order of the words of the ciphertext:"),
        (("0001", "00010002", "ffffffff"), "not ffffffff. `lwcgen"),
    ],
)
def test_a_wrong_answer_names_its_likely_cause_and_can_be_traced(toy, answer, cause):
    path = toy(*with_answer(*answer))
    output = lwcgen("build", path, status=2).output
    assert "known answer 1 fails" in output and "`lwcgen trace toy.py`" in output
    assert cause in output
    assert f"Expected  {answer[2]}" in lwcgen("trace", path, status=1).output


def test_a_wrong_decryption_is_caught_on_load(toy):
    path = toy(ENDING, "encrypt=encrypt, decrypt=encrypt)")
    assert "decrypt does not undo encrypt" in lwcgen("build", path, status=2).output
    assert "Decryption, from" in lwcgen("trace", path, "--decrypt").output


def test_a_cipher_that_cannot_be_undone_still_encrypts(toy):
    path = toy(ROUND, "x, y = y, (x + (x << 1)) ^ y ^ keys[i]")
    assert "cannot undo line 9 of toy.py" in lwcgen("encrypt", path, *RUN).stderr
    for command in (("decrypt", path, *RUN), ("build", path, "--direction", "both")):
        assert "has no decrypt function" in lwcgen(*command, status=2).output
    assert verify_source(compile_source(make_job(path, scenario=2))).tally.random_inputs


def test_the_trace_shows_each_round_in_the_order_of_the_model(toy):
    lines = lwcgen("trace", toy(), *RUN).output.splitlines()
    rounds = [line.split(ROUND)[1].split() for line in lines if ROUND in line]
    assert [" ".join(words) for words in rounds] == [
        "0002 0002 keys[0] = 0001",
        "0002 0006 keys[1] = 0002",
        "0006 000c keys[2] = 0004",
        "000c 001a keys[3] = 0008",
    ]
    assert lines[-3].startswith("  round 3") and lines[-1] == f"Result    {RESULT}"


def test_the_trace_starts_from_the_first_answer_that_fails(toy):
    answers = [("0001", "00010002", RESULT), ("0002", "00010002", RESULT)]
    path = toy(ENDING, f"encrypt=encrypt, known_answers={answers})")
    assert "by known answer 2" in lwcgen("trace", path, status=1).output
    assert "by known answer 1" in lwcgen("trace", path, "--key", "0001", "--decrypt").output


def test_a_starter_replaces_nothing(tmp_path):
    (path := tmp_path / "mine.py").write_text("# Generated by lwcgen")
    assert "exists" in lwcgen("new", path, status=2).output
    assert path.read_text() == "# Generated by lwcgen"


def test_built_in_models_import_only_the_public_api():
    for path in set(BUILT_IN.glob("*.py")) - {BUILT_IN / "__init__.py"}:
        nodes = (n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom))
        own = {(n.module, a.name) for n in nodes for a in n.names if n.module.startswith("lwcgen")}
        assert own and own <= {("lwcgen.model", name) for name in model.__all__}


def test_the_python_api_checks_and_completes_a_cipher_object():
    exec(TOY.replace('"toy"', '"lea-any"'), names := {"__name__": "mine"})
    assert api.decrypt(names["TOY"], bytes.fromhex(RESULT), key="0001").hex() == "00010002"
    exec(TOY.replace(*with_answer("0002", "00010002", RESULT)), names)
    with pytest.raises(api.InputError, match="known answer 1 fails"):
        api.build(names["TOY"])


def test_without_decryption_a_build_only_encrypts(toy):
    path = toy(ROUND, "x, y = y, (x + (x << 1)) ^ y ^ keys[i]")
    assert list(api.build(path, target="c").files) == ["toy.c", "toy.h", "toy.json"]
    assert make_job(path).directions == ("encrypt",)
