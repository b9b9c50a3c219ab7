"""The chat loop and its slash commands."""

import argparse
import inspect
import re
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, cast

from surestep import events
from surestep.agent.examples import split_calls
from surestep.agent.react_agent import ReActAgent
from surestep.agent.warming import WarmUp
from surestep.cli import confirming, drawing, output
from surestep.cli.line_input import read_lines
from surestep.cli.panel_view import PanelView
from surestep.cli.session import open_chat
from surestep.errors import SurestepError, UsageError
from surestep.history.keeping import keep
from surestep.history.saving import SavedChat
from surestep.models.specs import resolve_llm
from surestep.panel.panel import Panel, build_panel, checked_rounds
from surestep.system.console import note
from surestep.system.loops import run_blocking
from surestep.system.table_files import save_table
from surestep.text.formatting import call_text, suggest, to_json
from surestep.tracing.setup import stop_tracing, trace
from surestep.types import Prompt, Reply

# A question may well start with a path, so a command is one word with no second slash.
_COMMAND = re.compile(r"[/／](\w+)(?:\s+(.*))?", re.DOTALL)


class Repl:
    def __init__(self, args: argparse.Namespace) -> None:
        self._agent, self._chat = open_chat(args)
        self._args = args
        self._prompts: list[Prompt] = []
        self._trace_url: str | None = None
        self._reply: Reply | None = None
        self._panel: SavedChat | None = None
        self._leaving = False
        self._warming: WarmUp | None = None
        self._changes = events.Changes()
        self._commands: dict[str, Callable[[str], None]] = {
            "/help": self._help,
            "/tools": self._tools,
            "/model": self._model,
            "/panel": self._ask_panel,
            "/members": self._members,
            "/prompt": self._prompt,
            "/save": self._save,
            "/keep": self._keep,
            "/teach": self._teach,
            "/trace": self._trace,
            "/reset": self._reset,
            "/quit": self._quit,
        }

    @property
    def agent(self) -> ReActAgent:
        if self._agent is None:
            raise UsageError(
                "a remote agent's model and tools stay with it. Use that command there."
            )
        return self._agent

    def run(self) -> int:
        self.introduce()
        if self._agent and sys.stdin.isatty():
            self._warming = WarmUp(self._agent)
        return self.loop()

    def introduce(self) -> None:
        if self._agent is None:
            note(f"surestep · {self._chat.agent.name} (remote)", "bold")
            return
        names = [tool.name for tool in self.agent.tool_schemas]
        tools = ", ".join(names) if len(names) <= 8 else f"{len(names)} tools"
        note(f"surestep · {self._model_line()} · {tools or 'no tools (try --tools demo)'}", "bold")

    def loop(self) -> int:
        """Chat until the input ends. In a pipe, the exit code tells whether every line worked."""
        interactive, failed = sys.stdin.isatty(), False
        if interactive:
            note("/help lists the commands. Ctrl-C stops a turn.")
        for line in read_lines(self._commands, remember=self._args.save):
            try:
                self._handle(line.strip())
            except SurestepError as error:
                output.show_error(error)
                failed = True
            except KeyboardInterrupt:
                if not interactive:
                    raise
                note(f"\n{self._stopped()}", "yellow")
            if self._leaving:
                break
        return int(failed and not interactive)

    def _stopped(self) -> str:
        if not self._changes.so_far:
            return "Stopped. That turn is forgotten."
        drawing.show_changes(c.model_copy(update={"assumed": False}) for c in self._changes.so_far)
        return "Stopped. Nothing is undone, and a call that is still running may yet take effect."

    def _handle(self, line: str) -> None:
        self._changes = events.Changes()
        if command := _COMMAND.fullmatch(line):
            name = f"/{command[1].lower()}".replace("/exit", "/quit")
            if name not in self._commands:
                raise UsageError(f"there is no command {name}. {suggest(name, self._commands)}")
            if self._warming and command[2] and name in ("/model", "/panel"):
                self._warming.cancel()
            self._commands[name](command[2] or "")
        elif line:
            self.ask(line)

    def ask(self, question: str) -> None:
        confirming.settle(self._chat, self._show(self._turn(question)), self._show)

    def _show(self, turn: Generator[events.Event, None, None]) -> Reply:
        reply = drawing.follow(turn, watch=self._watch)
        self._trace_url, self._reply = reply.trace_url, reply
        drawing.show_reply(reply)
        return reply

    def _turn(self, question: str) -> Generator[events.Event, None, None]:
        warming, self._warming = self._warming, None
        if warming:
            warming.finish()
        yield from self._chat.stream(question)

    def _watch(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted):
            self._prompts = []
        event = event.innermost if isinstance(event, events.Nested) else event
        self._changes.add(event)
        if isinstance(event, events.ModelCalled) and not event.judges:
            self._prompts.append(event.prompt)

    def _model_line(self) -> str:
        facts = run_blocking(self.agent.model.facts())
        return f"{facts.name} ({self.agent.protocol_for(facts).name})"

    def _help(self, _: str) -> None:
        """List the commands."""
        for name, command in self._commands.items():
            output.say(f"{name:10}{inspect.getdoc(command)}")
        output.say("Alt-Enter starts a new line. Ctrl-C stops a turn. Ctrl-D leaves.")

    def _tools(self, _: str) -> None:
        """List the tools as the model sees them."""
        lines = [tool.line for tool in self.agent.tool_schemas]
        output.say("\n".join(lines) or "There are no tools. Start with --tools to add some.")

    def _model(self, spec: str) -> None:
        """Show the model. /model SPEC switches to another and keeps the conversation."""
        if spec:
            self.agent.llm = resolve_llm(spec, self._args.context_window)
        output.say(self._model_line())

    def _save(self, name: str) -> None:
        """/save FILE keeps the whole result of the last answer's table query, as CSV or Excel."""
        if not (tables := self._reply.tables if self._reply else []):
            raise UsageError("the last answer came from no table here. Ask about a table first.")
        save_table(tables[-1], Path(name.strip("\"'")))
        output.say(f"Saved {name}. Rows: {len(tables[-1]):,}.")

    def _keep(self, line: str) -> None:
        """/keep [NAME] makes a test of the last turn. If it was wrong: /keep [NAME] = VALUE."""
        if not self._chat.turns:
            raise UsageError("there is no turn to keep. Ask a question first.")
        *earlier, turn = self._chat.turns
        name, _, values = line.replace("＝", "=").partition("=")
        expected = [value.strip() for value in values.split("|") if value.strip()]
        if details := self._chat.details:
            drawing.show_kept(keep(turn, details, earlier, name=name.strip(), expected=expected))

    def _teach(self, line: str) -> None:
        """/teach [CALL; CALL | none] corrects the last question. /teach WORD = SQL adds a term."""
        if term := re.fullmatch(r"([\w -]+?)\s*[=＝]\s*(.+)", line.strip(), re.DOTALL):
            condition = re.sub(r'^"([^"]*)"$', r"\1", term[2])
            path = self.agent.teach_term(term[1], condition)
            output.say(f"Taught: {term[1]} means {condition}. It is kept in {path}.")
            return
        if not self._chat.turns:
            raise UsageError("there is no turn to teach from. Ask a question first.")
        turn = self._chat.turns[-1]
        made = [call_text(call.tool, call.args) for call in turn.calls if not call.error]
        if not (line.strip() or made):
            raise UsageError('give the right calls, as in /teach depth(lake="Como"), or none.')
        calls = [] if line.strip().lower() == "none" else split_calls(line) or made
        path = self.agent.teach(turn.question, calls)
        output.say(f"Taught: {', '.join(calls) or 'no tool'}. It is kept in {path}.")

    def _seat(self, members: list[str], rounds: int = 1) -> SavedChat:
        agent = self.agent
        shared = {
            "tools": agent.tools,
            "instructions": agent.system_prompt,
            "approve": agent.approve,
            "confirm_writes": agent.confirm_writes,
        }
        panel = build_panel(members, rounds=rounds, **cast(Any, shared))
        self._panel = SavedChat(panel, self._chat.store)
        return self._panel

    def _ask_panel(self, question: str) -> None:
        """/panel QUESTION asks several models at once, each with these tools."""
        if not question:
            raise UsageError("there is no question. Write /panel QUESTION.")
        panel = self._panel or self._seat(["local"])
        self._trace_url = PanelView().ask(panel, question, self._watch).trace_url

    def _members(self, line: str) -> None:
        """Show the panel. /members SPEC... [rounds=N] chooses models, or strong, light or local."""
        specs = re.sub(r"\brounds=\d+|,", " ", line).split()
        rounds = int(found[1]) if (found := re.search(r"\brounds=(\d{1,9})", line)) else 1
        chat = self._seat(specs, rounds) if specs else self._panel or self._seat(["local"])
        panel = cast(Panel, chat.agent)
        if found and not specs:
            panel.rounds = checked_rounds(rounds)
        for member in panel.members:
            output.say(f"{member.name}: {member.error}" if member.error else member.name)

    def _prompt(self, which: str) -> None:
        """Show exactly what the model was last sent. /prompt N shows the last turn's call N."""
        count = len(self._prompts)
        if not count:
            raise UsageError("nothing has been sent yet. Ask a question first.")
        if which and not (which.isdecimal() and 1 <= int(which) <= count):
            raise UsageError(f"the last turn has no such call. Give a number from 1 to {count}.")
        number = int(which or count)
        prompt = self._prompts[number - 1]
        note(f"Model call {number} of {count}")
        for message in prompt.messages:
            note(f"── {message.role} ──", "cyan")
            calls = map(str, message.calls if message.role == "assistant" else ())
            output.say("\n".join(filter(None, [message.content, *calls])))
        for name, value in prompt.model_dump(exclude={"messages"}, exclude_defaults=True).items():
            note(f"── {name} ──", "cyan")
            output.say(to_json(value))

    def _trace(self, switch: str) -> None:
        """Turn tracing on, or link to the last turn in Phoenix. /trace off turns it off."""
        if switch.lower() == "off":
            stop_tracing()
            output.say("Tracing is off.")
        else:
            page = trace(langsmith=self._args.langsmith or None, content=self._args.trace_content)
            output.say(self._trace_url or f"Tracing is on. The next turns will show at {page}")

    def _reset(self, _: str) -> None:
        """Start a new conversation."""
        self._chat.reset()
        self._reply = None
        if self._panel:
            self._panel.reset()
        output.say("This is a new conversation.")

    def _quit(self, _: str) -> None:
        """Leave."""
        self._leaving = True
