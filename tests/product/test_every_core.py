"""A build is the same on any number of cores."""

import os
import subprocess
import sys

import pytest

WORK = """
import os
from lwcgen.support.forking import Ahead
def work(n):
    if n == 5:
        raise ValueError("five")
    return n * n, os.getpid()
with Ahead(work) as ahead:
    ahead.expect(range(6))
    results = [ahead.result(n) for n in range(5)]
    print([square for square, _ in results], os.getpid() in {pid for _, pid in results})
    ahead.result(5)
"""


def on_cores(count, *arguments, cache=None):
    """It claims to have so many, whatever this machine has."""
    claim = f"import os; os.sched_getaffinity = lambda _: range({count})\n"
    environment = os.environ | ({"LWCGEN_CACHE": str(cache)} if cache else {})
    command = [sys.executable, "-c", claim + arguments[0], *arguments[1:]]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("cores", [1, 3])
def test_results_come_in_order_and_an_error_is_the_callers(cores):
    done = on_cores(cores, WORK)
    assert done.stdout == f"[0, 1, 4, 9, 16] {cores == 1}\n"
    assert done.stderr.count("ValueError: five") == 1


def test_a_first_build_has_the_same_bytes_on_one_core_and_on_three(tmp_path):
    files = []
    for cores in (1, 3):
        folder, main = tmp_path / f"on-{cores}", "from lwcgen.cli.main import main; main()"
        arguments = ("build", "aes", "--max-flash", "2100", "-o", str(folder))
        assert on_cores(cores, main, *arguments, cache=tmp_path / str(cores)).returncode == 0
        files.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert files[0] == files[1]
