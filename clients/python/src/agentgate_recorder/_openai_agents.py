"""Wraps the tools of OpenAI Agents."""

import copy
from collections.abc import Mapping
from typing import TypeVar

from ._errors import Refusal, warn_unwrapped
from ._gate import Call, Faked, Gate
from ._values import member, parse_arguments, text_member

Tool = TypeVar("Tool")

# The SDK catches a tool's error itself, and by default returns one of these in its place.
_FAILURE_TEXTS = ("An error occurred while running the tool", "An error occurred while parsing tool arguments")


def wrap_tool(gate: Gate, tool: Tool) -> Tool:
    """A refusal is returned for the model to read, since an error would end the run."""
    name = text_member(tool, "name") or type(tool).__name__
    original = member(tool, "on_invoke_tool")
    if not callable(original):
        warn_unwrapped(name)
        return tool

    async def on_invoke_tool(context: object, arguments: str) -> object:
        requested = parse_arguments(arguments)
        params = _with_defaults(requested, member(tool, "params_json_schema", "properties"))
        call_id = text_member(context, "tool_call_id")
        try:
            call = await gate.begin_async(Call(name, params, requested, call_id, _was_approved(context, name, call_id)))
        except Refusal as refusal:
            return str(refusal)
        if isinstance(call, Faked):
            return call.output
        with call.failing():
            output = await original(context, arguments)
        call.end(output, "failed" if isinstance(output, str) and output.startswith(_FAILURE_TEXTS) else "ran")
        return output

    wrapped = copy.copy(tool)
    vars(wrapped)["on_invoke_tool"] = on_invoke_tool
    return wrapped


def _with_defaults(params: object, properties: object) -> object:
    if not isinstance(params, Mapping) or not isinstance(properties, Mapping):
        return params
    defaults = {name: member(schema, "default") for name, schema in properties.items()}
    return {name: value for name, value in defaults.items() if value is not None} | dict(params)


def _was_approved(context: object, tool: str, call_id: str | None) -> bool:
    """After "always approve", any call counts as approved there, though nobody has seen it."""
    is_approved = member(context, "is_tool_approved")
    if not callable(is_approved) or call_id is None:
        return False
    return is_approved(tool, call_id) is True and is_approved(tool, "no such call") is not True
