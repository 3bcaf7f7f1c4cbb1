"""Errors and warnings."""

import contextlib
import inspect
import warnings
from collections.abc import Iterable, Iterator


class Error(Exception):
    """A bad spec, bad data or a refused run. Its text is the command's diagnostic."""

    __module__ = "ebmc"


class Warning(UserWarning):
    """What the command would warn of."""

    __module__ = "ebmc"


def warn(messages: Iterable[str]) -> None:
    """Each warning points at the caller's own line."""
    for message in messages:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, Warning, stacklevel=level)


def refusal(message: str, remedy: str) -> Error:
    """An error in data, laid out as the command's are."""
    return Error(f"error: ebmc::data\n\n  × {message}\n  help: {remedy}")


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Names the data in any error."""
    try:
        yield
    except Error as error:
        raise Error(str(error).replace("× ", f"× {place}: ", 1)) from None


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wraps the import of an optional package."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}; this part of ebmc needs its extra `{extra}`, as in ebmc[{extra}]") from error
