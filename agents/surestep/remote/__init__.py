"""Agents in other processes, reached over A2A."""
