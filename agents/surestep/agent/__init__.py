"""The agent, its conversations and its turns, and what every kind of agent shares."""
