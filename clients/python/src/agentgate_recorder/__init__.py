"""Records and guards an agent's tool calls, through one long-lived ``gate``. Start with :class:`Recorder`."""

from ._errors import RecorderError, Refusal
from ._recorder import Recorder

__all__ = ["Recorder", "RecorderError", "Refusal"]
