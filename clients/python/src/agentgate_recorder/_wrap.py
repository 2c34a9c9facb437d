"""Wraps one function in another of the same kind."""

import contextlib
import functools
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Generator, Iterator, Mapping
from typing import ParamSpec, TypeVar, cast

from ._gate import Call, Faked, Gate, Running

P = ParamSpec("P")
R = TypeVar("R")


def wrap(gate: Gate, function: Callable[P, R], name: str | None, ignore: Collection[str]) -> Callable[P, R]:
    tool = name or str(getattr(function, "__name__", "<lambda>"))
    if tool == "<lambda>":
        raise TypeError('this function has no name: give the tool\'s as name="…"')
    signature = inspect.signature(function)

    def call_of(*args: object, **kwargs: object) -> Call:
        return Call(tool, _params(signature, ignore, args, kwargs))

    def plain(*args: P.args, **kwargs: P.kwargs) -> object:
        call = gate.begin(call_of(*args, **kwargs))
        if isinstance(call, Faked):
            return call.output
        with call.failing():
            output = function(*args, **kwargs)
        if inspect.iscoroutine(output):
            return _finish(call, output)
        call.end(output)
        return output

    async def coroutine(*args: P.args, **kwargs: P.kwargs) -> object:
        call = await gate.begin_async(call_of(*args, **kwargs))
        if isinstance(call, Faked):
            return call.output
        with call.failing():
            started = cast(Awaitable[object], function(*args, **kwargs))
        return await _finish(call, started)

    def generator(*args: P.args, **kwargs: P.kwargs) -> Generator[object, None, None]:
        call = gate.begin(call_of(*args, **kwargs))
        if isinstance(call, Faked):
            yield call.output
            return
        with _collecting(call) as items:
            source = cast(Generator[object, None, None], function(*args, **kwargs))
            with contextlib.closing(source):
                for item in source:
                    items.append(item)
                    yield item

    async def async_generator(*args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[object, None]:
        call = await gate.begin_async(call_of(*args, **kwargs))
        if isinstance(call, Faked):
            yield call.output
            return
        with _collecting(call) as items:
            source = cast(AsyncGenerator[object, None], function(*args, **kwargs))
            async with contextlib.aclosing(source):
                async for item in source:
                    items.append(item)
                    yield item

    wrapper: Callable[P, object] = plain
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        wrapper = coroutine
    elif inspect.isasyncgenfunction(function):
        wrapper = async_generator
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    return cast(Callable[P, R], functools.wraps(function)(wrapper))


async def _finish(call: Running, started: Awaitable[object]) -> object:
    with call.failing():
        output = await started
    call.end(output)
    return output


@contextlib.contextmanager
def _collecting(call: Running) -> Iterator[list[object]]:
    """A generator's result is all that it yielded, even if its caller stops early."""
    items: list[object] = []
    with call.failing(), contextlib.suppress(GeneratorExit):
        yield items
    call.end(items)


def _params(
    signature: inspect.Signature, ignore: Collection[str], args: tuple[object, ...], kwargs: Mapping[str, object]
) -> object:
    """The arguments by name, with their defaults. If they do not fit, a list: no rule about a name can then pass."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError:  # the function will raise its own, unless a decorator supplies the rest
        return [*args, kwargs]
    bound.apply_defaults()
    params: dict[str, object] = {}
    for position, (name, value) in enumerate(bound.arguments.items()):
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            params = {**value, **params}
        elif position > 0 or name not in ("self", "cls"):
            params[name] = value
    return {name: value for name, value in params.items() if name not in ignore}
