import contextlib
import functools
import os
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal, ParamSpec, Protocol, TypeVar, cast, overload

from . import _langchain, _openai_agents, _wrap
from ._gate import UNNAMED_APPROVER, Fake, Gate
from ._values import member, parse_arguments, text_member

P = ParamSpec("P")
R = TypeVar("R")
Tool = TypeVar("Tool")
Self = TypeVar("Self", bound="Recorder")

Kind = Literal["prompt", "response", "checkpoint", "intent", "decision", "retry", "error", "recovery"]


class Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Callable[P, R]: ...


class Recorder:
    """Records each call of the tools that it has wrapped before the call runs, and its result after.

    A call that the guard refuses, or that cannot be recorded, does not run. ``gate`` is started at the
    first use, and ended when the process exits. Threads, tasks and forked children may share a recorder.

    The first six options are flags of ``gate stream``, which also reads them from variables such as ``GATE_MODE``.

    :param mode: ``observe``, the default, only records. ``enforce`` applies the rules. ``dry-run`` also
        fakes all but reads.
    :param rules: the rules file. The default is the project's.
    :param ledger: the ledger's folder. The default is ``.gate/runs`` in the project.
    :param approval_wait: how long a call waits for ``gate mcp approve``, such as ``10m``.
    :param flags: further flags.
    :param program: the path of ``gate``, if it is not on the ``PATH``.
    :param fakes: makes what a faked call returns from its arguments, by the tool's name.
    :param fail_open: while only observing, run a call that cannot be recorded, with a warning.
    """

    def __init__(
        self,
        *,
        mode: Literal["observe", "enforce", "dry-run"] | None = None,
        rules: str | os.PathLike[str] | None = None,
        ledger: str | os.PathLike[str] | None = None,
        agent: str | None = None,
        store: Literal["no-bodies", "needed", "all"] | None = None,
        approval_wait: str | None = None,
        flags: Sequence[str] = (),
        program: str | os.PathLike[str] = "gate",
        fakes: Mapping[str, Fake] | None = None,
        fail_open: bool = False,
    ) -> None:
        settings = {
            "protocol": "1",
            # Named here, so that it lasts if gate has to be started again.
            "session": os.environ.get("GATE_SESSION") or _unique_name("process"),
            "mode": mode,
            "rules": rules,
            "ledger": ledger,
            "agent": agent,
            "store": store,
            "approval-wait": approval_wait,
        }
        given = [f"--{name}={os.fspath(value)}" for name, value in settings.items() if value is not None]
        observes = (mode or os.environ.get("GATE_MODE") or "observe") == "observe"
        fails_open = fail_open and observes and not any(flag.startswith("--mode") for flag in flags)
        self._gate = Gate([os.fspath(program), "stream", *given, *flags], fakes or {}, fails_open)

    @contextlib.contextmanager
    def session(self, name: str | None = None, *, id: str | None = None, prompt: str | None = None) -> Iterator[None]:
        """Gives all calls that the block sets off to one session, whatever else runs meanwhile.

        Each use of a ``name`` is a new session; under pytest, the default is the test's. Instead, all
        that has one ``id`` is one session, in any process. ``prompt`` is what the user said: rules
        ask whether a value came from there.
        """
        if name is not None and id is not None:
            raise TypeError("a session takes a name or an id")
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
        outer = self._gate.session.get()
        self._gate.session.set(id or _unique_name(name or test or "session"))
        try:
            if prompt is not None:
                self.prompt(prompt)
            yield
        finally:
            self._gate.session.set(outer)  # not reset, which fails if a fixture ends in another context

    def prompt(self, text: str) -> None:
        """Records what the user says in a later turn."""
        self.add("prompt", text)

    def add(self, kind: Kind, text: str) -> None:
        """Records an event that is no call. A checkpoint's text is its name."""
        if not isinstance(text, str):
            raise TypeError(f"a {kind} must be text")
        event = {"kind": kind, "name": text} if kind == "checkpoint" else {"kind": kind, "params": {"text": text}}
        self._gate.record(f"a {kind}", op="add", event=event)

    @overload
    def wrap(
        self, function: Callable[P, R], /, *, name: str | None = None, ignore: Collection[str] = ()
    ) -> Callable[P, R]: ...

    @overload
    def wrap(self, /, *, name: str | None = None, ignore: Collection[str] = ()) -> Decorator: ...

    def wrap(
        self, function: Callable[P, R] | None = None, /, *, name: str | None = None, ignore: Collection[str] = ()
    ) -> Callable[P, R] | Decorator:
        """Wraps or decorates one function, which raises :class:`Refusal` if the guard refuses it.

        ``name`` is the tool's in the rules; the default is the function's. The arguments that
        ``ignore`` names, such as a connection, are not recorded.
        """
        if function is not None:
            return _wrap.wrap(self._gate, function, name, ignore)
        return cast(Decorator, functools.partial(self.wrap, name=name, ignore=ignore))

    def openai_tools(self, tools: Iterable[Tool]) -> list[Tool]:
        """Copies the tools of OpenAI Agents. The model is told of a refusal."""
        return [_openai_agents.wrap_tool(self._gate, tool) for tool in tools]

    def langchain_tools(self, tools: Iterable[Tool]) -> list[Tool]:
        """Copies the tools of LangChain or LangGraph. The model is told of a refusal."""
        return [_langchain.wrap_tool(self._gate, tool) for tool in tools]

    def approve(self, call: object, *people: str) -> None:
        """Says who has approved a call, before it is resumed. It counts once, for these arguments in this session.

        ``call`` is an interruption of OpenAI Agents, an action request or a tool call of LangChain, or
        ``{"name": …, "args": …}``.
        """
        self._gate.record("an approval", op="approve", approved_by=people or [UNNAMED_APPROVER], **_describe(call))

    def reject(self, call: object) -> None:
        """Records a call that a person has rejected, as denied. ``call`` is as for :meth:`approve`."""
        self._gate.record("a rejection", op="reject", **_describe(call))

    def close(self) -> None:
        """Ends ``gate``, so that the ledger can be checked while this process lives. A later call starts another."""
        self._gate.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _unique_name(name: str) -> str:
    """Keeps two runs of one test apart."""
    return f"{name} #{secrets.token_hex(4)}"


def _describe(call: object) -> dict[str, object]:
    if item := member(call, "raw_item"):
        params = parse_arguments(text_member(item, "arguments"))
        return {"tool": member(item, "name"), "params": params, "id": member(item, "call_id")}
    if member(call, "name") is None or member(call, "args") is None:
        raise TypeError('give the call as its SDK shows it, or as {"name": …, "args": …}')
    return {"tool": member(call, "name"), "params": member(call, "args"), "id": member(call, "id")}
