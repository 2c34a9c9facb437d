"""Wraps the tools of LangChain and LangGraph.

``_run`` gets the arguments as the schema has made them, so it is what is guarded. Only ``run``
around it knows the call's id, and can answer the model with a message.
"""

import contextlib
import copy
import functools
import importlib
import inspect
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar, cast

from ._errors import Refusal, warn_unwrapped
from ._gate import Call, Faked, Gate, Running
from ._values import member, text_member

Tool = TypeVar("Tool")


@dataclass(frozen=True)
class _Request:
    """What ``run`` was given."""

    input: object = None
    call_id: str | None = None


_request: ContextVar[_Request | None] = ContextVar("request", default=None)


def wrap_tool(gate: Gate, tool: Tool) -> Tool:
    if inspect.isroutine(tool):  # as LangGraph itself would convert it
        tool = cast(Tool, importlib.import_module("langchain_core.tools").tool(tool))
    if not callable(member(tool, "_run")):
        warn_unwrapped(member(tool, "name") or member(tool, "type") or tool)
        return tool
    wrapped = copy.copy(tool)
    _Wrapper(gate, tool).install(wrapped)
    return wrapped


class _Wrapper:
    def __init__(self, gate: Gate, tool: object) -> None:
        self._gate = gate
        self._tool = tool
        self._name = str(member(tool, "name"))
        self._has_artifact = member(tool, "response_format") == "content_and_artifact"
        # The fields that the model fills in. The others are injected, such as the graph's state.
        # A tool with a JSON schema has none, and takes whatever the model gives.
        schema = member(tool, "tool_call_schema")
        fields = member(schema, "model_fields") if hasattr(schema, "model_fields") else member(schema, "__fields__")
        self._fields = list(fields) if isinstance(fields, Mapping) else None

    def install(self, wrapped: object) -> None:
        # The inner methods are the original's, whose _arun may call its own _run.
        inner, inner_async = member(self._tool, "_run"), member(self._tool, "_arun")
        outer, outer_async = member(wrapped, "run"), member(wrapped, "arun")
        assert callable(inner) and callable(inner_async) and callable(outer) and callable(outer_async)

        @functools.wraps(inner)  # LangChain reads in the signature what else to pass
        def _run(*args: object, **kwargs: object) -> object:
            call = self._gate.begin(self._call_of(args, kwargs))
            if isinstance(call, Faked):
                return self._as_output(call.output)
            with _failing_or_pausing(call):
                output = inner(*args, **kwargs)
            return self._end(call, output)

        @functools.wraps(inner_async)
        async def _arun(*args: object, **kwargs: object) -> object:
            call = await self._gate.begin_async(self._call_of(args, kwargs))
            if isinstance(call, Faked):
                return self._as_output(call.output)
            with _failing_or_pausing(call):
                output = await inner_async(*args, **kwargs)
            return self._end(call, output)

        def run(tool_input: object, *args: object, tool_call_id: str | None = None, **kwargs: object) -> object:
            try:
                with _requesting(tool_input, tool_call_id):
                    return outer(tool_input, *args, tool_call_id=tool_call_id, **kwargs)
            except Refusal as refusal:
                return self._tell_model(refusal, tool_call_id)

        async def arun(tool_input: object, *args: object, tool_call_id: str | None = None, **kwargs: object) -> object:
            try:
                with _requesting(tool_input, tool_call_id):
                    return await outer_async(tool_input, *args, tool_call_id=tool_call_id, **kwargs)
            except Refusal as refusal:
                return self._tell_model(refusal, tool_call_id)

        vars(wrapped).update(_run=_run, _arun=_arun, run=run, arun=arun)

    def _call_of(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> Call:
        request = _request.get() or _Request()
        given = request.input if isinstance(request.input, Mapping) else {}
        fields = list(given) if self._fields is None else self._fields
        params: object = {name: kwargs[name] for name in fields if name in kwargs}
        if args:  # a tool of one input
            params = {fields[0]: args[0]} if len(fields) == 1 else list(args)
        requested = {name: given[name] for name in fields if name in given}
        return Call(self._name, params, requested, request.call_id)

    def _as_output(self, content: object) -> object:
        return (content, None) if self._has_artifact else content

    def _end(self, call: Running, output: object) -> object:
        """Records what the model will read."""
        content = output[0] if self._has_artifact and isinstance(output, tuple) and output else output
        if hasattr(content, "tool_call_id") and text_member(content, "type") == "tool":
            call.end(member(content, "content"), "failed" if member(content, "status") == "error" else "ran")
        else:
            call.end(content)
        return output

    def _tell_model(self, refusal: Refusal, call_id: str | None) -> object:
        """An error would end the graph. A call without an id is the program's own, and gets the error."""
        if call_id is None:
            raise refusal
        messages = importlib.import_module("langchain_core.messages")
        return messages.ToolMessage(str(refusal), name=self._name, tool_call_id=call_id, status="error")


@contextlib.contextmanager
def _requesting(tool_input: object, call_id: str | None) -> Iterator[None]:
    token = _request.set(_Request(tool_input, call_id))
    try:
        yield
    finally:
        _request.reset(token)


@contextlib.contextmanager
def _failing_or_pausing(call: Running) -> Iterator[None]:
    """LangGraph steers by errors: one asks a person and starts the tool again, another hands over to a parent graph."""
    try:
        yield
    except BaseException as error:
        kinds = [kind.__name__ for kind in type(error).__mro__]
        if "GraphInterrupt" in kinds:
            call.pause()
        elif "ParentCommand" in kinds:
            call.end(error.args[0])
        else:
            call.fail(error)
        raise
