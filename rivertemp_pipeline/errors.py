"""The failures that a user can fix. The command line prints them without a traceback."""

from datetime import datetime


class RivertempError(Exception):
    """Its message names the file or station, the place and the remedy."""


class CheckError(RivertempError):
    """A check that stops a file from being written. The Dagster UI shows it under `check`."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(check, message)
        self.check, self.message = check, message

    def __str__(self) -> str:
        return self.message


class AllowanceError(RivertempError):
    """A service's allowance of requests is used up. Nothing needs fixing: try again at `retry_at`."""

    def __init__(self, message: str, retry_at: datetime) -> None:
        super().__init__(message, retry_at)
        self.message, self.retry_at = message, retry_at

    def __str__(self) -> str:
        return self.message
