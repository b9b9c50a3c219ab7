import json
from pathlib import Path

import pytest

from fake_tools import Site, moved
from fakes import Fail
from helpers import action, scripted, sent
from surestep import build_agent
from surestep_tools import ToolError, openapi_tools

SPEC = Path(__file__).parents[1] / "data/shop.yaml"
KEY = "s3cret+key/0123"


@pytest.fixture
def shop(site, monkeypatch):
    monkeypatch.setenv("SHOP", KEY)
    site.routes["/openapi.yaml"] = SPEC.read_bytes()
    site.tools = openapi_tools(f"{site.url}/openapi.yaml", key_env="SHOP")
    site.call = lambda name, /, **args: next(t for t in site.tools if t.metadata.name == name).fn(
        **args
    )
    return site


def test_each_operation_is_a_short_tool_that_has_no_argument_for_the_key(shop):
    lines = [schema.line for schema in scripted(shop.tools).tool_schemas]
    assert lines[0] == (
        'list_items(country: "NO"|"SE" = null, tag: list[str] = null, self_2: bool = null, '
        "X_Trace: str = null): List the items."
    )
    assert lines[1].startswith("add_item(name: str, price: float = null, parts: list")
    assert [line.partition("(")[0] for line in lines[3:5]] == [
        "get_items_by_item_id",
        "delete_items_by_item_id",
    ]


def test_arguments_go_to_the_path_query_header_and_body(shop):
    seen = json.loads(shop.call("list_items", tag=["a&b=c", "茶"], self_2=True, X_Trace="t"))
    assert seen["query"] == {"tag": ["a&b=c", "茶"], "self": ["true"], "token": ["[redacted]"]}
    assert (shop.headers["x-trace"], "x-key" in shop.headers) == ("t", False)
    seen = json.loads(shop.call("add_item", name="茶", parts=[{"name": "leaf"}]))
    assert json.loads(seen["body"]) == {"name": "茶", "parts": [{"name": "leaf"}]}
    assert (seen["method"], seen["path"], shop.headers["x-key"]) == ("POST", "/v1/items", KEY)
    seen = json.loads(shop.call("set_cost", item_id="a b?c#", item_id_2=3, note="x&y"))
    assert (seen["path"], seen["body"]) == ("/v1/items/a%20b%3Fc%23/cost", "item-id=3&note=x%26y")


@pytest.mark.parametrize(
    "value", ["..", "../admin", "%2e%2e", "a\\..", "", "//other", "export", "1/cost"]
)
def test_an_argument_cannot_reach_another_path(shop, value):
    with pytest.raises(ToolError):
        shop.call("get_items_by_item_id", item_id=value)
    assert [path for path, *_ in shop.log if not path.endswith(".yaml")] == []


def test_an_argument_cannot_add_a_header(shop):
    with pytest.raises(ToolError, match="one line"):
        shop.call("list_items", X_Trace="a\r\nHost: other")


def test_a_key_follows_a_redirect_only_within_its_own_host(shop):
    with Site() as other:
        shop.routes["/v1/items/1"] = moved("/v1/items/2")
        shop.routes["/v1/items/2"] = moved(f"{other.url}/file")
        assert "/file" in shop.call("get_items_by_item_id", item_id="1")
        assert (shop.headers["x-key"], KEY in str(other.log)) == (KEY, False)
        shop.routes["/v1/items"] = lambda http, _: moved(other.url + http.path, 307)
        for name, args in (("list_items", {}), ("add_item", {"name": "x"})):
            with pytest.raises(ToolError, match="not sent keys or data"):
                shop.call(name, **args)
    assert len(other.log) == 1


def test_a_key_in_the_query_is_not_logged(shop, caplog):
    caplog.set_level("INFO")
    shop.call("list_items")
    assert ("s3cret" in shop.log[-1][0], "s3cret" in caplog.text) == (True, False)


def test_empty_paged_and_error_replies(shop):
    shop.routes["/v1/items/1"] = Fail(204, b"")
    assert shop.call("delete_items_by_item_id", item_id="1") == "Done (HTTP 204)."
    shop.routes["/v1/items"] = Fail(200, [], {"Link": '</v1/items?page=2>; rel="next"'})
    assert shop.call("list_items") == "[]\n(The next page: page=2)"
    shop.routes["/v1/items"] = Fail(401, {"error": f"{KEY} has expired"})
    with pytest.raises(ToolError, match=r"HTTP 401.*\[redacted\] has expired"):
        shop.call("list_items")


def test_an_agent_s_arguments_are_checked_and_a_write_needs_approval(shop):
    replies = [action("list_items", country="DK"), action("list_items", country="no")]
    agent = scripted(shop.tools, *replies, action("add_item", name="x"), "Answer: ok")
    calls = agent.chat("Go").calls
    assert [(call.args, call.refused) for call in calls] == [
        ({"country": "NO"}, False),
        ({"name": "x"}, True),
    ]
    assert "is not one of" in agent.llm.prompts[1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_saved_spec_can_be_filtered(site, encoding):
    Path("s.yml").write_bytes(SPEC.read_text().replace("\n", "\r\n").encode(encoding))
    tools = openapi_tools(
        "s.yml", base_url=site.url, tags=["stock"], operations=["POST /items", "set*"]
    )
    names = [tool.metadata.name for tool in tools]
    assert names == ["list_items", "add_item", "get_items_by_item_id", "set_cost"]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (None, {}, "base_url"),
        (None, {"tags": ["stok"]}, "Did you mean stock"),
        (None, {"key_env": "UNSET"}, "UNSET is not set"),
        ('{"swagger": "2.0"}', {}, "Swagger 2.0"),
        ("<html>", {}, "not an OpenAPI 3"),
        ("{oops", {}, "not JSON or YAML"),
        ('{"openapi": "3.1.0", "paths": [1]}', {}, "not valid OpenAPI"),
    ],
)
def test_a_spec_that_cannot_be_used_says_why(text, options, words):
    Path("spec").write_text(text or SPEC.read_text())
    with pytest.raises(ToolError, match=words):
        openapi_tools("spec", **options)


def test_a_body_of_several_shapes_takes_each_and_a_fixed_header_stays_secret(site):
    shapes = [
        {"properties": {"kind": {"const": kind}, "v": {"type": v}}, "required": ["kind"]}
        for kind, v in (("cat", "string"), ("dog", "integer"))
    ]
    post = {"requestBody": {"content": {"application/json": {"schema": {"oneOf": shapes}}}}}
    site.routes["/spec"] = {"openapi": "3.1.0", "paths": {"/pets": {"post": post}}}
    site.routes["/pets"] = lambda http, _: [http.body, http.headers["Authorization"]]
    options = {"headers": {"Authorization": "Bearer literal-123456"}, "approval": "none"}
    tools = openapi_tools(f"{site.url}/spec", base_url=site.url, **options)
    assert "authorization" in site.headers
    agent = scripted(tools, action("post_pets", kind="dog", v=3), "Answer: ok")
    assert agent.tool_schemas[0].signature == 'post_pets(kind: "cat"|"dog", v = null)'
    assert agent.chat("Go").calls[0].result == '[{"kind": "dog", "v": 3}, "Bearer [redacted]"]'


def tools_for(site, paths, key_env=None, **more):
    spec = {"openapi": "3.0.3", "servers": [{"url": site.url}], "paths": paths, **more}
    Path("api.json").write_text(json.dumps(spec))
    return openapi_tools("api.json", key_env=key_env)


def test_the_key_goes_neither_to_an_open_operation_nor_to_another_server(site, monkeypatch):
    monkeypatch.setenv("SHOP", KEY)
    with Site() as other:
        elsewhere = {"get": {"servers": [{"url": other.url}]}}
        paths = {"/open": {"get": {"security": []}}, "/far": elsewhere, "/own": {"get": {}}}
        for tool in tools_for(site, paths, "SHOP"):
            tool.fn()
    assert [KEY in str(request) for request in (*other.log, *site.log)] == [False, False, True]


def test_a_reference_to_another_file_is_followed_or_named(site, capsys):
    Path("parts.yaml").write_text("Size: {name: size, in: query, schema: {type: integer}}")
    parameters = [{"$ref": "parts.yaml#/Size"}, {"$ref": "lost.yaml#/Colour"}]
    tools = tools_for(site, {"/hats": {"get": {"parameters": parameters}}})
    assert scripted(tools).tool_schemas[0].signature == "get_hats(size: int = null)"
    assert "lost.yaml, which is left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("form", "query"),
    [
        ({"content": {"application/json": {"schema": {}}}}, {"box": ['{"w":1,"h":2}']}),
        ({"explode": False}, {"box": ["w,1,h,2"]}),
        ({"style": "deepObject"}, {"box[w]": ["1"], "box[h]": ["2"]}),
        ({}, {"w": ["1"], "h": ["2"]}),
    ],
)
def test_an_object_in_the_query_is_written_as_the_spec_says(site, form, query):
    paths = {"/find": {"get": {"parameters": [{"name": "box", "in": "query", **form}]}}}
    assert json.loads(tools_for(site, paths)[0].fn(box={"w": 1, "h": 2}))["query"] == query


def test_names_that_differ_by_a_sign_are_spelt_out(site):
    parameters = [{"name": name, "in": "query"} for name in ("Due", "Due<", "Due>")]
    [tool] = tools_for(site, {"/bills": {"get": {"parameters": parameters}}})
    assert json.loads(tool.fn(Due_less_than="May"))["query"] == {"Due<": ["May"]}


def test_many_large_operations_are_shortlisted_to_fit_the_window(site, ollama):
    fields = {
        f"field_{n}": {"type": "string", "description": "Some words. " * 9} for n in range(30)
    }
    schema = {"$ref": "#/components/schemas/Big"}
    post = {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}
    paths = {f"/{name}": post for name in (*(f"thing{n}" for n in range(100)), "invoice")}
    tools = tools_for(site, paths, components={"schemas": {"Big": {"properties": fields}}})
    ollama.script("Answer: Which one?")
    assert build_agent(tools).chat("Make an invoice").text == "Which one?"
    assert "post_invoice(" in sent(ollama.chats[0])
