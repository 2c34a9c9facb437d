"""The tools of the support agent, and the person who is asked about its refunds."""

import json
from pathlib import Path

conversations = json.loads(Path(__file__).with_name("conversations.json").read_text())


def lookup_order(order: str) -> dict:
    """Finds an order."""
    if order == "unknown":
        raise LookupError("there is no such order")
    return {"order": order, "total": 1000, "email": f"{order.lower()}@example.com"}


def refund(order: str, amount: int) -> dict:
    """Pays money back."""
    return {"refunded": amount}


def send_mail(to: list[str], body: str) -> str:
    """Sends a mail."""
    return "sent"


tools = [lookup_order, refund, send_mail]


def needs_person(args: dict) -> bool:
    return args.get("amount", 0) > 500


def decision_on(turn: dict, args: dict) -> dict:
    """Returns the scripted call with these arguments, which says what the person decides."""
    return next(call for step in turn["steps"] for call in step if call["args"] == args)
