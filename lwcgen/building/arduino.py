"""A build as a library for Arduino and PlatformIO."""

import json
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version

from lwcgen.building.baking import find_baked
from lwcgen.building.predicting import verify_compiled
from lwcgen.building.request import Request
from lwcgen.building.timing import timed
from lwcgen.codegen.compiler import Compiled, Compiler
from lwcgen.codegen.target import Source
from lwcgen.ir.programs import DIRECTIONS, Buffer
from lwcgen.job import SCHEDULE
from lwcgen.support.rendering import render
from lwcgen.support.seals import blank_seal, sealed, sealed_in_comment
from lwcgen.targets.parts import find_part
from lwcgen.targets.registry import target_for

# The Uno's part and the Mega's, whose return addresses differ in size.
_OTHER_BOARD = {"atmega328p": "atmega2560", "atmega2560": "atmega328p"}
_NUMBER_BYTES = 4
_SHOWN = {
    "aead": ("seal", "open"),
    "cmac": ("cmac", "cmac_verify"),
    "hash": ("hash", "xof"),
    "ctr": ("ctr_crypt", "ctr_crypt"),
    "cbc": ("cbc_encrypt", "cbc_decrypt"),
    "ecb": ("ecb_encrypt", "ecb_decrypt"),
    "block": ("encrypt", "decrypt"),
}
_DOING = {"aead": "protects", "cmac": "authenticates", "hash": "hashes"}
_VARIABLES = {"block": "data", "out": "digest"}
# Arduino requires a link for more information, and a generated library has no page of its own.
_MODES_STANDARD = "https://doi.org/10.6028/NIST.SP.800-38A"
_ASCON_STANDARD = "https://doi.org/10.6028/NIST.SP.800-232"


def as_library(request: Request, sources: Mapping[str, str]) -> dict[str, str]:
    prefix = request.prefix
    about = {
        "name": prefix,
        "version": version("lwcgen"),
        "description": f"{request.job.title('for any board')}.",
        "keywords": f"cryptography, encryption, {request.job.cipher.name.lower()}",
        "url": _ASCON_STANDARD if request.job.cipher.sponge else _MODES_STANDARD,
    }
    properties = render("arduino/library.properties.j2", "", (), **about)
    manifest = about | {"frameworks": "*", "platforms": "*", "headers": f"{prefix}.h"}
    manifest["checksum"] = blank_seal("build")
    return {
        **{f"src/{name}": text for name, text in sources.items()},
        "examples/RoundTrip/RoundTrip.ino": sealed_in_comment(_sketch(request), "build"),
        "library.properties": sealed_in_comment(properties, "build", "# {}"),
        "library.json": sealed(json.dumps(manifest, indent=2) + "\n"),
    }


def check_on_other_board(
    request: Request, compiled: Compiled, source: Source, has_tools: bool
) -> dict[str, str]:
    """The verdict on the same text, which must cost what its recipe does on that part."""
    job = request.job
    if job.part.name not in _OTHER_BOARD:
        return {}
    other = replace(job, part=find_part(_OTHER_BOARD[job.part.name]))
    compiled = timed(other, Compiler(target_for(other)).compile(compiled.pieces))
    if compiled.listing.flash > other.part.flash_bytes or compiled.ram > other.spare_ram:
        return {}
    done = verify_compiled(
        other,
        compiled,
        request.prefix,
        source.assembly,
        request.key,
        has_tools,
        find_baked(job, source),
    )
    return {other.part.name: done.proof.verdict}


def _sketch(request: Request) -> str:
    """Of several modes, it shows the safest."""
    job, name, size = request.job, request.prefix, request.job.cipher.block.size
    roles = {job.function(role): role for role in job.directions}
    mode = next(mode for mode, functions in _SHOWN.items() if roles.keys() & functions)

    def call(function: str) -> str:
        arguments = []
        for parameter in job.signature(roles[function]).parameters:
            if isinstance(parameter, Buffer):
                arguments.append(_VARIABLES.get(parameter.name, parameter.name))
            elif parameter.buffer != "data":
                arguments.append(f"sizeof {_VARIABLES.get(parameter.buffer, parameter.buffer)}")
            else:
                arguments.append("LENGTH" + f" / {name.upper()}_BLOCK_BYTES" * (parameter.unit > 1))
        return f"{name}_{function}({', '.join(arguments)})"

    is_plain = mode not in _DOING
    labels = zip(DIRECTIONS if is_plain else _SHOWN[mode], _SHOWN[mode], strict=True)
    # The low bytes of a counter are left for the blocks of one message.
    number_bytes = min(_NUMBER_BYTES, job.nonce_bytes or max(size // 2, 1))
    return render(
        "arduino/sketch.ino.j2" if is_plain else "arduino/authenticated.ino.j2",
        job.cipher.title,
        job=job,
        prefix=name,
        expand_key=f"{name}_{job.function(SCHEDULE)}",
        calls={label: call(function) for label, function in labels if function in roles},
        mode=mode,
        doing=_DOING.get(mode),
        number_bytes=number_bytes,
        last_number=256**number_bytes - 1,
    )
