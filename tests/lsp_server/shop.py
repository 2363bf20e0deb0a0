"""The project that these tests edit."""

PRICING = "def net(cents: int) -> int:\n    return cents\n"
CART = "from pricing import net\n\n\ndef total() -> int:\n    return net(100)\n"
TEST = "from cart import total\n\n\ndef test_total() -> None:\n    assert total()\n"
SHOP = {"pricing.py": PRICING, "cart.py": CART, "test_cart.py": TEST}

TAXED_PRICING = "def net(cents: int, tax: int) -> int:\n    return cents + tax\n"
TAXED_CART = CART.replace("net(100)", "net(100, 5)")
ADD_TAX = {"op": "replace", "target": "net", "code": TAXED_PRICING}
PASS_TAX = {"op": "replace_text", "path": "cart.py", "old": "net(100)", "new": "net(100, 5)"}
