"""A sample of `make mutants`."""

from importlib import import_module
from pathlib import Path


def test_no_mutant_that_misbehaves_is_proved(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    mutants = import_module("mutants")
    jobs = tuple(job for job in mutants.JOBS if job[0] in ("speck-64-128", "aes-128"))
    faulty = [each for seed in range(21) if (each := mutants.judge(seed, jobs)).misbehaves]
    assert {each.kind for each in faulty} == set(mutants.KINDS)
    assert not any(each.verdict == "proved" or each.is_proved_alone for each in faulty)
    assert sum(each.verdict == "refuted" for each in faulty) >= 16
