"""Ready-made tool sets. They are plain functions, and work with any LlamaIndex agent."""
