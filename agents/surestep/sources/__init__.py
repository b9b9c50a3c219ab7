"""Where the values in a call or an answer came from."""
