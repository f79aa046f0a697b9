"""Builds that a test may edit, and what `lwcgen verify` then says."""

import json
import re
from functools import cache

from command_line import lwcgen

import lwcgen as api


@cache
def _built(cipher, options):
    return api.build(cipher, prefix="p", **dict(options))


def built(folder, cipher, **options):
    """Its assembly."""
    _built(cipher, tuple(options.items())).write(folder)
    return folder / "p.S"


def edited(path, pattern, replacement, count=1):
    text, changes = re.subn(pattern, replacement, path.read_text(), count=count, flags=re.MULTILINE)
    assert changes
    path.write_text(text)
    return path


def verdict_on(path, *options, status=1):
    return json.loads(lwcgen("verify", path, "--json", *options, status=status).stdout)
