"""Running tools: wrapping, threads and timeouts."""
