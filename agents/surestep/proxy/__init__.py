"""Checked steps for programs that run their own tools, over OpenAI's API."""
