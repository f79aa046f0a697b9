"""Finds the cipher in a user's Python file, by running the file."""

import ast
import linecache
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import invalidate_caches
from itertools import count
from pathlib import Path
from types import ModuleType

from lwcgen import model
from lwcgen.ciphers.user.mistakes import Place, reporting_mistakes
from lwcgen.ciphers.user.recording import recorded
from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.cipher import Cipher
from lwcgen.support.comments import stays_in_comment
from lwcgen.support.files import read_text

FORMAT = 1
"""The newest `LWCGEN_FORMAT` that can be read. A file that states none has format 1."""
MAX_FILE_BYTES = 1 << 20

_PATH = re.compile(r"(.*\.py)(?::([^:/\\]*))?", re.IGNORECASE | re.DOTALL)
_MODELS = model.Cipher, model.Permutation
_module_numbers = count()
_recorded_once = cache(recorded)


def is_path(text: str) -> bool:
    return _PATH.fullmatch(text) is not None


def load_cipher(given: str) -> Cipher:
    """The cipher of `file.py`, or of `file.py:name`, which names it or its variable."""
    if not stays_in_comment(given) or given.startswith("-"):
        raise InputError(
            f"the path {given[:200]!r} cannot go into the rebuild command in a comment. Use one "
            "with no control character, /*, */ or ??, and no - at its start."
        )
    if not (match := _PATH.fullmatch(given)):
        raise InputError(f"{given} is not a Python file. A cipher's file ends in .py.")
    path, name = match.groups()
    if Path(path).is_dir() or Path(path).is_fifo():
        raise InputError(f"{path} is not a plain file. Check its path.")
    text, folder = read_text(Path(path), MAX_FILE_BYTES), Path(path).resolve().parent
    by_name = _ciphers_in(path, text, _changes_in(folder))
    ciphers = list(dict.fromkeys(by_name.values()))
    if not ciphers:
        raise InputError(
            f"{path} defines no cipher. It needs a line like CIPHER = Cipher(...) or "
            "Permutation(...), outside any function; `lwcgen new` writes an example."
        )
    if name is None and len(ciphers) > 1:
        names = ", ".join(cipher.name for cipher in ciphers)
        raise InputError(f"{path} defines {names}. Choose one, as in {path}:{ciphers[0].name}.")
    if name is not None and name not in by_name:
        raise unknown_choice(f"cipher in {path}", name, by_name)
    with _importing_from(folder):
        return _recorded_once(ciphers[0] if name is None else by_name[name], given)


def _changes_in(folder: Path) -> frozenset[tuple[Path, int]]:
    """Differs once a file that the cipher's may import has been edited."""
    return frozenset((file, file.lstat().st_mtime_ns) for file in folder.glob("*.py"))


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """What is imported from there is forgotten after, as another folder may have the same names."""
    before, writes = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes
        for name in sys.modules.keys() - before:
            beside = folder / name.partition(".")[0]
            if beside.is_dir() or beside.with_suffix(".py").is_file():
                del sys.modules[name]


@cache
def _ciphers_in(path: str, text: str, _changes: object) -> dict[str, Cipher]:
    """Runs a file, and gives its ciphers (also from lists) by name and by variable."""
    module = ModuleType(f"_lwcgen_cipher_{next(_module_numbers)}")
    module.__file__ = path
    sys.modules[module.__name__] = module  # Dataclasses look for their module there.
    linecache.cache[path] = (len(text), None, text.split("\n"), path)
    with reporting_mistakes(Place(path)):
        tree = ast.parse(text, path)
    _check_format(path, tree)
    with reporting_mistakes(Place(path)), _importing_from(Path(path).resolve().parent):
        exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
    found: dict[str, Cipher] = {}
    for value in vars(module).values():
        for cipher in value if isinstance(value, list | tuple) else (value,):
            if isinstance(cipher, _MODELS) and found.setdefault(cipher.name, cipher) != cipher:
                raise InputError(f"{path} has two ciphers named {cipher.name}. Rename one.")
    variables = {name: v for name, v in vars(module).items() if isinstance(v, _MODELS)}
    return variables | found


def _check_format(path: str, tree: ast.Module) -> None:
    """Refuses a later format before the file runs, as it may use names that are unknown."""
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name("LWCGEN_FORMAT")], value):
                if not (isinstance(value, ast.Constant) and value.value in range(1, FORMAT + 1)):
                    raise Place(path, statement.lineno).mistake(
                        f"this lwcgen reads cipher files up to format {FORMAT}. Upgrade it."
                    )
