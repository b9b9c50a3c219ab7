"""Three tools to try an agent with. The weather is sample data, not a forecast."""

_SAMPLE_TEMPERATURES = {"NY": 20, "BJ": 30}


def multiply(a: int | float, b: int | float) -> int | float:
    """Multiply two numbers."""
    return a * b


def add(a: int | float, b: int | float) -> int | float:
    """Add two numbers."""
    return a + b


def get_weather(city: str) -> int:
    """Get a city's temperature in °C (sample data; -1 means unknown).

    Args:
        city: "NY" for New York or "BJ" for Beijing
    """
    return _SAMPLE_TEMPERATURES.get(city.strip().upper(), -1)


for _tool in (multiply, add, get_weather):
    vars(_tool)["surestep_options"] = {"read_only": True}
