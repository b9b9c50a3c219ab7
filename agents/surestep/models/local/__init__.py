"""Finding, installing and starting Ollama, and getting models into it."""
