"""Loading, wrapping, approving and running tools."""
