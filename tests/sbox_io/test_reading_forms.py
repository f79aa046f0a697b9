"""Each form that people hold a table in, written here for PRESENT unless a test says otherwise."""

import pytest

from lwcgen.errors import InputError
from lwcgen.sbox_search.known import known_sbox
from lwcgen.sbox_search.reading import Hints, read_many, read_sbox

PRESENT = (12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2)
AES, ASCON, DES = (known_sbox(name).table for name in ("aes", "ascon", "des-s1"))
DES_ROWS = [[DES[row // 2 * 32 + 2 * at + row % 2] for at in range(16)] for row in range(4)]


def each(pattern, between=", ", table=PRESENT):
    return between.join(pattern.format(y, x=x) for x, y in enumerate(table))


def lines(pattern, table=PRESENT):
    return each(pattern, "\n", table) + "\n"


def rows_of(table, width=16):
    return [table[at : at + width] for at in range(0, len(table), width)]


def grid(table, margin, cell="{:02x}", between=" ", step=1):
    return "\n".join(
        margin.format(number * step) + each(cell, between, row)
        for number, row in enumerate(rows_of(table))
    )


DEC, HEX, BARE = each("{}"), each("0x{:X}"), each("{:X}", " ")
INDEX = each("{x:X}", " ")
BACKWARDS = each("4'h{:X}", table=PRESENT[::-1])
SIZED, VHDL_HEX, VHDL_BITS = each("4'h{:X}"), each('x"{:X}"'), each('"{:04b}"')

SOURCE_CODE = {
    "c-octal": f"const char s[16] = {{{each('0{:o}')}}};",
    "c-binary": f"uint8_t s[] = {{{each('0b{:04b}')}}};",
    "c-defined-size": f"#define N 16\nstatic const int s[N] = {{{DEC}}};",
    "c-designated": "int s[16] = {" + ", ".join(each("[{x}] = {}").split(", ")[::-1]) + "};",
    "c-two-dimensions": "int s[4][4] = {{12,5,6,11},{9,0,10,13},{3,14,15,8},{4,7,1,2}};",
    "c-macro": f"#define SBOX {{ \\\n {HEX} \\\n}}",
    "c-string": 'const char *sbox = "' + each("\\x{:02x}", "") + '";',
    "c-characters": "char s[] = {" + each("'\\x{:02x}'") + "};",
    "c-switch": "int s(int x) { switch (x) {\n" + lines("case {x}: return {};") + "} return 0; }",
    "c-assignments": "void init(void) {\n" + lines("s[{x}] = 0x{:x};") + "}",
    "c-in-a-cipher": f"""#include <stdio.h>
        static const uint8_t sbox[16] = {{{HEX}}};
        static const uint8_t rc[12] = {{1, 3, 7, 15, 31, 62, 61, 59, 55, 47, 30, 60}};
        static const uint64_t key = 0x0123456789abcdefULL;
        int main(void) {{ for (int i = 15; i >= 0; i--) {{
            printf("%d {{1,2,3,4}}", i % 4); }} }}""",
    "c++": f"constexpr std::array<std::uint8_t, 16> kS{{{{{HEX}}}}};",
    "c++-casts": f"char s[] = {{{each('static_cast<char>({})')}}};",
    "c-beside-buffers": f"int a = b % 3; int s[] = {{{DEC}}}; char z[8] = {{0,0,0,0,0,0,0,0}};",
    "scheme": f"(define s (vector {each('{}', ' ')}))",
    "c++-vector": f"std::vector<int> s {{{DEC}}};",
    "c#": f"static readonly byte[] S = new byte[16] {{ {each('{:02}')} }};",
    "java": f"private static final byte[] S = {{ {each('(byte) 0x{:02x}')} }};",
    "kotlin": f"val s = byteArrayOf({each('0x{:X}.toByte()')})",
    "kotlin-map": f"val s = mapOf({each('{x} to {}')})",
    "scala": f"val s = Array[Int]({DEC})",
    "chisel": f"val s = VecInit(Seq({each('{}.U(4.W)')}))",
    "swift": f"let s: [UInt8] = [{HEX}]",
    "go": f"var sbox = [16]byte{{{HEX}}}",
    "go-ellipsis": f"sbox := [...]uint8{{\n{DEC},\n}}",
    "rust": f"#[rustfmt::skip]\npub const S: [u8; 16] = [{each('0x{:X}_u8')}];",
    "rust-slice": f"static S: &'static [u8] = &[{each('{}u8')}];",
    "rust-match": "fn s(x: u8) -> u8 { match x {" + each("{x} => {}") + ", _ => panic!() } }",
    "zig": f"const s = [_]u4{{ {DEC} }};",
    "javascript": f"const S = new Uint8Array([{DEC}]);",
    "typescript": f"export const S: readonly bigint[] = [{each('{}n')}] as const;",
    "php": f"<?php $s = array({each('{x} => {}')});",
    "perl": f"my @s = ({DEC});",
    "ruby": f"S = [{HEX}].freeze",
    "lua": f"-- 4 bits {{1, 2, 3, 4}}\nlocal s = {{[0] = {DEC}}}",
    "bash": f"s=({each('{}', ' ')})",
    "python-tuple": f'"""Not [0, 1, 2, 3].\n"""\nS: tuple[int, ...] = (\n{DEC},  # 16\n)',
    "python-dict": "S = {" + each("0x{x:x}: 0x{:x}") + "}",
    "python-pairs": f"S = [{each('({x}, {})')}]",
    "python-bytes": f"S = {bytes(PRESENT)!r}",
    "python-fromhex": f'S = bytes.fromhex("{bytes(PRESENT).hex()}")',
    "python-inverse": f"S = [{DEC}]\nINV = [S.index(x) for x in range(16)]",
    "python-if": "def s(x):\n" + lines("    if x == {x}: return {}"),
    "python-strings": str([f"{y:X}" for y in PRESENT]),
    "numpy": f"S = np.array([{DEC}], dtype=np.uint8)",
    "numpy-printed": f"[{each('{:2}', ' ')}]",
    "numpy-scalars": f"[{each('np.int64({})')}]",
    "sage-printed": f"({DEC})",
    "matlab": "% 4 bits\nS = [12 5 6 11 9 0 10 13 ...\n 3 14 15 8 4 7 1 2];",
    "r": f"s <- c({each('{}L')})",
    "julia": f"const S = UInt8[{HEX}]",
    "mathematica": f"(* {{1, 2, 3, 4}} *)\ns = {{{DEC}}};",
    "magma": f"S := [ {DEC} ];",
    "ocaml": f"let s = [| {each('{}', '; ')} |]",
    "haskell": f"s :: [Word8]\ns = [{HEX}]",
    "haskell-clauses": "s :: Int -> Int\n" + lines("s {x} = {}"),
    "lisp": f"; 4 bits\n(defparameter *s* #({each('#x{:X}', ' ')}))",
    "fortran": f"integer :: s(0:15) = (/ {DEC} /) ! 16 entries",
    "fortran-data": f"DATA S /{DEC}/",
    "elixir": f"@s <<{DEC}>>",
    "pascal": f"const S: array[0..15] of Byte = ({each('${:02X}')});",
    "basic": f"Dim S() As Byte = {{{each('&H{:X}')}}}",
    "ada": f"S : constant Table := ({each('16#{:X}#')});",
    "json-object": '{"sbox": [' + DEC + '], "bits": 4}',
    "json-map": "{" + each('"{x}": {}') + "}",
    "json-records": "[" + each('{{"out": {}, "in": {x}}}') + "]",
    "json-table": '{"name": "mine", "table": "C56B90AD3EF84712"}',
    "json-string": '{"sbox": "C56B90AD3EF84712"}',
    "toml": f"[cipher]\nsbox = [{HEX}]",
    "yaml": "sbox:\n" + lines("  - {}"),
    "gnu-as": f"    .section .progmem\ns: .byte {HEX} ; 16\n    ldi r30, lo8(s)",
    "masm": f"s db {each('0{:X}h')}",
    "pic": "s: addwf PCL, f\n" + lines("  retlw 0x{:02X}"),
    "markdown-fence": f"The 4-bit table:\n```c\nint s[] = {{{DEC}}};\n```",
}

HARDWARE = {
    "sv-unpacked": f"localparam logic [3:0] S [16] = '{{{SIZED}}};",
    "sv-rising": f"logic [3:0] s [0:15] = '{{{SIZED}}};",
    "sv-falling": f"logic [3:0] s [15:0] = '{{{BACKWARDS}}};",
    "sv-packed-falling": f"parameter logic [15:0][3:0] S = {{{BACKWARDS}}};",
    "verilog-memory": "reg [3:0] s [0:15];\ninitial begin\n" + lines("s[{x}] = 4'd{};") + "end",
    "verilog-default": "always @(*) case (x)\n"
    + lines("4'b{x:04b}: begin y <= 4'b{:04b}; end", PRESENT[:15])
    + "default: y <= 4'b0010;\nendcase",
    "verilog-function": "function [3:0] s(input [3:0] x); case (x)\n"
    + lines("{x}: s = {};")
    + "default: s = 4'bxxxx; endcase endfunction",
    "verilog-ternary": "assign y =\n" + lines("(x == 4'd{x}) ? 4'd{} :", PRESENT[:15]) + "4'd2;",
    "verilog-delay": "case (x)\n" + lines("{x}: {{a, b, c, d}} <= #1 4'h{:x};") + "endcase",
    "readmemh": "// 16 words\n" + lines("{:x}"),
    "vhdl-array": "type rom is array (0 to 15) of std_logic_vector(3 downto 0);\n"
    f"constant S : rom := ({VHDL_HEX}); -- 16",
    "vhdl-bits": f"constant S : rom := ({VHDL_BITS});",
    "vhdl-downto": "type rom is array (15 downto 0) of integer;\n"
    f"constant S : rom := ({each('{}', table=PRESENT[::-1])});",
    "vhdl-named": f"constant S : rom := ({each('{x} => to_unsigned({}, 4)')});",
    "vhdl-case": "case x is\n"
    + lines('when x"{x:X}" => y <= x"{:X}";')
    + 'when others => y <= "XXXX";\nend case;',
    "vhdl-select": "with x select y <=\n"
    + lines('"{:04b}" when "{x:04b}",', PRESENT[:15])
    + '"0010" when others;',
    "vhdl-when-else": "y <= " + lines('x"{:X}" when x = x"{x:X}" else', PRESENT[:15]) + 'x"2";',
    "chisel-switch": "switch(x) {\n" + lines("is({x}.U) {{ y := {}.U }}") + "}",
}

PLAIN = {
    "named": f"S = {BARE}",
    "numbered-name": f"Serpent 9: {BARE}",
    "braces": "S = {" + each("{:X}") + "}",
    "prefixed": HEX,
    "colons": each("{:02x}", ":"),
    "dashes": each("{:X}", "-"),
    "pairs-of-digits": "C5 6B 90 AD 3E F8 47 12",
    "underscores": "C56B_90AD_3EF8_4712",
    "split-string": "C56B90AD\n3EF84712",
    "binary": each("{:04b}", " "),
    "floats": lines("{}.0"),
    "savetxt": lines("{:.18e}"),
    "full-stop": f"{DEC}.",
    "subscripts": each("{:X}\u2081\u2086", " "),
    "titled": f"Table 3\nPRESENT (CHES 2007) uses one 4-bit S-box.\n{BARE}\nPage 12",
    "unlabelled-index": f"{INDEX}\n{BARE}",
    "letter-labels": f"a {INDEX}\nb {BARE}",
    "other-labels": f"Eingabe {INDEX}\nAusgabe {BARE}",
    "decimal-index-hex-values": f"x {each('{x}', ' ')}\nS(x) {BARE}",
    "wrapped": "x 0 1 2 3 4 5 6 7\nS C 5 6 B 9 0 A D\nx 8 9 A B C D E F\nS 3 E F 8 4 7 1 2",
    "boxed": f"+--+\n| x | {each('{x:X}', ' | ')} |\n+--+\n| y | {each('{:X}', ' | ')} |\n+--+",
    "applied": lines("S({x}) = {}"),
    "indexed": lines("S[0x{x:X}] = 0x{:X}"),
    "assigned": lines("x={x} y={}"),
    "arrows": lines("{x:X} \u21a6 {:X}"),
    "arrows-in-a-line": each("{x}->{}"),
    "applied-in-a-line": each("S({x}) = {}"),
    "r-csv": '"","x"\n' + "".join(f'"{x + 1}",{y}\n' for x, y in enumerate(PRESENT)),
    "exponents": "x;y\n" + lines("{x:.1E};{:.1E}"),
    "total-row": f"x {INDEX}\nS {BARE}\nTotal {BARE[::-1]}",
    "sentence": f"The S-box is {each('{:X}')}.",
    "named-f": f"f = {BARE}",
    "prefixed-groups": "0xC56B 0x90AD 0x3EF8 0x4712",
    "rows-run-together": f"x {INDEX} S[x] {BARE}",
    "columns-in-turn": "x\n" + lines("{x:X}") + "S(x)\n" + lines("{:X}"),
    "colon-pairs": lines("{x}: {}"),
    "outputs-first": "output,input\n" + lines("{},{x}"),
    "letter-columns": "a,b\n" + lines("{x},{}"),
    "pandas": ",x,y\n" + lines("{x},{x},{}"),
    "two-notations": "x,hex,decimal\n" + lines("{x},0x{0:X},{0}"),
    "notes-column": "x,y,note\n" + lines("{x},{},as printed"),
    "side-by-side": "x y x y\n"
    + "".join(f"{x} {PRESENT[x]} {x + 8} {PRESENT[x + 8]}\n" for x in range(8)),
    "bit-columns": "".join(" ".join(f"{x:04b}|{y:04b}") + "\n" for x, y in enumerate(PRESENT)),
    "bit-columns-lowest-first": "x0,x1,x2,x3,y0,y1,y2,y3\n"
    + "".join(",".join(f"{y:04b}{x:04b}"[::-1]) + "\n" for x, y in enumerate(PRESENT)),
    "pla": ".i 4\n.o 4\n.p 16\n" + lines("{x:04b} {:04b}") + ".e",
    "html": f"<table><caption>Table 1</caption>\n<tr><th>x</th>{each('<td>{x}</td>', '')}</tr>\n"
    f"<tr><th>S(x)</th>\n{lines('<td><b>{}</b></td>')}</tr></table>",
    "latex-set": "$S = \\{" + each("\\mathtt{{{:X}}}") + "\\}$",
    "latex-booktabs": "\n".join(
        [
            r"\begin{tabular}{@{}l*{16}{c}@{}}\toprule",
            "$x$ & " + each("${x:X}_x$", " & ") + r" \\ \cmidrule(lr){2-17}",
            r"$\pi(x)$ &",
            each(r"{{\tt {:x}}}", " & ") + r" \\[2pt]\bottomrule",
            r"\end{tabular}",
        ]
    ),
}
FORMS = SOURCE_CODE | HARDWARE | PLAIN


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_present(form):
    sbox = read_sbox(FORMS[form]).sbox
    assert (sbox.table, sbox.outputs) == (PRESENT, 4)


TOP = each("{x:x}", " ")
LARGER = {
    "bare": (grid(AES, ""), AES),
    "decimal": (grid(AES, "", "{}"), AES),
    "string": (bytes(AES).hex(), AES),
    "string-rows": (grid(AES, "", between=""), AES),
    "labelled": (f"  {TOP}\n" + grid(AES, "{:x} "), AES),
    "nibble-marks": (each("x{x:x}", " ") + "\n" + grid(AES, "{:x}x "), AES),
    "offsets": (each("{x:02x}", " ") + "\n" + grid(AES, "{:02x} ", step=16), AES),
    "dump": (grid(AES, "{:04x}: ", step=16), AES),
    "markdown": (f"| |{TOP}|\n|--|--|\n" + grid(AES, "| **{:x}** | ", between=" | "), AES),
    "signed-bytes": ("byte[] S = {" + each("{}", table=[(y ^ 128) - 128 for y in AES]) + "};", AES),
    "nested": (f"S = {[list(row) for row in rows_of(AES)]}", AES),
    "ascon-wrapped": (
        "".join(
            f"x {each('{:x}', ' ', range(at, at + 16))}\n"
            f"S(x) {each('{:x}', ' ', ASCON[at:][:16])}\n"
            for at in (0, 16)
        ),
        ASCON,
    ),
    "ascon-decimal": (each("{}", " ", ASCON), ASCON),
    "and": ("[0, 0, 0, 1]", (0, 0, 0, 1)),
    "one-bit": ("[1, 0]", (1, 0)),
    "identity": ("0 1 2 3 4 5 6 7\n8 9 a b c d e f", tuple(range(16))),
    "shared-arms": (
        "case (x) 2'd0, 2'd3: y = 1; 2'd1: y = 2; default: y = 0; endcase",
        (1, 2, 0, 1),
    ),
}


@pytest.mark.parametrize("form", LARGER)
def test_other_sizes(form):
    text, table = LARGER[form]
    assert read_sbox(text).sbox.table == table


def test_hex_string_may_be_stated_to_run_backwards():
    assert read_sbox("0x21748FE3DA09B65C", Hints(packed="low-first")).sbox.table == PRESENT


def test_des_rows_in_one_list():
    assert (
        read_sbox(str([y for row in DES_ROWS for y in row]), Hints(rows="outer")).sbox.table == DES
    )


def test_binary_digits_give_the_output_size():
    assert read_sbox("00 -> 000\n01 -> 001\n10 -> 001\n11 -> 011").sbox.outputs == 3


INVERSE = known_sbox("present-inverse").table
SETTLED = {
    "des-array": (f"S1 = {DES_ROWS}", "--rows outer", Hints(rows="outer"), DES),
    "des-bare": (
        "\n".join(each("{}", " ", row) for row in DES_ROWS),
        "--rows outer",
        Hints(rows="outer", base=10),
        DES,
    ),
    "rows-of-an-array": (
        f"int S[2][16] = {{{{{each('{}', table=INVERSE)}}}, {{{DEC}}}}};",
        "--name",
        Hints(name="S[1]"),
        PRESENT,
    ),
    "two-lines": (
        f"{each('{:X}', '', INVERSE)}\nC56B90AD3EF84712",
        "--name",
        Hints(name="line-2"),
        PRESENT,
    ),
    "with-inverse-row": (
        f"x {INDEX}\nS {BARE}\nSinv {each('{:X}', ' ', INVERSE)}",
        "S, Sinv",
        Hints(name="sinv"),
        INVERSE,
    ),
    "headed-sections": (
        f"Inverse\n{each('{:X}', ' ', INVERSE)}\n\nForward\n{BARE}",
        "Inverse, Forward",
        Hints(name="Forward"),
        PRESENT,
    ),
    "two-modules": (
        "module inv(x, y); always @* case (x)\n" + lines("{}: y = {x};") + "endcase endmodule\n"
        "module fwd(x, y); always @* case (x)\n" + lines("{x}: y = {};") + "endcase endmodule",
        "inv, fwd",
        Hints(name="fwd"),
        PRESENT,
    ),
    "slip-beside-a-sound-table": (
        f"sbox = [{DEC[4:]}]\npbox = {list(range(64))}",
        "sbox, pbox",
        Hints(name="pbox"),
        tuple(range(64)),
    ),
    "verilog-integer": (
        "localparam S = 64'h21748FE3DA09B65C;",
        "--packed",
        Hints(packed="low-first"),
        PRESENT,
    ),
    "concatenation": (
        f"wire [63:0] s = {{{SIZED}}};",
        "--packed",
        Hints(packed="high-first"),
        PRESENT,
    ),
    "python-integer": ("S = 0xC56B90AD3EF84712", "--packed", Hints(packed="high-first"), PRESENT),
    "padded-decimal-in-c": (
        f"const int s[] = {{{each('{:02}')}}};",
        "not octal",
        Hints(base=10),
        PRESENT,
    ),
}


@pytest.mark.parametrize("form", SETTLED)
def test_doubt_is_refused_until_a_hint_settles_it(form):
    text, mend, hints, table = SETTLED[form]
    with pytest.raises(InputError, match=mend):
        read_sbox(text)
    assert read_sbox(text, hints).sbox.table == table


REFUSED = {
    "reversed": (f"S = [{DEC}][::-1]", "never run"),
    "shifted": (f"S = [{each('{}', ' ')}] + 1;", "never run"),
    "computed": ("S = [x ^ 5 for x in range(16)]", "no table found"),
    "expression": (f"int s[] = {{{DEC} + 1}};", "'2 \\+ 1' is not a plain number"),
    "conditional": (f"int s[] = {{\n#if A\n{DEC},\n#else\n{DEC}\n#endif\n}};", "#if"),
    "unclosed": ("int s[] = {12, 5, 6, 11, 9, 0, 10, 13", "never closed"),
    "rust-short": ("const S: [u8; 16] = [1, 0, 3, 2, 5, 4, 7, 6];", "16 entries declared, 8"),
    "cycles": ("(0 12 4 9 14 1 5 3)(2 6 10 15)(11 8)(7 13)", "cycles"),
    "negative": (f"[-{DEC}]", "-12 is negative"),
    "too-wide": ("[0, 1, 2, 256]", "limit of 8 bits"),
    "too-long": (str([0, 1] * 256), "limit is 8"),
    "typo-first": ("O 5 6 B 9 C A D 3 E F 8 4 7 1 2", "first value: the letter 'O'"),
    "typo-in-a-column": (lines("{:X}").replace("0", "O"), "line 6, first value"),
    "typo-in-a-string": ("C56B9OAD3EF84712", "the letter 'O'"),
    "fraction": (lines("{}").replace("13", "1.3"), "line 8"),
    "from-one": ("x,y\n" + "".join(f"{x + 1},{y}\n" for x, y in enumerate(PRESENT)), "input 0"),
    "empty-cell": ("x,y\n" + lines("{x},{}").replace("7,13", "7,"), "line 9"),
    "no-outputs": ("input\n" + lines("{x}"), "none has outputs"),
    "empty-outputs": ("input;output\n" + lines("{x};"), "line 2, second value: the cell is empty"),
    "not-available": ("x,y\n" + lines("{x},{}").replace(",13", ",n/a"), "line 9.*'n/a'"),
    "half-a-case": ("case (x)\n" + lines("4'h{x:X}: y = {};", PRESENT[:8]) + "endcase", "missing"),
    "wildcard-arm": (
        "casez (x)\n" + lines("4'd{x}: y = {};", PRESENT[:8]) + "4'b11??: y = 3; default: y = 0;",
        "not a plain number",
    ),
    "computed-arm": (
        "case (x)\n" + lines("4'd{x}: y = {};", PRESENT[:14]) + "4'd14: y = ~x; default: y = 0;",
        "14, 15 are missing",
    ),
    "deep": ("[" * 100 + DEC + "]" * 100, "nest more than 64"),
    "misspelt-name": ("presnet", "nearest is 'present'"),
    "no-file": ("tables/mine.csv", "no file tables/mine.csv"),
    "empty": ("", "no table found"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_fault_is_named(form):
    text, message = REFUSED[form]
    with pytest.raises(InputError, match=message):
        read_sbox(text)


GIFT = known_sbox("gift").table
LISTS = {
    "names": ("present\n# a comment\nGIFT\n", ["present", "gift"]),
    "names-in-a-line": ("present, gift", ["present", "gift"]),
    "mixed": (f"name\npresent\n{each('{:X}', '', GIFT)}\n", ["present", "line-3"]),
    "peigen": (f"A,0ed9_3687_a74c_659a\nB,{bytes(GIFT).hex()}", ["A", "B"]),
    "same-name": (f"S,{BARE}\nS,{each('{}', table=GIFT)}", ["S#1", "S#2"]),
    "headed": (f"PRESENT\n{BARE}\nGIFT\n{each('{:X}', ' ', GIFT)}", ["PRESENT", "GIFT"]),
    "unnamed": (f"{DEC}\n{each('{}', table=GIFT)}", ["line-1", "line-2"]),
    "csv": (f'gates,name,table\n14,p 1,"{DEC}"\n11,g 2,{each("{}", " ", GIFT)}', ["p 1", "g 2"]),
    "json": (f'{{"p": [{DEC}], "g": {list(GIFT)}}}', ["p", "g"]),
    "json-lines": (
        f'{{"name": "p", "table": [{DEC}]}}\n{{"table": {list(GIFT)}}}',
        ["p", "line-2"],
    ),
    "nested": (f"S = [[{DEC}], {list(GIFT)}]", ["S[0]", "S[1]"]),
    "source": (f"p = [{DEC}]\nrc = {list(range(12))}\ng = {list(GIFT)}", ["p", "g"]),
}


@pytest.mark.parametrize("form", LISTS)
def test_list_gives_each_sbox_a_name(form):
    text, names = LISTS[form]
    assert [(r.name, r.sbox.table) for r in read_many(text)] == [
        (names[0], PRESENT),
        (names[1], GIFT),
    ]


def test_one_permutation_over_many_lines_is_one_entry_of_a_list():
    assert [reading.sbox.table for reading in read_many(grid(AES, ""))] == [AES]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"good,{BARE}\nbad,{BARE[2:]}", "in 'bad', 15 entries"),
        ("present\ngfit\nprince", "line 2.*nearest is 'gift'"),
        ("present\nprince\ngfit", "line 3.*nearest is 'gift'"),
        ("a,C56B90AD3EF84712\nb,C56B9XYZ3EF84712\nc,0123456789ABCDEF", "line 2"),
    ],
)
def test_list_with_a_bad_entry_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_many(text)
