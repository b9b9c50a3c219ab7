"""Telling the user's language, reading its words, and every fixed sentence in it."""
