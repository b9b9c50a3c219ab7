"""What stands between the model and the tools, and between the model and the user."""
