"""A tool as a model is shown it."""
