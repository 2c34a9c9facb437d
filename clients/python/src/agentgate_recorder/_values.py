"""Turns Python's values into JSON, and reads the SDKs' objects without importing them."""

import dataclasses
import datetime
import decimal
import enum
import json
from collections import deque
from collections.abc import Mapping, Set, ValuesView

from ._errors import log


def member(value: object, *path: str) -> object:
    """Follows keys or attributes. It gives None where there is none."""
    for name in path:
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value


def text_member(value: object, *path: str) -> str | None:
    text = member(value, *path)
    return text if isinstance(text, str) else None


def parse_arguments(text: str | None) -> object:
    """Reads a model's arguments. It gives None for what is not JSON."""
    try:
        return json.loads(text or "{}")
    except ValueError:
        return None


def encode(**members: object) -> list[str]:
    """The members of a request. One that has no JSON form is left out, which makes it unknown to the rules."""
    encoded = []
    for name, value in members.items():
        if value is None:
            continue
        try:
            encoded.append(f'"{name}":{_encoder.encode(value)}')
        except Exception as error:  # any object's own code may run here
            log.warning("gate: the %s of a call cannot be recorded: %r", name, error)
    return encoded


def _simplify(value: object) -> object:
    """Takes one step towards JSON. It uses up no iterator."""
    if isinstance(value, type):
        return str(value)
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | ValuesView | deque):
        return list(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, decimal.Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    return str(value)


_encoder = json.JSONEncoder(default=_simplify, allow_nan=False, separators=(",", ":"))
