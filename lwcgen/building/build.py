"""A whole build, from options to verified files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from lwcgen.building.arduino import as_library, check_on_other_board
from lwcgen.building.explaining import stages
from lwcgen.building.options import Options
from lwcgen.building.portable import portable_build
from lwcgen.building.predicting import verify_compiled
from lwcgen.building.rekeying import build_again, request_again
from lwcgen.building.replacing import refuse_other_target, refuse_own_key, sealed
from lwcgen.building.report import make_banner, make_report
from lwcgen.building.request import Request, make_request
from lwcgen.building.stored_report import read_report
from lwcgen.ciphers import CipherLike
from lwcgen.ciphers.user.mistakes import Place
from lwcgen.codegen.compiler import Compiled
from lwcgen.errors import (
    InputError,
    LwcgenError,
    MissingToolError,
    NothingFitsError,
    PartTooSmallError,
)
from lwcgen.explore.remembered import best_build
from lwcgen.ir.cipher import Cipher, UsersCipher
from lwcgen.keys.reading import Key
from lwcgen.support import seals
from lwcgen.support.files import write_files
from lwcgen.targets.registry import portable_round_keys, target_for
from lwcgen.verify.machines.registry import machine_for


@dataclass(frozen=True)
class Build:
    """Files that have passed verification."""

    name: str
    """A name for the build, fit for a folder."""
    report: Mapping[str, Any]
    files: Mapping[str, str] = field(repr=False)
    """The text of `P.S` or `P.c`, `P.h`, `P.json` and any package, by path within the folder."""
    stages: Mapping[str, str] = field(default_factory=dict, repr=False)
    """With `explain`, the text of each stage of the compiler, by file name."""

    def write(
        self, folder: str | PathLike[str], stages_folder: str | PathLike[str] | None = None
    ) -> None:
        """Writes all the files or none, and replaces only those of a build, unedited."""
        paths = {Path(folder, name): text for name, text in self.files.items()}
        if self.report["baked_key"] == "test":
            refuse_own_key(paths)
        refuse_other_target(paths)
        has_secret = self.report["baked_key"] == "own"
        paths |= {Path(stages_folder or folder, name): text for name, text in self.stages.items()}
        write_files(paths, [path for path in paths if has_secret and path.suffix in (".S", ".c")])


def build(
    cipher: CipherLike,
    *,
    scenario: int | None = None,
    mode: str | None = None,
    length: int | None = None,
    direction: str | None = None,
    keys: str | None = None,
    key: Key | None = None,
    key_order: str | None = None,
    key_format: str | None = None,
    counter_bytes: int | None = None,
    mcu: str | None = None,
    abi: str = "c",
    max_flash: int | None = None,
    max_ram: int | None = None,
    optimize: str | None = None,
    strategy: str | None = None,
    reach: str = "far",
    prefix: str | None = None,
    target: str = "avr",
    package: str | None = None,
    require_simavr: bool = False,
    explain: bool = False,
) -> Build:
    """Generates and verifies a cipher. The arguments are the options of `lwcgen build`."""
    given = locals()
    options = Options(**{option.name: given[option.name] for option in fields(Options)})
    request = make_request(cipher, options, key, key_order, key_format)
    has_tools = _has_tools(request, require_simavr)
    if request.is_portable:
        compiled, built = None, _finished(request, *portable_build(request))
    else:
        request, compiled = _searched(request, is_strategy_given=strategy is not None)
        built = _verified(request, compiled, has_tools)
    return replace(built, stages=stages(request.job, compiled)) if explain else built


def rekey(
    report: str | PathLike[str],
    *,
    key: Key,
    cipher: CipherLike | None = None,
    key_order: str | None = None,
    key_format: str | None = None,
    require_simavr: bool = False,
) -> Build:
    """The build that a report describes, with another key baked in.

    A cipher from a Python file must be named as `cipher`, since a report alone runs no code.
    """
    stored = read_report(Path(report))
    request = request_again(stored, cipher, key, key_order, key_format)
    has_tools = _has_tools(request, require_simavr)
    if request.is_portable:
        return _finished(request, *portable_build(request))
    return _verified(*build_again(stored, request), has_tools)


def _searched(request: Request, is_strategy_given: bool) -> tuple[Request, Compiled]:
    try:
        return request, best_build(target_for(request.job), request.budget)
    except (InputError, NothingFitsError) as error:
        if is_strategy_given or request.job.strategy == "auto":
            raise _at_its_line(error, request.job.cipher) from None
    # Circuits were only preferred, and these do not suit the key schedule or the part.
    return _searched(replace(request, job=replace(request.job, strategy="auto")), True)


def _at_its_line(error: LwcgenError, cipher: Cipher) -> LwcgenError:
    if not (isinstance(error, PartTooSmallError) and isinstance(cipher, UsersCipher)):
        return error
    places = {role: Place(file, line) for role, file, line in cipher.places}
    return NothingFitsError(str(places.get(error.role, places["encrypt"]).mistake(str(error))))


def _verified(request: Request, compiled: Compiled, has_tools: bool) -> Build:
    job, prefix = request.job, request.prefix
    fallback = portable_round_keys(job) if request.package else None
    source = target_for(job).source(compiled, prefix, request.has_test_key, fallback)
    verification = verify_compiled(job, compiled, prefix, source.assembly, request.key, has_tools)
    banner = make_banner(request, compiled, verification)
    report = make_report(request, compiled, verification)
    files = {
        f"{prefix}.S": sealed(source.assembly(request.key, banner)),
        f"{prefix}.h": sealed(source.header(banner)),
    }
    if request.package:
        report["package"] = request.package
        report["fallback"], portable = portable_build(request, files[f"{prefix}.h"])
        report["also_checked_on"] = check_on_other_board(request, compiled, source, has_tools)
        files |= portable
    return _finished(request, report, files)


def _finished(request: Request, report: dict[str, Any], files: dict[str, str]) -> Build:
    """Packages the files if that was asked for, and puts the report beside the header."""
    if request.package:
        report, files = report | {"package": request.package}, as_library(request, files)
    stem = next(name.removesuffix(".h") for name in files if name.endswith(".h"))
    report = report | {"checksum": seals.blank_seal("build")}
    text = seals.sealed(json.dumps(report, indent=2) + "\n")
    return Build(request.folder_name(), json.loads(text), {**files, f"{stem}.json": text})


def _has_tools(request: Request, are_required: bool) -> bool:
    if request.is_portable:
        if are_required:
            raise InputError("--target c is not run under simavr. Drop --require-simavr.")
        return False
    try:
        machine_for(request.job.part).require_tools()
    except MissingToolError:
        if are_required:
            raise
        return False
    return True
