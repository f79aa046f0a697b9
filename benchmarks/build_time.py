"""Times first and repeated builds, verification included, and `explore`. Prints a table.

Arguments are one job, such as `prince --scenario 2`. Without any, it takes the slowest known.
"""

import os
import subprocess
import sys
import tempfile
import time

JOBS = (
    "prince --scenario 2",
    "led --scenario 1",
    "rectangle-80 --scenario 0",
    "present-80 --scenario 1",
    "katan-64 --scenario 0",
    "clefia-256 --scenario 1",
    "roadrunner-80 --scenario 0",
)


def timed(arguments: list[str], folder: str) -> str:
    environment = {**os.environ, "LWCGEN_CACHE": f"{folder}/cache"}
    command, quiet = [sys.executable, "-m", "lwcgen", *arguments], subprocess.DEVNULL
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"lwcgen {' '.join(arguments)} failed")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    print("| Job | First build | Repeated | `explore` |\n| --- | --: | --: | --: |")
    for job in [" ".join(sys.argv[1:])] if sys.argv[1:] else JOBS:
        build, explore = ["build", *job.split(), "--require-simavr"], ["explore", *job.split()]
        with tempfile.TemporaryDirectory() as folder:
            cells = [timed(arguments, folder) for arguments in (build, build, explore)]
        print(f"| `{job}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
