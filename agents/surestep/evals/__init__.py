"""Measuring an agent on tasks, and checking a set-up."""
