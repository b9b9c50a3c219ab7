"""Finding, installing and starting Ollama and Phoenix."""
