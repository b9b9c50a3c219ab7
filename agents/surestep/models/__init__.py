"""From a model spec or a LlamaIndex LLM to something that completes prompts."""
