"""Times portable C's AES in CTR mode on a long message, with circuits and with tables in turn."""

import ctypes
import subprocess
import tempfile
from pathlib import Path
from time import process_time

import lwcgen

BYTES, RUNS = 1 << 21, 7


def compiled(strategy: str, compiler: str, folder: Path) -> ctypes.CDLL:
    lwcgen.build("aes", mode="ctr", target="c", strategy=strategy, prefix="p").write(folder)
    subprocess.run(
        [compiler, "-O2", "-fPIC", "-shared", "p.c", "-o", "p.so"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / "p.so"))


def seconds(library: ctypes.CDLL) -> float:
    data, counter, keys = (ctypes.create_string_buffer(size) for size in (BYTES, 16, 1024))
    library.p_expand_key(keys, bytes(16))
    started = process_time()
    library.p_ctr_crypt(data, ctypes.c_size_t(BYTES), counter, keys)
    return process_time() - started


if __name__ == "__main__":
    for compiler in ("gcc", "clang"):
        with tempfile.TemporaryDirectory() as folder:
            both = [compiled(own, compiler, Path(folder, own)) for own in ("auto", "tables")]
            circuits, tables = map(
                min, zip(*(map(seconds, both) for _ in range(RUNS)), strict=True)
            )
        print(
            f"{compiler} -O2: {1e9 * circuits / BYTES:.1f} ns a byte with circuits, "
            f"{1e9 * tables / BYTES:.1f} with tables, a ratio of {circuits / tables:.2f}"
        )
