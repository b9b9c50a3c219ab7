"""Stop the Ollama and Phoenix servers that surestep started."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    from surestep.system.console import note
    from surestep.system.daemons import stop_all

    stopped = " and ".join(name.title() for name in stop_all())
    note(f"Stopped {stopped}." if stopped else "Nothing that surestep started is running.", "")
