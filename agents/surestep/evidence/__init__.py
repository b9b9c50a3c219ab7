"""Checking what a model does and says against what the user and the tools have said."""
