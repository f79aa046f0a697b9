"""A whole build, from options to verified files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from lwcgen.errors import MissingToolError
from lwcgen.explore.remembered import best_build
from lwcgen.files import write_files
from lwcgen.output.report import make_banner, make_report
from lwcgen.output.seal import refuse_edited, sealed
from lwcgen.output.source import Source
from lwcgen.request import Request, make_request
from lwcgen.verify.toolchain import require_tools
from lwcgen.verify.verification import verify


@dataclass(frozen=True)
class Build:
    """Files that have passed verification."""

    name: str
    """A name for the build, fit for a folder."""
    report: Mapping[str, Any]
    files: Mapping[str, str] = field(repr=False)
    """The text of `P.S`, `P.h` and `P.json`, by file name."""

    def write(self, folder: str | PathLike[str]) -> None:
        """Writes all the files or none, and replaces only those that lwcgen made, unedited."""
        paths = {Path(folder, name): text for name, text in self.files.items()}
        for path in paths:
            if path.suffix != ".json":
                refuse_edited(path)
        write_files(paths)


def build(
    cipher: str,
    *,
    scenario: int | None = None,
    mode: str | None = None,
    length: int | None = None,
    direction: str | None = None,
    keys: str | None = None,
    key: bytes | str | None = None,
    counter_bytes: int | None = None,
    mcu: str = "atmega128",
    abi: str = "c",
    max_flash: int | None = None,
    max_ram: int | None = None,
    optimize: str | None = None,
    strategy: str = "auto",
    prefix: str | None = None,
    require_simavr: bool = False,
) -> Build:
    """Generates and verifies a cipher. The arguments are the options of `lwcgen build`."""
    request, baked_key = make_request(
        cipher,
        key=key,
        prefix=prefix,
        max_flash=max_flash,
        max_ram=max_ram,
        optimize=optimize,
        scenario=scenario,
        mode=mode,
        length=length,
        direction=direction,
        keys=keys,
        counter_bytes=counter_bytes,
        mcu=mcu,
        abi=abi,
        strategy=strategy,
    )
    job = request.job
    under_simavr = _has_simavr(request, require_simavr)

    compiled = best_build(job, request.budget)
    source = Source(job, compiled, request.prefix)
    banner = make_banner(request, compiled, under_simavr)

    def assembly_for(key: bytes) -> str:
        return sealed(source.assembly(key, banner))

    verification = verify(job, compiled, request.prefix, assembly_for, baked_key, under_simavr)
    report = make_report(request, compiled, verification)
    files = {
        f"{request.prefix}.S": assembly_for(baked_key),
        f"{request.prefix}.h": sealed(source.header(banner)),
        f"{request.prefix}.json": json.dumps(report, indent=2) + "\n",
    }
    return Build(request.folder_name(), report, files)


def _has_simavr(request: Request, required: bool) -> bool:
    try:
        require_tools(request.job.part)
    except MissingToolError:
        if required:
            raise
        return False
    return True
