"""Searching the web and reading pages."""

import os
from typing import Any

from llama_index.core.tools import FunctionTool

from surestep_tools.common.errors import ToolError, needing_extra
from surestep_tools.common.making import marked
from surestep_tools.common.text import cut, short, without
from surestep_tools.web import pages

Hit = tuple[str, str, str]

_LARGEST_PAGE = 2 * 2**20


def _ddgs(query: str, count: int, seconds: float) -> list[Hit]:
    import ddgs
    from ddgs.exceptions import DDGSException

    try:
        found = ddgs.DDGS(timeout=int(seconds) or 1).text(query, max_results=count)
    except DDGSException as error:
        if "no results" in str(error).lower():
            return []
        raise ToolError(f"the search failed: {short(error, 200)}. Try again later.") from None
    return [(hit.get("title", ""), hit.get("href", ""), hit.get("body", "")) for hit in found]


def _tavily(query: str, count: int, seconds: float, key: str) -> list[Hit]:
    from tavily.tavily import TavilyClient

    client = TavilyClient(key, api_base_url=os.environ.get("TAVILY_BASE_URL") or None)
    try:
        found: list[Any] = client.search(query, max_results=count, timeout=seconds)["results"]
    except Exception as error:  # Its errors share no base class.
        cause = without([key], f"{type(error).__name__}: {short(error, 200)}")
        raise ToolError(f"Tavily failed ({cause}). Check TAVILY_API_KEY and its plan.") from None
    return [(hit.get("title", ""), hit["url"], hit["content"]) for hit in found]


def web_tools(
    *,
    results: int = 3,
    characters: int = 4000,
    seconds: float = 15,
    allow_private: bool | list[str] = False,
) -> list[FunctionTool]:
    """`search_web`, by Tavily if TAVILY_API_KEY is set and else by ddgs, and `read_page`.

    Args:
        results: How many a search gives.
        characters: How much of a page the model is shown.
        seconds: The limit for one search or one page, redirects included.
        allow_private: True, or the private and loopback hosts, that `read_page` may reach.
    """
    with needing_extra("web"):
        import bs4  # noqa: F401

    @marked(read_only=True)
    def search_web(query: str) -> str:
        """Search the web for current facts and news."""
        if not query.strip():
            raise ToolError("the query is empty. Give words to search for.")
        key = os.environ.get("TAVILY_API_KEY", "").strip()
        with needing_extra("web"):
            hits = _tavily(query, results, seconds, key) if key else _ddgs(query, results, seconds)
        lines = [f"{short(title, 100)} ({url}): {short(text, 300)}" for title, url, text in hits]
        blocked = "" if key else " The search engines may also be refusing requests."
        return "\n".join(lines[:results]) or f"No results.{blocked}"

    @marked(read_only=True)
    def read_page(url: str) -> str:
        """Read the text of a web page."""
        return cut(pages.read(url, seconds, _LARGEST_PAGE, allow_private), characters)

    return [FunctionTool.from_defaults(function) for function in (search_web, read_page)]


tools = web_tools
