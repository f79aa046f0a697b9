"""Finds the modes that a user names, and holds their sizes to what their standards allow."""

from lwcgen.errors import InputError, unknown_choice
from lwcgen.ir.cipher import Cipher
from lwcgen.ir.mode import Mode
from lwcgen.job import Job
from lwcgen.modes import all_modes
from lwcgen.modes.parts.together import together

_USUAL_SIZE = 16


def find_mode(names: str) -> Mode:
    """Several are in one order, however they are given."""
    modes, wanted = all_modes(), {name.strip() for name in str(names).lower().split(",")}
    for name in wanted - modes.keys():
        raise unknown_choice("--mode value", name, modes)
    chosen = [mode for name, mode in modes.items() if name in wanted]
    if sum(bool(mode.nonce_sizes) for mode in chosen) > 1:
        raise InputError(
            "CCM and EAX both have the functions seal and open. Build each with its own --prefix."
        )
    return together(*chosen) if len(chosen) > 1 else chosen[0]


def tag_size(cipher: Cipher, mode: Mode, given: int | None) -> int:
    for each in mode.members or [mode]:
        if each.block_sizes and cipher.block.size not in each.block_sizes:
            allowed = " or ".join(str(8 * size) for size in each.block_sizes)
            raise InputError(
                f"{each.title} needs a block of {allowed} bits, and {cipher.name} has "
                f"{8 * cipher.block.size}. Choose another cipher or mode."
            )
    ranges = {each: each.tag_sizes(cipher.block.size) for each in mode.members or [mode]}
    return _within(ranges, given, min(cipher.block.size, _USUAL_SIZE), "tag", cipher)


def nonce_size(cipher: Cipher, mode: Mode, given: int | None) -> int:
    ranges = {each: each.nonce_sizes for each in mode.members or [mode]}
    usual = min(cipher.block.size, _USUAL_SIZE, *(own[-1] for own in ranges.values() if own))
    return _within(ranges, given, usual, "nonce", cipher)


def require_suitable(job: Job) -> None:
    if job.streaming and not job.mode.streams:
        raise InputError(
            "--streaming is for CTR, CMAC and the hashes. Drop it, or add such a mode."
        )
    if job.mode.members and job.keys == "flash":
        raise InputError(
            "each mode needs a key of its own, and --keys flash bakes in one. Use --keys ram, or "
            "build each mode apart."
        )
    if job.routines and job.key_sizes:
        raise InputError(f"this needs one size of key. Name one, such as {job.key_sizes[0].name}.")


def _within(
    ranges: dict[Mode, range], given: int | None, usual: int, noun: str, cipher: Cipher
) -> int:
    if not any(ranges.values()):
        if given is not None:
            raise InputError(
                f"this mode has no {noun}. Drop --{noun}-bytes, or choose another --mode."
            )
        return 0
    for mode, allowed in ranges.items():
        if allowed and given is not None and given not in allowed:
            sizes = f"{allowed[0]} to {allowed[-1]}" if len(allowed) > 1 else str(allowed[0])
            even = ", and an even number" if allowed.step == 2 else ""
            title = cipher.title if cipher.sponge else f"{mode.title} over {cipher.name}"
            raise InputError(f"{title} takes a {noun} of {sizes} bytes{even}, not {given}.")
    return usual if given is None else given
