"""Deciding what to do next. Nothing here touches the network."""
