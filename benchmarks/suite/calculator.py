"""The calculator set, beside the clock."""

from surestep_tools import calculate, current_time

__all__ = ["calculate", "current_time"]
