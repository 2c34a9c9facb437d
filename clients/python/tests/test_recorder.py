import asyncio
import dataclasses
import datetime
import decimal
import inspect
import os
import pickle
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import pytest
from agentgate_recorder import Recorder, RecorderError, Refusal
from project import Project


def must_not_run(**_):
    pytest.fail("the tool ran")


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_the_package_says_that_it_has_types():
    assert resources.files("agentgate_recorder").joinpath("py.typed").is_file()


def test_a_wrapper_is_the_same_kind_of_function():
    p = Project()

    class Shop:
        @p.recorder.wrap(name="orders.refund", ignore=["db"])
        def refund(self, db, amount: int, *notes, currency: str = "EUR", **more) -> str:
            """Pays back."""
            return currency

    @p.recorder.wrap
    async def later(n=4):
        return n

    @p.recorder.wrap
    def count():
        yield from [1, 2, 3]

    @p.recorder.wrap
    async def letters():
        for letter in "ab":
            yield letter

    async def use():
        soon = p.recorder.wrap(lambda: asyncio.sleep(0, "soon"), name="soon")
        return [await later(), [letter async for letter in letters()], await soon()]

    assert (Shop.refund.__name__, Shop.refund.__doc__) == ("refund", "Pays back.")
    assert str(inspect.signature(Shop().refund)) == "(db, amount: int, *notes, currency: str = 'EUR', **more) -> str"
    assert inspect.iscoroutinefunction(later)
    assert inspect.isgeneratorfunction(count)
    assert inspect.isasyncgenfunction(letters)
    assert Shop().refund(object(), 5, "late", rush=True) == "EUR"
    assert next(count()) == 1
    assert asyncio.run(use()) == [4, ["a", "b"], "soon"]
    assert [(call["tool"], call["params"], call["outcome"], call["output"]) for call in p.calls()] == [
        ("orders.refund", {"amount": 5, "notes": ["late"], "currency": "EUR", "rush": True}, "ran", "EUR"),
        ("count", {}, "ran", [1]),
        ("later", {"n": 4}, "ran", 4),
        ("letters", {}, "ran", ["a", "b"]),
        ("soon", {}, "ran", "soon"),
    ]
    assert p.check().returncode == 0


def test_arguments_are_kept_whole_or_are_unknown(caplog):
    @dataclasses.dataclass
    class Order:
        day: datetime.date
        tags: set

    p = Project()
    refund = p.recorder.wrap(lambda **_: None, name="refund")
    long = "é\n" * 200_000
    refund(amount=decimal.Decimal("5.5"), order=Order(datetime.date(2030, 1, 2), {"a"}), long=long, odd="\ud800")
    assert p.check().returncode == 0
    refund(amount=float("nan"))
    whole, unwritable = p.calls()
    del whole["params"]["odd"]
    assert whole["params"] == {"amount": 5.5, "order": {"day": "2030-01-02", "tags": ["a"]}, "long": long}
    assert unwritable["params"] is None
    assert "params of a call cannot be recorded" in caplog.text
    assert p.check().returncode == 4


def test_an_error_passes_through_and_is_recorded():
    p = Project()
    with pytest.raises(ZeroDivisionError):
        p.recorder.wrap(lambda: 1 / 0, name="divide")()
    assert [(call["outcome"], call["output"]) for call in p.calls()] == [
        ("failed", "ZeroDivisionError: division by zero")
    ]


def test_sessions_in_threads_and_tasks_stay_apart():
    p = Project()

    @p.recorder.wrap
    async def step(n):
        await asyncio.sleep(n % 3 / 1000)

    async def talk(n):
        with p.recorder.session(prompt=str(n)):
            await step(n)
            p.recorder.add("decision", str(n))
            await step(n)

    async def talk_at_once(first):
        await asyncio.gather(*map(talk, range(first, first + 10)))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda first: asyncio.run(talk_at_once(first)), [0, 10, 20, 30]))
    sessions = {}
    for line in p.lines():
        if line.get("kind") != "result":
            sessions.setdefault(line["session"], []).extend(map(str, line["params"].values()))
    assert sorted(sessions.values()) == sorted([str(n)] * 4 for n in range(40))
    assert all("::test_sessions_in_threads_and_tasks_stay_apart #" in name for name in sessions)


def test_enforcing_refuses_and_a_dry_run_fakes():
    with pytest.raises(Refusal) as refused:
        Project(mode="enforce").recorder.wrap(must_not_run, name="refund")(amount=9000)
    assert pickle.loads(pickle.dumps(refused.value)).code == "TOOL_DENIED"

    p = Project(mode="dry-run", fakes={"refund": lambda params: {"paid": params["amount"]}})
    assert p.recorder.wrap(must_not_run, name="refund")(amount=5) == {"paid": 5}
    assert p.recorder.wrap(must_not_run, name="send_mail")()["dry_run"]
    assert p.recorder.wrap(lambda: "real", name="get_order")() == "real"
    assert [call["outcome"] for call in p.calls()] == ["faked", "faked", "ran"]


def test_a_call_that_waits_for_approval_holds_up_no_other(caplog):
    p = Project(mode="enforce", approval_wait="10m")

    @p.recorder.wrap
    async def refund(amount):
        return amount

    async def use():
        held = asyncio.create_task(refund(900))
        await until(lambda: "apr_" in caplog.text)
        given_up = asyncio.create_task(refund(901))
        denied = asyncio.create_task(asyncio.to_thread(p.recorder.wrap(must_not_run, name="refund"), amount=902))
        await until(lambda: caplog.text.count("apr_") == 3)
        given_up.cancel()
        assert await refund(5) == 5

        listed = re.findall(r"(apr_\w+).*\n.*:(\d+)", p.gate("mcp", "approvals").stdout)
        ids = {amount: approval for approval, amount in listed}
        p.gate("mcp", "approve", ids["900"], "--by", "ada")
        assert await held == 900
        p.gate("mcp", "deny", ids["902"], "--by", "bo")
        with pytest.raises(Refusal, match="bo denied"):
            await denied

    asyncio.run(use())
    assert p.outline() == [(5, "ran", None), (900, "ran", ["ada"]), (902, "denied", None)]


def test_a_cancelled_call_has_an_outcome():
    p = Project()

    @p.recorder.wrap
    async def slow(amount, started):
        started.set()
        await asyncio.sleep(600)

    async def use():
        started = asyncio.Event()
        early = asyncio.create_task(slow(1, started))
        await asyncio.sleep(0)
        early.cancel()
        late = asyncio.create_task(slow(2, started))
        await started.wait()
        late.cancel()
        await asyncio.wait([early, late])

    asyncio.run(use())
    assert p.outline() == [(1, "denied", None), (2, "failed", None)]


def test_without_gate_no_call_runs_unless_an_observer_says_so(caplog, monkeypatch):
    def call(tool, **options):
        return Recorder(program="no-such-gate", **options).wrap(tool, name="t")()

    assert call(lambda: 1, fail_open=True) == 1
    for options in [{}, {"fail_open": True, "mode": "enforce"}, {"fail_open": True, "flags": ["--mode=dry-run"]}]:
        with pytest.raises(RecorderError, match="cannot start no-such-gate"):
            call(must_not_run, **options)
    monkeypatch.setenv("GATE_MODE", "enforce")
    with pytest.raises(RecorderError):
        call(must_not_run, fail_open=True)
    assert caplog.text.count("t was not recorded") == 5


def test_mistakes_in_the_set_up_are_named():
    recorder = Project(mode="enforce", rules="missing.yaml").recorder
    with pytest.raises(RecorderError, match=r"missing\.yaml"):
        recorder.wrap(must_not_run)()
    with pytest.raises(TypeError, match="no name"):
        recorder.wrap(lambda: None)
    with pytest.raises(TypeError, match="as its SDK shows it"):
        recorder.approve("call_1")


def test_a_killed_gate_is_reported_and_replaced_and_fails_the_check(tmp_path, caplog):
    program = tmp_path / "noticed-gate"
    program.write_text('#!/bin/sh\necho $$ > "$0.pid"\nexec gate "$@"\n')
    program.chmod(0o755)
    p = Project(program=program)
    p.recorder.prompt("Hello")
    os.kill(int(program.with_suffix(".pid").read_text()), signal.SIGKILL)
    while "gate ended" not in caplog.text:
        time.sleep(0.01)
    assert p.recorder.wrap(lambda: 1, name="step")() == 1
    assert "has not finished" in p.check().stdout


def test_a_write_that_fails_is_reported_and_fails_the_check(caplog):
    p = Project(mode="enforce")

    @p.recorder.wrap
    def spoil():
        shutil.rmtree(p.runs)
        p.runs.touch()
        return "done"

    assert spoil() == "done"
    with pytest.raises(RecorderError, match="cannot record"):
        p.recorder.wrap(must_not_run)()
    assert "the result of spoil was not recorded" in caplog.text
    p.runs.unlink()
    p.runs.mkdir()
    assert "could not be recorded" in p.check().stdout


FORK = """
step()
if os.fork() == 0:
    step()
    sys.exit()
os.wait()
step()
"""

# Children are forked while other threads are in the middle of calls.
BUSY_FORKS = """
def work():
    for n in range(50): step(n)
threads = [threading.Thread(target=work) for _ in range(2)]
children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(4)]
for worker in threads + children: worker.start()
for worker in children: worker.join()
"""

SPAWN = """
if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=step)
    child.start()
    child.join()
"""

# The terminal sends Ctrl-C to the whole group.
CTRL_C = """
os.setpgrp()
step()
try:
    os.killpg(os.getpid(), signal.SIGINT)
    time.sleep(600)
except KeyboardInterrupt:
    step()
"""


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("step()", 1),
        ("step(); sys.exit(1)", 1),
        ("threading.Timer(0.1, step).start()", 1),
        ("import atexit; atexit.register(step); step()", 2),
        (FORK, 3),
        (BUSY_FORKS, 300),
        (SPAWN, 1),
        (CTRL_C, 2),
    ],
)
def test_a_process_that_ends_has_lost_nothing(code, calls):
    p = Project()
    assert p.run(code).stderr == ""
    assert p.check().returncode == 0
    assert [call["outcome"] for call in p.calls()] == ["ran"] * calls


def test_a_process_that_is_killed_during_a_call_fails_the_check():
    p = Project()
    p.run("recorder.wrap(lambda: os.kill(os.getpid(), signal.SIGKILL), name='die')()")
    assert "has not finished" in p.check().stdout


def test_a_tool_that_cannot_be_wrapped_is_named(caplog):
    Project().recorder.langchain_tools([{"type": "web_search"}])
    assert "calls of web_search will not be recorded" in caplog.text
