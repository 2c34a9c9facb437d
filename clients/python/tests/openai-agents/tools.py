import shop
from agents import function_tool


async def needs_person(_context, params, _call_id):
    return 500 < params["amount"] <= 5000


tools = [function_tool(shop.lookup_order), function_tool(shop.refund, needs_approval=needs_person)]
