"""Puts calls to ``gate``, and does what it answers."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from ._connection import Connection, Reply, starting
from ._errors import RecorderError, Refusal, log
from ._values import encode, member

UNNAMED_APPROVER = "user"

Fake = Callable[[Mapping[str, object]], object]


@dataclass(frozen=True)
class Call:
    """A call that is about to run."""

    tool: str
    params: object  # None if they are not known
    requested: object = None  # as the model gave them, before defaults and conversions
    id: str | None = None
    is_approved: bool = False  # the SDK says that a person approved this very call


@dataclass(frozen=True)
class Faked:
    output: object


@dataclass(frozen=True)
class Running:
    """A call that may run, and must then be ended once."""

    tell: Callable[[list[str]], None]
    arguments: list[str]  # as they were before it ran

    def end(self, output: object, outcome: Literal["ran", "failed", "denied"] = "ran") -> None:
        self.tell(encode(op="result", outcome=outcome, output=output))

    def fail(self, error: BaseException) -> None:
        self.end(f"{type(error).__name__}: {error}", "failed")

    def pause(self) -> None:
        """The SDK will start it again."""
        self.tell(encode(op="pause") + self.arguments)

    @contextlib.contextmanager
    def failing(self) -> Iterator[None]:
        """Ends the call if the block raises."""
        try:
            yield
        except BaseException as error:
            self.fail(error)
            raise


_UNRECORDED = Running(tell=lambda _: None, arguments=[])


@dataclass(frozen=True)
class _Asked:
    """A call that has been sent."""

    call: Call
    names: list[str]
    arguments: list[str]
    connection: Connection
    reply: Future[Reply]


class Gate:
    """Starts ``gate`` whenever there is none: at first, after it has died, and in a forked child."""

    def __init__(self, command: Sequence[str], fakes: Mapping[str, Fake], fails_open: bool) -> None:
        self.session: ContextVar[str | None] = ContextVar("session", default=None)
        self._command = command
        self._cwd = os.getcwd()
        self._fakes = fakes
        self._fails_open = fails_open
        self._connection: Connection | None = None

    def begin(self, call: Call) -> Running | Faked:
        """Raises a Refusal or a RecorderError if the call must not run."""
        with self._tolerating(call.tool):
            asked = self._ask(call, can_wait=True)
            reply = self._answer(asked)
            if reply.get("answer") == "wait":
                asked.connection.wait(*_await_decision(asked, reply))
                asked = self._ask(call, can_wait=False)
                reply = self._answer(asked)
            return self._follow(asked, reply)
        return _UNRECORDED

    async def begin_async(self, call: Call) -> Running | Faked:
        with self._tolerating(call.tool):
            asked = self._ask(call, can_wait=True)
            reply = await self._answer_async(asked)
            if reply.get("answer") == "wait":
                await asked.connection.wait_async(*_await_decision(asked, reply))
                asked = self._ask(call, can_wait=False)
                reply = await self._answer_async(asked)
            return self._follow(asked, reply)
        return _UNRECORDED

    def record(self, what: str, **request: object) -> None:
        """Returns once ``gate`` has taken a request of the present session."""
        with self._tolerating(what):
            connection = self._connect()
            connection.wait(connection.send(encode(session=self.session.get(), **request)))

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _connect(self) -> Connection:
        with starting:
            if not (self._connection and self._connection.is_open):
                self._connection = Connection(self._command, self._cwd)
            return self._connection

    @contextlib.contextmanager
    def _tolerating(self, what: str) -> Iterator[None]:
        """Warns even if it raises, since an SDK may hand a tool's error only to the model."""
        try:
            yield
        except RecorderError as error:
            log.warning("gate: %s was not recorded: %s", what, error)
            if not self._fails_open:
                raise

    def _ask(self, call: Call, can_wait: bool) -> _Asked:
        names = encode(session=self.session.get(), tool=call.tool)
        arguments = encode(params=call.params, requested=call.requested)
        approved_by = [UNNAMED_APPROVER] if call.is_approved else None
        request = encode(op="call", id=call.id, approved_by=approved_by, can_wait=can_wait)
        connection = self._connect()
        return _Asked(call, names, arguments, connection, connection.send(request + names + arguments))

    def _answer(self, asked: _Asked) -> Reply:
        with self._withdrawing(asked):
            return asked.connection.wait(asked.reply)

    async def _answer_async(self, asked: _Asked) -> Reply:
        with self._withdrawing(asked):
            return await asked.connection.wait_async(asked.reply)

    @contextlib.contextmanager
    def _withdrawing(self, asked: _Asked) -> Iterator[None]:
        """A caller that is cancelled or interrupted does not run the call, which the ledger has by then."""
        try:
            yield
        except RecorderError:
            raise
        except BaseException:
            # Not a callback: the thread that reads the replies must never wait to write.
            with contextlib.suppress(RecorderError):
                reply = asked.connection.wait(asked.reply)
                if reply.get("answer") == "run":
                    self._running(asked, reply).end("it was cancelled before it ran", "denied")
            raise

    def _follow(self, asked: _Asked, reply: Reply) -> Running | Faked:
        if reply.get("answer") == "run":
            return self._running(asked, reply)
        if reply.get("answer") != "fake":
            raise _refusal(reply.get("refusal"))
        fake = self._fakes.get(asked.call.tool)
        params = asked.call.params
        return Faked(fake(params if isinstance(params, Mapping) else {}) if fake else reply.get("output"))

    def _running(self, asked: _Asked, reply: Reply) -> Running:
        # The tool has had its effect by then, so an error would only make the agent repeat it.
        def warn(error: BaseException | None) -> None:
            if error:
                log.warning("gate: the result of %s was not recorded: %s", asked.call.tool, error)

        def tell(request: list[str]) -> None:
            try:
                sent = self._connect().send(request + asked.names + encode(id=reply.get("id")))
                sent.add_done_callback(lambda sent: warn(sent.exception()))
            except RecorderError as error:
                warn(error)

        return Running(tell, asked.arguments)


def _await_decision(asked: _Asked, reply: Reply) -> tuple[Future[Reply], float]:
    """Gives the reply that says when to ask again, and how many seconds that may take."""
    details = member(reply, "refusal", "details")
    log.warning("gate: %s waits for approval: %s", asked.call.tool, member(details, "command"))
    decided = asked.connection.send(encode(op="wait", approval=member(details, "approvalId")))
    return decided, float(str(reply["seconds"]))


def _refusal(fields: object) -> Refusal:
    details = member(fields, "details")
    return Refusal(
        code=str(member(fields, "code")),
        cause=str(member(fields, "cause")),
        fix=str(member(fields, "fix")),
        retryable=member(fields, "retryable") is True,
        details=details if isinstance(details, dict) else {},
    )
