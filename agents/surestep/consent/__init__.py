"""Showing a held write to the user, and acting on their reply once."""
