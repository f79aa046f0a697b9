"""The report of a build, its rebuild command, and the banner that its files open with."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from lwcgen.compiler import Compiled
from lwcgen.job import SCENARIOS, Budget, Job, make_budget, make_job, make_prefix
from lwcgen.key_input import default_key
from lwcgen.output.interface import title_of
from lwcgen.output.source import Banner
from lwcgen.published import SOURCE, options_for_like_terms, published_figures
from lwcgen.verify.verification import Verification

REPORT_VERSION = 1

_CONVENTIONS = {
    "c": "avr-gcc's: callable from C and C++.",
    "bare": "Arguments in avr-gcc's registers, and r1 = 0 on entry. Any register may change, r1 "
    "too, so call these functions from assembly only.",
}


@dataclass(frozen=True)
class Request:
    """All that was asked for, but for the key itself."""

    job: Job
    budget: Budget
    prefix: str
    has_own_key: bool

    def options(self) -> dict[str, object]:
        """The options that differ from their defaults, a scenario first."""
        job, budget = self.job, self.budget
        scenario = next((n for n, meaning in SCENARIOS.items() if meaning[0] == job.mode), None)
        usual = make_job(job.cipher.name, scenario=scenario)
        limits = {
            "max-flash": None if budget.flash == job.part.flash_bytes else budget.flash,
            "max-ram": None if budget.ram == job.part.ram_bytes else budget.ram,
        }
        differences = {
            "mode": (job.mode, usual.mode),
            "length": (job.length, usual.length if job.mode == usual.mode else None),
            "direction": (job.direction, usual.direction),
            "keys": (job.keys, usual.keys),
            "counter-bytes": (job.counter_bytes, usual.counter_bytes),
            "mcu": (job.part.name, usual.part.name),
            "abi": (job.abi, usual.abi),
            "strategy": (job.strategy, usual.strategy),
            "optimize": (
                budget.goal,
                make_budget(job, limits["max-flash"], limits["max-ram"]).goal,
            ),
            "prefix": (self.prefix, make_prefix(job, None)),
        }
        changed = {
            name: value for name, (value, default) in differences.items() if value != default
        }
        options = {"scenario": scenario, **changed, **limits}
        return {name: value for name, value in options.items() if value is not None}

    def command(self) -> str:
        words = [f"--{name} {value}" for name, value in self.options().items()]
        key = ["--key-file KEY_FILE"] if self.has_own_key else []
        return " ".join(["lwcgen build", self.job.cipher.name, *words, *key])

    def folder_name(self) -> str:
        """A build with the user's key never lands on one with the test key."""
        words = [f"{name}-{value}" for name, value in self.options().items()]
        return "-".join([self.job.cipher.name, *words, *["own-key"] * self.has_own_key])


def make_banner(request: Request, compiled: Compiled, under_simavr: bool) -> Banner:
    job, listing = request.job, compiled.listing
    cycles = ", ".join(f"{name} {count}" for name, count in listing.cycles.items())
    machine = "under simavr" if under_simavr else "by the built-in interpreter alone, not simavr"
    banner = [
        ("Rebuild", request.command()),
        ("Cost", f"{listing.flash} B of flash, {compiled.ram} B of RAM. Cycles: {cycles}."),
        (
            "Checked",
            f"Tested {machine}: known answers, random inputs against the model, memory bounds, "
            "the calling convention, and the same path and addresses for every input"
            + (", but for the indexes into the S-box tables." if listing.lookups else "."),
        ),
        ("Method", f"{compiled.method[0].upper()}{compiled.method[1:]}."),
        ("Bytes", job.cipher.byte_order),
        ("Calling", _CONVENTIONS[job.abi]),
    ]
    if job.keys == "flash":
        own = (
            f"Yours. {request.prefix}.S holds its round keys: keep that file as secret as the key."
        )
        test = f"THE TEST KEY {default_key(job.cipher).hex()}. Rebuild with --key for real use."
        banner.append(("Key", own if request.has_own_key else test))
    return banner


def make_report(request: Request, compiled: Compiled, verification: Verification) -> dict[str, Any]:
    job, listing, prefix = request.job, compiled.listing, request.prefix
    baked_key = ("own" if request.has_own_key else "test") if job.keys == "flash" else None
    return {
        "generator": "lwcgen",
        "version": REPORT_VERSION,
        "lwcgen": version("lwcgen"),
        "title": title_of(job),
        "command": request.command(),
        "cipher": job.cipher.name,
        "options": {
            "mode": job.mode,
            "length": job.length,
            "direction": job.direction,
            "keys": job.keys,
            "counter_bytes": job.counter_bytes or None,
            "mcu": job.part.name,
            "abi": job.abi,
            "strategy": job.strategy,
            "max_flash": request.budget.flash,
            "max_ram": request.budget.ram,
            "optimize": request.budget.goal,
            "prefix": prefix,
        },
        "baked_key": baked_key,
        "flash": listing.flash,
        # Lookup tables lie together, and a link may have to skip to the next page for the first.
        "flash_padding": 255 if listing.lookups else 0,
        "ram": compiled.ram,
        "round_key_bytes": compiled.round_key_bytes,
        "stack": {f"{prefix}_{name}": depth for name, depth in listing.stack.items()},
        "cycles": {f"{prefix}_{name}": count for name, count in listing.cycles.items()},
        # Verification fails if an input steers the path, or an address outside the lookup tables.
        "secret_skips": False,
        "secret_table_indexes": bool(listing.lookups),
        "checked": {
            "by": "simavr" if verification.under_simavr else "interpreter",
            **asdict(verification.tally),
        },
        "published": [
            {**figure._asdict(), "source": SOURCE, "like_terms": options_for_like_terms(job)}
            for figure in published_figures(job)
        ],
        "method": compiled.method,
        "recipe": [piece.to_json() for piece in compiled.pieces],
    }
