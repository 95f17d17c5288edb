"""The one error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

MAX_MESSAGE_LENGTH = 400


class InputError(ValueError):
    """Something that a user gave is wrong. The message names the cause, and no state has changed.

    `code` is a short name for programs to test, such as `bad_option`. docs/protocol.md lists the codes.
    """

    def __init__(self, code: str, message: str) -> None:
        # Messages quote the input, which may be huge. The cause stands before or after it.
        if len(message) > MAX_MESSAGE_LENGTH:
            half = (MAX_MESSAGE_LENGTH - 3) // 2
            message = f"{message[:half]}...{message[-half:]}"
        super().__init__(message)
        self.code = code


@contextmanager
def validating(code: str) -> Iterator[None]:
    """Turns pydantic's report into one short `InputError` that names each wrong field."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors(include_url=False, include_input=False)[:3]:
            if fault["type"] == "default_factory_not_called":  # only an echo of another fault
                continue
            name = ".".join(str(part)[:64] for part in fault["loc"])
            cause = "unknown name; check its spelling" if fault["type"] == "extra_forbidden" else fault["msg"]
            faults.append(": ".join(filter(None, [name, cause.removeprefix("Value error, ")])))
        raise InputError(code, "; ".join(faults)) from None
