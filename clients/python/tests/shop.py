"""What the tools of each SDK do."""

refunds = []


def lookup_order(order: int) -> dict:
    """Finds an order."""
    if order == 0:
        raise LookupError("there is no such order")
    return {"order": order, "total": 1000, "email": "ada@example.com"}


def refund(order: int, amount: int, currency: str = "EUR") -> str:
    """Pays back."""
    refunds.append(amount)
    return f"refunded {amount}"
