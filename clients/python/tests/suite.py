"""The tests that every SDK must pass.

The scripted model makes the calls that its prompt lists, and then says what it was told of each, a line to a call.
"""

import asyncio
import json
import re

from project import Project
from shop import refunds


def lookup(order):
    return ["lookup_order", {"order": order}]


def refund(amount):
    return ["refund", {"order": 7, "amount": amount}]


class SdkSuite:
    async def converse(self, recorder, prompt, decide):
        """Runs the agent and gives its last words. It calls ``decide`` with each call that is held for a person."""
        raise NotImplementedError

    async def talk(self, p, calls, decide=None):
        prompt = json.dumps(calls)
        with p.recorder.session("talk", prompt=prompt):
            return await self.converse(p.recorder, prompt, decide)

    async def test_conversations_at_once_are_recorded_apart(self):
        p = Project()
        await asyncio.gather(self.talk(p, [lookup(7), refund(40)]), self.talk(p, [lookup(0), refund(41)]))
        sessions = {}
        for call in p.calls():
            assert call["external_id"].startswith("call_")
            sessions.setdefault(call["session"], []).append(call)
        first, second = sorted(sessions.values(), key=lambda calls: calls[1]["params"]["amount"])
        assert [(call["tool"], call["params"], call["outcome"]) for call in first + second] == [
            ("lookup_order", {"order": 7}, "ran"),
            ("refund", {"order": 7, "amount": 40, "currency": "EUR"}, "ran"),
            ("lookup_order", {"order": 0}, "failed"),
            ("refund", {"order": 7, "amount": 41, "currency": "EUR"}, "ran"),
        ]
        assert first[0]["output"] == {"order": 7, "total": 1000, "email": "ada@example.com"}
        assert p.check().returncode == 0

    async def test_the_model_is_told_of_a_refusal_and_goes_on(self):
        p = Project(mode="enforce")
        said = await self.talk(p, [refund(9000), refund(42)])
        assert re.search(r"TOOL_DENIED: refund is refused.*\n.*refunded 42", said), said
        assert p.outline() == [(9000, "denied", None), (42, "ran", None)]
        assert 9000 not in refunds

    async def test_a_dry_run_reads_and_fakes_writes(self):
        said = await self.talk(Project(mode="dry-run"), [lookup(7), refund(43)])
        assert re.search(r"ada@example.com.*\n.*refund was recorded, not run", said), said
        assert 43 not in refunds

    async def test_a_call_that_a_person_decides_on_is_one_call(self):
        p = Project(mode="enforce")

        def approve(call):
            p.recorder.approve(call, "ada")
            return True

        def reject(call):
            p.recorder.reject(call)
            return False

        await self.talk(p, [refund(900)], approve)
        await self.talk(p, [refund(901)], reject)
        assert p.outline() == [(900, "ran", ["ada"]), (901, "denied", None)]
        assert 900 in refunds
        assert 901 not in refunds
