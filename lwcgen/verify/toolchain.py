"""Finds and runs avr-gcc, and compiles the simavr driver on first use."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lwcgen.errors import MissingToolError, VerificationError
from lwcgen.files import cache_directory
from lwcgen.targets.avr.parts import Part

INSTALL_HINT = "On Debian or Ubuntu: apt install gcc gcc-avr avr-libc libsimavr-dev libelf-dev"

_DRIVER_SOURCE = Path(__file__).with_name("driver.c")
_SIMAVR_PREFIXES = ("/usr", "/usr/local", "/opt/homebrew")
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Image:
    """A linked file: the bytes of flash, and the byte address of each global symbol."""

    flash: bytes
    symbols: Mapping[str, int]


def link(sources: Mapping[str, str], part: Part, flags: Sequence[str] = ()) -> Image:
    """Link `sources`, which maps file names to their text, without start-up code."""
    for tool in ("avr-gcc", "avr-objcopy", "avr-nm"):
        if not shutil.which(tool):
            raise MissingToolError(f"{tool} is not installed. {INSTALL_HINT}")
    with tempfile.TemporaryDirectory(prefix="lwcgen-") as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        inputs = [f"./{name}" for name in sources if not name.endswith(".h")]
        options = [f"-mmcu={part.name}", "-nostartfiles", "-Wa,--fatal-warnings", *flags]
        _run(["avr-gcc", *options, "-o", "image.elf", *inputs], folder)
        _run(["avr-objcopy", "-Obinary", "-j.text", "-j.data", "image.elf", "image.bin"], folder)
        listing = _run(["avr-nm", "--defined-only", "--extern-only", "image.elf"], folder)
        symbols = {row[2]: int(row[0], 16) for row in map(str.split, listing.splitlines())}
        return Image(Path(folder, "image.bin").read_bytes(), symbols)


def require_tools(part: Part) -> None:
    """Raises unless code for `part` can be linked and simulated."""
    try:
        link({"probe.S": "ret\n"}, part)
    except VerificationError as error:
        raise MissingToolError(f"avr-gcc cannot link ({error}). {INSTALL_HINT}") from None
    with tempfile.TemporaryDirectory(prefix="lwcgen-") as folder:
        simavr_driver(Path(folder))


def simavr_driver(fallback_folder: Path) -> Path:
    """The compiled driver: from the cache, or in `fallback_folder` if that cannot be written."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise MissingToolError(f"the C compiler {compiler[0]!r} is not installed. {INSTALL_HINT}")
    command = [*compiler, "-O2", str(_DRIVER_SOURCE), *_simavr_flags()]
    identity = hashlib.sha256(_DRIVER_SOURCE.read_bytes() + repr(command).encode()).hexdigest()
    cached = cache_directory() / f"simavr-driver-{identity[:16]}"
    if _starts(cached):
        return cached
    fresh = fallback_folder / "driver"
    try:
        _run([*command, "-o", str(fresh)], str(fallback_folder))
    except VerificationError as error:
        raise MissingToolError(f"cannot build against simavr ({error}). {INSTALL_HINT}") from None
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(fresh, cached.with_suffix(f".{os.getpid()}"))).replace(cached)
    except OSError:
        pass  # Without a cache, the next run compiles it again.
    return fresh


def _starts(driver: Path) -> bool:
    """Whether the driver gets as far as its usage status; a simavr upgrade may have broken it."""
    try:
        return subprocess.run([driver], capture_output=True, check=False).returncode == 2
    except OSError:
        return False


def _simavr_flags() -> list[str]:
    if shutil.which("pkg-config"):
        query = ["pkg-config", "--cflags", "--libs", "simavr"]
        found = subprocess.run(query, capture_output=True, text=True, check=False)
        if found.returncode == 0:
            return shlex.split(found.stdout)
    for prefix in _SIMAVR_PREFIXES:
        if Path(prefix, "include/simavr/sim_avr.h").exists():
            return [f"-I{prefix}/include/simavr", f"-L{prefix}/lib", "-lsimavr"]
    raise MissingToolError(f"simavr's library and headers are not installed. {INSTALL_HINT}")


def _run(command: list[str], folder: str) -> str:
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise VerificationError(f"{command[0]} did not finish in {_TIMEOUT_SECONDS} s") from None
    if done.returncode:
        raise VerificationError(f"{command[0]} failed: {' '.join(done.stderr.splitlines()[:4])}")
    return done.stdout
