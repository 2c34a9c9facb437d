"""One ``gate stream`` process, and the requests that it has yet to answer."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import itertools
import json
import multiprocessing
import multiprocessing.util
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future

from ._errors import RecorderError, log

Reply = Mapping[str, object]

# gate gives up on a locked ledger well before this, so it must be stuck.
_MAX_SILENCE_SECONDS = 60

_open: set["Connection"] = set()

# Held to start gate and to fork, so that no child inherits a pipe that it knows nothing of.
starting = threading.RLock()


class Connection:
    """Any thread or event loop may use it. A request is the members of a JSON object."""

    def __init__(self, command: Sequence[str], cwd: str) -> None:
        # Reentrant, since the garbage collector may end a generator's call at any point.
        self._write_lock = threading.RLock()
        self._pending: dict[int, Future[Reply]] = {}
        self._numbers = itertools.count(1)
        self._ended: str | None = None
        self._is_closing = False
        try:
            # Unbuffered, so that a forked child has nothing to flush.
            self._process = subprocess.Popen(
                command, cwd=cwd, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        except OSError as error:
            fix = 'install gate, or give its path as "program"'
            raise RecorderError(f"cannot start {command[0]} ({error}): {fix}") from None
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        self._reader = threading.Thread(target=self._read, name="agentgate-recorder", daemon=True)
        try:
            self._reader.start()
        except RuntimeError as error:  # the interpreter is shutting down
            self._process.communicate()
            raise RecorderError(f"cannot start gate now: {error}") from None
        _open.add(self)
        if multiprocessing.parent_process():  # such a child may skip atexit
            multiprocessing.util.Finalize(None, _close_all, exitpriority=0)

    @property
    def is_open(self) -> bool:
        return self._ended is None and not self._is_closing

    def send(self, request: Sequence[str]) -> Future[Reply]:
        reply: Future[Reply] = Future()
        reply.set_running_or_notify_cancel()  # a waiter that is cancelled cannot take the request back
        seq = next(self._numbers)
        line = memoryview(f'{{"seq":{seq},{",".join(request)}}}\n'.encode())
        with self._write_lock:
            if self._ended is not None:
                reply.set_exception(RecorderError(self._ended))
                return reply
            self._pending[seq] = reply
            self._write(line)
        return reply

    def _write(self, line: memoryview) -> None:
        rest = line
        try:
            while rest:
                rest = rest[self._requests.write(rest) :]
        except OSError:
            pass  # gate has ended, and the reader will say why
        except BaseException:
            if 0 < len(rest) < len(line):
                self._process.kill()  # nothing can follow half a line
            raise

    def wait(self, reply: Future[Reply], extra_seconds: float = 0) -> Reply:
        """``extra_seconds`` is how long gate may rightly keep the reply back."""
        with contextlib.suppress(concurrent.futures.TimeoutError):
            return reply.result(_MAX_SILENCE_SECONDS + extra_seconds)
        self._time_out(reply)
        return reply.result()

    async def wait_async(self, reply: Future[Reply], extra_seconds: float = 0) -> Reply:
        timer = asyncio.get_running_loop().call_later(_MAX_SILENCE_SECONDS + extra_seconds, self._time_out, reply)
        try:
            return await asyncio.wrap_future(reply)
        finally:
            timer.cancel()

    def _time_out(self, reply: Future[Reply]) -> None:
        if not reply.done():
            log.warning("gate has not answered for %d seconds", _MAX_SILENCE_SECONDS)
            self._process.kill()

    def close(self) -> None:
        """Returns once all is on the disk, so that a check can follow at once."""
        with self._write_lock:
            if not self.is_open:
                return
            self._is_closing = True
        try:
            self.wait(self.send(['"op":"close"']))
        finally:
            self._reader.join(_MAX_SILENCE_SECONDS)

    def _read(self) -> None:
        complaint = []
        for line in self._lines():
            reply = _parse_reply(line)
            seq = reply.get("seq")
            if not isinstance(seq, int) or seq not in self._pending:
                complaint.append(line.decode(errors="replace"))
            elif "error" in reply:
                self._pending.pop(seq).set_exception(RecorderError(reply["error"]))
            else:
                self._pending.pop(seq).set_result(reply)
        self._end("\n".join([f"gate ended with exit code {self._process.wait()}", *complaint]))

    def _lines(self) -> Iterator[bytes]:
        unread = b""
        while chunk := self._replies.read(1 << 16):
            *lines, unread = (unread + chunk).split(b"\n")
            yield from lines

    def _end(self, why: str) -> None:
        if not self._pending and not self._is_closing:
            log.warning("%s", why)  # no request will say it
        with starting, self._write_lock:
            self._ended = why
            self._close_pipes()
        for reply in self._pending.values():
            reply.set_exception(RecorderError(why))

    def _close_pipes(self) -> None:
        _open.discard(self)
        self._requests.close()
        self._replies.close()

    def leave_to_parent(self) -> None:
        """Is called in a forked child, which has no reader and may have inherited a locked lock."""
        self._write_lock = threading.RLock()
        self._ended = "the process was forked"
        self._process.returncode = 0  # it is not this process's to wait for
        self._close_pipes()


def _parse_reply(line: bytes) -> Reply:
    """Gives nothing for a line of gate's standard error."""
    try:
        reply = json.loads(line)
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}


def _close_all() -> None:
    for connection in list(_open):
        try:
            connection.close()
        except RecorderError as error:
            log.warning("gate: %s", error)


def _after_fork_in_child() -> None:
    for connection in list(_open):
        connection.leave_to_parent()
    starting.release()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=starting.acquire, after_in_parent=starting.release, after_in_child=_after_fork_in_child)
