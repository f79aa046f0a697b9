"""Builds and verifies every row of a comparison."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lwcgen.bench.front import points_of
from lwcgen.bench.planning import options_for, request_for
from lwcgen.bench.results import Comparison, Measured, Row, Status, Table
from lwcgen.building.build import build
from lwcgen.building.request import Request
from lwcgen.ciphers import CIPHERS
from lwcgen.errors import InputError, LwcgenError, NothingFitsError, VerificationError
from lwcgen.explore.remembered import chooser_for
from lwcgen.job import SCHEDULE
from lwcgen.support.processes import map_in_processes
from lwcgen.targets.registry import target_for

_STATUSES: dict[type[LwcgenError], Status] = {
    NothingFitsError: "does not fit",
    InputError: "not supported",
    VerificationError: "failed verification",
}


def run(
    planned: Comparison, with_fronts: bool, processes: int, progress: Callable[[Table, Row], None]
) -> Comparison:
    # A user's cipher stays in one process, so that its S-boxes are searched for once.
    groups: dict[tuple[str, str], list[tuple[Table, Row]]] = defaultdict(list)
    for table in planned.tables:
        for row in table.rows:
            groups[row.cipher, (table.name if row.cipher in CIPHERS else "")].append((table, row))
    done = {}
    results = map_in_processes(partial(_run_group, with_fronts), groups.values(), processes)
    for rows, group in zip(results, groups.values(), strict=True):
        for row, (table, _) in zip(rows, group, strict=True):
            done[table.name, row.cipher] = row
            progress(table, row)
    tables = [replace(t, rows=[done[t.name, r.cipher] for r in t.rows]) for t in planned.tables]
    return replace(planned, tables=tables)


def _run_group(with_fronts: bool, group: Sequence[tuple[Table, Row]]) -> list[Row]:
    return [_built(row, table.options, with_fronts) for table, row in group]


def _built(row: Row, options: Mapping[str, Any], with_front: bool) -> Row:
    request = request_for(row.cipher, options)
    try:
        report = build(row.cipher, require_simavr=True, **options_for(row.cipher, options)).report
    except tuple(_STATUSES) as error:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return replace(row, status=status, reason=" ".join(str(error).split()))
    choices = list(chooser_for(target_for(request.job)).front(request.budget)) if with_front else []
    return replace(row, measured=_measured(request, report), front=points_of(request, choices))


def _measured(request: Request, report: Mapping[str, Any]) -> Measured:
    job = request.job
    cycles = {
        role: report["cycles"][f"{request.prefix}_{job.function(role)}"] for role in job.roles
    }
    return Measured(
        report["flash"],
        report["ram"],
        sum(count for role, count in cycles.items() if job.times(role)),
        cycles.get(SCHEDULE),
        cycles.get("encrypt") or cycles.get("seal"),
        cycles.get("decrypt") or cycles.get("open"),
        (report.get("proof") or {}).get("verdict"),
        report["checked"]["known_answers"],
        report["secret_table_indexes"],
        report["secret_skips"],
        report["method"],
    )
