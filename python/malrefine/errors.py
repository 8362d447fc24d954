"""What goes wrong, as the command tells it."""

from collections.abc import Sequence


class Error(Exception):
    """Something is wrong with a file. `others` are the inputs that had failed beside it."""

    def __init__(self, file: str, cause: str, remedy: str) -> None:
        super().__init__(file, cause, remedy)
        self.file = file
        self.cause = cause
        self.remedy = remedy
        self.others: Sequence[Error] = ()

    def __str__(self) -> str:
        return f"{self.file!r}: {self.cause}; {self.remedy}"


class UsageError(ValueError):
    """An option is wrong. The message spells it as the command line does."""


class InputWarning(UserWarning):
    """Some inputs were left out. The result lists them in `failures`."""
