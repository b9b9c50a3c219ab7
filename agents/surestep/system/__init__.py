"""The process and its machine: the terminal, files, settings, event loops and daemons."""
