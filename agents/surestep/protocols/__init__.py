"""How a model is asked for a step, and how its reply is read. Nothing here does I/O."""
