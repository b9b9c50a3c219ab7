"""Values as text that is safe to show, send and keep."""
