import ddgs
import pytest
from ddgs.exceptions import DDGSException, TimeoutException

from fake_tools import Site, moved
from fakes import Fail
from surestep_tools import ToolError, web_tools
from surestep_tools.web import pages


def page(body, kind="text/html"):
    return Fail(200, body, {"Content-Type": kind})


def read(url, **options):
    return web_tools(**options)[1].fn(url)


def search(query):
    return web_tools()[0].fn(query)


def test_a_page_is_read_as_text_in_its_own_encoding(site):
    html = "<nav>Menu</nav><script>x()</script><h1>天气</h1><p>It is <b>20</b> degrees.</p>"
    site.routes["/"] = page(html.encode("gbk"), "text/html; charset=gbk")
    assert read(site.url, allow_private=True) == "天气\nIt is 20 degrees."


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
def test_loopback_is_refused_however_it_is_written(site, host):
    with pytest.raises(ToolError, match="private or loopback"):
        read(site.url.replace("127.0.0.1", host))
    assert site.log == []


def test_which_addresses_are_public():
    private = ["10.0.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fd00::1"]
    private += ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "fe80::1%eth0"]
    assert [a for a in [*private, "8.8.8.8"] if pages.is_public(a)] == ["8.8.8.8"]


def test_a_redirect_to_a_private_address_is_refused(site):
    with Site() as inner:
        site.routes["/"] = moved(inner.url)
        with pytest.raises(ToolError, match="private or loopback"):
            read(site.url, allow_private=[site.url.removeprefix("http://")])
    assert (len(site.log), inner.log) == (1, [])


def test_the_address_that_was_checked_is_the_one_that_is_used(site, monkeypatch):
    monkeypatch.setattr(pages, "_addresses", lambda _: ["127.0.0.1"])
    monkeypatch.setattr(pages, "is_public", lambda _: True)
    site.routes["/"] = page(b"Hello")
    assert read(site.url.replace("127.0.0.1", "shop.invalid")) == "Hello"
    assert site.headers["host"].startswith("shop.invalid:")


def test_an_endless_page_is_cut(site):
    site.routes["/"] = lambda http, _: http.stream(iter(lambda: "word " * 9000, None), "text/plain")
    assert "[cut:" in read(site.url, allow_private=True, characters=100)[100:]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda http, _: http.stream(iter(lambda: "x", None), "text/html", delay=0.05), "in time"),
        (moved("/"), "too many redirects"),
        (moved("file:///etc/hostname"), "not a web address"),
        (Fail(404, b""), "HTTP 404"),
        (page(b"\x89PNG", "image/png"), "not a page of text"),
    ],
)
def test_a_page_that_cannot_be_read_says_why(site, reply, words):
    site.routes["/"] = reply
    with pytest.raises(ToolError, match=words):
        read(site.url, allow_private=True, seconds=1.5)


def test_ddgs_results_no_results_and_a_timeout(monkeypatch):
    outcomes = [[{"title": "Tea", "href": "https://a.example", "body": "x " * 999}]]
    outcomes += [DDGSException("No results found."), TimeoutException("timed out")]

    class Engine:
        def __init__(self, timeout): ...

        def text(self, query, *, max_results):
            if isinstance(outcome := outcomes.pop(0), Exception):
                raise outcome
            return outcome

    monkeypatch.setattr(ddgs, "DDGS", Engine)
    found = search("tea")
    assert (found[:27], len(found) < 400) == ("Tea (https://a.example): x ", True)
    assert search("tea").startswith("No results")
    with pytest.raises(ToolError, match="timed out"):
        search("tea")


def test_tavily_is_used_when_it_has_a_key(site, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-0123456789")
    monkeypatch.setenv("TAVILY_BASE_URL", site.url)
    site.routes["/search"] = {
        "results": [{"title": "Tea", "url": "https://a.example", "content": "Hot"}]
    }
    assert search("tea") == "Tea (https://a.example): Hot"
    assert site.headers["authorization"] == "Bearer tvly-0123456789"
    site.routes["/search"] = {"results": []}
    assert search("tea") == "No results."
    site.routes["/search"] = Fail(432, {"detail": {"error": "tvly-0123456789 is over its plan"}})
    with pytest.raises(ToolError, match=r"\[redacted\] is over its plan"):
        search("tea")
