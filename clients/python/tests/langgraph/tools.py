import shop
from langchain.tools import tool

tools = [tool(shop.lookup_order), shop.refund]
