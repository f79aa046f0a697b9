"""Times a first and a repeated build, verification included. Arguments go to `lwcgen build`."""

import os
import subprocess
import sys
import tempfile
import time


def main() -> None:
    arguments = sys.argv[1:] or ["prince", "--scenario", "2"]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "lwcgen", "build", *arguments, "--require-simavr"]
        environment = {**os.environ, "LWCGEN_CACHE": f"{folder}/cache"}
        for run in ("first", "repeated"):
            start = time.perf_counter()
            child = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit("the build failed")
            seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
            print(f"{run:>8}: {seconds:4.1f} s, {megabytes:.0f} MB in the largest process")


if __name__ == "__main__":
    main()
