"""Arithmetic and a little geometry."""

import math


def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


def subtract(a: float, b: float) -> float:
    """Subtract b from a."""
    return a - b


def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


def divide(a: float, b: float) -> float:
    """Divide a by b."""
    return a / b


def square_root(x: float) -> float:
    """Take the square root of a number."""
    return math.sqrt(x)


def mean(numbers: list[float]) -> float:
    """Work out the average of some numbers."""
    return sum(numbers) / len(numbers)
