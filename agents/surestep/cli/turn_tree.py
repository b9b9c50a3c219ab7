"""A saved turn as a tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.console import Console
from rich.tree import Tree

from surestep import events
from surestep.cli import turn_time
from surestep.cli.history import when
from surestep.events import Event
from surestep.history.records import UNFINISHED, Details, SavedTurn
from surestep.system.console import note, styled, usage_line
from surestep.text.formatting import call_text, clip, to_json
from surestep.types import Completion, Message, Reply

_LAST_MESSAGES = 2
_SHORT = 400


@dataclass
class _Branch:
    """One agent's part of the tree."""

    tree: Tree
    full: bool
    nodes: dict[str, Tree] = field(default_factory=dict)
    nested: dict[str, "_Branch"] = field(default_factory=dict)
    asked: tuple[Tree, events.ModelCalled] | None = None
    shown: Sequence[Message] = ()
    step: Tree | None = None
    """The latest, which the checks that follow are about."""
    checks: Tree | None = None
    judged: list[float] = field(default_factory=list)

    def leaf(self, under: Tree, label: str, text: str, style: str = "") -> None:
        body = styled(text.strip() if self.full else clip(text.strip(), _SHORT), style)
        under.add(styled(f"{label}: ", "dim") + body)

    def add(self, event: Event) -> None:
        match event:
            case events.TurnStarted(question=question):
                self.leaf(self.tree, "question", question, "bold")
            case events.ModelCalled(judges=judges) if judges not in ("", "query"):
                node = self._checks().add(styled(judges, "magenta")) if self.full else Tree("")
                self.asked = (node, event)
                if self.full:
                    self._prompt(node, event.prompt.messages)
            case events.ModelCalled():
                self.step = self.tree.add(styled(f"model {event.model}", "magenta"))
                self.checks, self.judged = None, []
                self.asked = (self.step, event)
                self._prompt(self.asked[0], event.prompt.messages)
                if self.full and event.prompt.tools:
                    self.leaf(self.asked[0], "tools", to_json(event.prompt.tools))
            case events.ModelReplied(completion=completion):
                self._reply(completion, event.at)
            case events.ToolStarted(request=request):
                self.nodes[request.id] = self.tree.add(styled(f"tool {request}", "cyan"))
            case events.ToolFinished(call=call):
                node = self.nodes[call.id]
                node.label = styled(f"tool {call_text(call.tool, call.args)}", "cyan")
                node.label += styled(f" · {call.seconds:.2f} s", "dim")
                self.leaf(node, "result", call.observation, "red" if call.error else "")
            case events.PeerCalled(call=call):
                self.leaf(self.tree, "remote tool", str(call), "red" if call.error else "cyan")
            case events.Corrected(advice=text) | events.Notice(text=text):
                self.leaf(self.tree, event.type, text, "yellow")
            case events.Checked(check=check, passed=passed, reason=reason):
                verdict, style = ("passed", "green") if passed else ("failed", "yellow")
                self.leaf(self._checks(), f"check {check} {verdict}", reason, style)
            case events.MemberFinished(answer=answer) if answer.error:
                self.leaf(self.tree, answer.name, answer.error, "red")
            case events.Nested(under=under, agent=agent, event=inner):
                if isinstance(inner, events.TurnStarted):
                    node = self.nodes.get(under, self.tree).add(styled(f"agent {agent}", "bold"))
                    self.nested[under] = _Branch(node, self.full)
                self.nested[under].add(inner)
            case events.TurnFinished(reply=reply):
                self._answer(reply)

    def _checks(self) -> Tree:
        if self.checks is None:
            self.checks = (self.step or self.tree).add(styled("checks", "dim"))
        return self.checks

    def _prompt(self, node: Tree, messages: Sequence[Message]) -> None:
        new = next((i for i, m in enumerate(messages) if m not in self.shown[i : i + 1]), 0)
        first = 0 if self.full else max(new, len(messages) - _LAST_MESSAGES)
        if first:
            node.add(styled(f"({first} earlier message{'s' * (first > 1)})", "dim"))
        for message in messages[first:]:
            calls = map(str, message.calls if message.role == "assistant" else ())
            text = "\n".join(filter(None, [message.content, *calls]))
            # What is new in a long prompt is at its end.
            self.leaf(
                node,
                message.role,
                text if self.full or len(text) < _SHORT else f"…{text[1 - _SHORT :]}",
            )
        self.shown = messages

    def _reply(self, completion: Completion, at: float) -> None:
        if self.asked is None:
            return
        node, asked = self.asked
        if asked.judges not in ("", "query"):
            self.judged.append(at - asked.at)
            calls = f"{len(self.judged)} model call{'s' * (len(self.judged) > 1)}"
            self._checks().label = styled(f"checks · {calls} · {sum(self.judged):.1f} s", "dim")
        cached = f" ({completion.cached_tokens:,} cached)" if completion.cached_tokens else ""
        tokens = f"{completion.prompt_tokens:,} tokens in{cached}"
        tokens += f", {completion.completion_tokens:,} out"
        node.label = styled(asked.judges or f"model {asked.model}", "magenta")
        node.label += styled(f" · {asked.protocol} · {at - asked.at:.1f} s · {tokens}", "dim")
        if completion.thinking:
            self.leaf(node, "thinking", completion.thinking)
        made = (f"{name}({to_json(args)})" for _, name, args in completion.calls)
        self.leaf(node, "reply", "\n".join([completion.text, *made]), "green")

    def _answer(self, reply: Reply) -> None:
        node = self.tree.add(styled(f"{reply.status}: ", "dim") + styled(reply.text, "bold"))
        for line in dict.fromkeys(map(str, reply.receipts)):
            node.add(styled(line, "dim"))
        if reply.unsupported:
            self.leaf(node, "no source", ", ".join(reply.unsupported), "red")
        if reply.fallback:
            self.leaf(node, "fallback", reply.fallback, "yellow")
        node.add(styled(usage_line(reply.usage), "dim"))


def show(turn: SavedTurn, details: Details, before: Sequence[Event], *, full: bool) -> None:
    """`before` holds the events of the turn before it in its conversation."""
    title = f"turn {turn.id} of {turn.conversation[:8]} · {when(turn.at)}"
    root = _Branch(Tree(styled(title, "bold"), guide_style="dim"), full)
    for event in details.events:
        root.add(event)
    if turn.status in UNFINISHED:
        root.leaf(root.tree, "error", turn.answer, "red")
    if spent := turn_time.spent(details.events):
        root.leaf(root.tree, "time", spent)
    for line in turn_time.lost_caches(details.events, before):
        root.leaf(root.tree, "lost cache", line, "yellow")
    Console(highlight=False).print(root.tree)
    if not full:
        note("--full shows every prompt whole, and --open shows the turn in Phoenix.")
