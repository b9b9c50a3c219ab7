"""Agents and panels that are declared in surestep.toml."""
