"""Agents as services: serving them, calling them, and running them through crashes."""
