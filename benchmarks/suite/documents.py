"""The documents set, over a made-up staff handbook."""

from pathlib import Path

from surestep_tools import document_tools

(search_documents,) = document_tools(
    Path(__file__).with_name("handbook"),
    description="Search the staff handbook: leave, expenses and the office.",
    results=2,
)
