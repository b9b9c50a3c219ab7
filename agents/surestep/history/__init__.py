"""Saved conversations, and turning them into tests."""
