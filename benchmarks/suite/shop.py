"""A web shop's back office. All data is made up."""

_STOCK = {"K41": 236, "M08": 59, "T77": 1204}
_PRICES = {"K41": 34.5, "M08": 129, "T77": 7}
_PRODUCTS = {"kettle": "K41", "monitor": "M08", "towel": "T77"}
_ORDERS = {5521: ("shipped", "C-310"), 5522: ("packing", "C-477"), 6090: ("cancelled", "C-918")}
_CITIES = {"C-310": "Utrecht", "C-477": "Porto", "C-918": "Gdansk"}


def stock_level(sku: str) -> int:
    """Count the units of a product in the warehouse."""
    return _STOCK[sku.upper()]


def unit_price(sku: str) -> float:
    """Get the price of one unit of a product, in euros."""
    return _PRICES[sku.upper()]


def find_sku(product_name: str) -> str:
    """Find a product's SKU from its name."""
    for name, sku in _PRODUCTS.items():
        if name in product_name.lower():
            return sku
    raise LookupError(f"no product is called {product_name}")


def order_status(order_id: int) -> str:
    """Get the status of an order."""
    return _ORDERS[order_id][0]


def order_customer(order_id: int) -> str:
    """Get the id of the customer who placed an order."""
    return _ORDERS[order_id][1]


def customer_city(customer_id: str) -> str:
    """Get the city where a customer lives."""
    return _CITIES[customer_id.upper()]


def shipping_cost(weight_kg: float, express: bool = False) -> float:
    """Work out the cost of shipping a parcel, in euros."""
    return round(4.2 + weight_kg * (3.1 if express else 1.3), 2)


def refund_order(order_id: int) -> str:
    """Refund an order."""
    raise ConnectionError("the payment service is down for maintenance")


def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b
