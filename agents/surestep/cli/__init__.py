"""The command line. Commands import the heavy parts only when they run."""
