"""One question to several members at once, with a summary of who holds which position."""
