"""What programs can rely on, as data. It runs on any release, so it uses little of ours."""

import argparse
import dataclasses
import inspect

from pydantic import BaseModel

import surestep
import surestep_tools
from helpers import action, scripted
from surestep.cli.main import build_parser
from surestep_tools.demo import add


def _parameters(function):
    found = inspect.signature(function).parameters.values()
    plain = (type(None), bool, int, float, str, tuple)
    return [
        [
            p.name,
            p.kind.name,
            repr(p.default) if isinstance(p.default, plain) else p.default is p.empty,
        ]
        for p in found
    ]


def _ours(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith("surestep")]


def _members(kind):
    found = {}
    if issubclass(kind, BaseModel):
        found |= {name: None for base in _ours(kind) for name in inspect.get_annotations(base)}
    elif dataclasses.is_dataclass(kind):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(kind))
    for name in {name for base in _ours(kind) for name in vars(base)}:
        member = inspect.getattr_static(kind, name)
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        found[name] = _parameters(getattr(kind, name)) if is_method else None
    hidden = ("_", "model_config", "model_post_init")
    return {k: v for k, v in sorted(found.items()) if k == "__init__" or not k.startswith(hidden)}


def exports():
    """Each exported name and member, with its parameters if it is a function."""
    named = {f"events.{k}": v for k, v in vars(surestep.events).items() if k[0] != "_"}
    named = {
        k: v
        for k, v in named.items()
        if isinstance(v, type) and "type" in getattr(v, "model_fields", ())
    }
    for package in (surestep, surestep_tools):
        named |= {f"{package.__name__}.{name}": getattr(package, name) for name in package.__all__}
    found = {}
    for name, value in named.items():
        found[name] = _parameters(value) if inspect.isfunction(value) else None
        if isinstance(value, type):
            found |= {f"{name}.{member}": what for member, what in _members(value).items()}
    return found


def flags(parser=None, command="surestep"):
    found = []
    for option in (parser or build_parser())._actions:
        if isinstance(option, argparse._SubParsersAction):
            found += [
                f for name, sub in option.choices.items() for f in flags(sub, f"{command} {name}")
            ]
        else:
            words = option.option_strings or option.choices or [option.dest.upper()]
            found += [f"{command} {word}" for word in words]
    return found


def routes():
    app = surestep.create_app(scripted([], name="maths"))
    return sorted({f"{m} {route.path}" for route in app.routes for m in route.methods or ()})


def _paths(data, at):
    if isinstance(data, dict):
        return [path for key, item in data.items() for path in _paths(item, f"{at}.{key}")]
    if isinstance(data, list) and data:
        return _paths(data[0], f"{at}[]")
    return [f"{at}: {'number' if type(data) in (int, float) else type(data).__name__}"]


def turn_events():
    """Those of a turn that has a correction, an approval, a specialist and a panel."""

    @surestep.tool(needs_approval=True)
    def pay(amount: int) -> str:
        return "paid"

    maths = scripted([add], action("add", a=20, b=8), "It is 28.", name="maths")
    panel = surestep.build_panel({"one": scripted([], "28")})
    steps = (action("nothing"), "Thought: Sum.\n" + action("maths", task="20+8"))
    steps += (action("panel", task="20+8"), action("pay", amount=28), "Answer: Paid 28.")
    return list(scripted([maths, panel, pay], *steps, approve=lambda _: True).stream("Pay 20+8."))


def event_fields():
    inner = (getattr(event, "innermost", event) for event in turn_events())
    return sorted({path for e in inner for path in _paths(e.model_dump(mode="json"), e.type)})


def event_order():
    """Without the checks' verdicts, and with a run of deltas as one."""
    found = []
    for event in turn_events():
        kind = getattr(event, "innermost", event).type
        name = f"{event.agent}: {kind}" if event.type == "nested" else kind
        if kind != "checked" and not (kind == "answer_delta" and found[-1] == name):
            found.append(name)
    return found
