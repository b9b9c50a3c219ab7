"""What every other part shares: records, events, errors and the chat interface."""
