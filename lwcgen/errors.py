"""The errors that users see. Each message names the cause and the mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class LwcgenError(Exception):
    """Base of every error that is reported without a traceback."""

    exit_status = 1


class InputError(LwcgenError):
    """An argument, option or file cannot be used as given."""

    exit_status = 2


class MissingToolError(LwcgenError):
    """A program or library that the job needs is not installed."""

    exit_status = 2


class NothingFitsError(LwcgenError):
    """No build meets the flash and RAM budgets."""


class PartTooSmallError(NothingFitsError):
    """No build fits the whole part. `role` is the function that needs the most of it."""

    def __init__(self, message: str, role: str = "encrypt") -> None:
        super().__init__(message)
        self.role = role


class VerificationError(LwcgenError):
    """A result failed one of its checks, and was not written."""


class ForgeryError(LwcgenError):
    """A message's tag is wrong. Nothing of the message is given."""


def unknown_choice(kind: str, given: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, pointing to the nearest one."""
    valid = list(choices)
    shown = given[:60]
    nearest = get_close_matches(shown.lower(), valid, n=1, cutoff=0)[0]
    return InputError(
        f"unknown {kind} {shown!r}. The nearest is {nearest!r}; the choices are {', '.join(valid)}."
    )
