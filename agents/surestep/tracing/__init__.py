"""OpenInference spans and their export."""
