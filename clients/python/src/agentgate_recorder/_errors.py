import logging
from collections.abc import Mapping

log = logging.getLogger("agentgate_recorder")


class RecorderError(Exception):
    """``gate`` is missing or has ended, or could not write. A call that raises it has not run."""


class Refusal(Exception):
    """The guard did not let a call run. The message is written for the model.

    ``code`` is such as ``TOOL_DENIED`` or ``APPROVAL_REQUIRED``. ``details`` has the ``rule``
    that refused, or the ``approvalId`` and the ``command`` that approves.
    """

    def __init__(self, code: str, cause: str, fix: str, retryable: bool, details: Mapping[str, str]) -> None:
        super().__init__(code, cause, fix, retryable, details)  # so that it can be pickled
        self.code = code
        self.cause = cause
        self.fix = fix
        self.retryable = retryable
        self.details = details

    def __str__(self) -> str:
        return f"{self.code}: {self.cause}; {self.fix}"


def warn_unwrapped(tool: object) -> None:
    log.warning("gate: calls of %s will not be recorded, since it has no function that runs in this process", tool)
