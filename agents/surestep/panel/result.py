"""What a panel gives back, as data, as text and as Markdown."""

import re
from collections.abc import Sequence

from pydantic import Field

from surestep.core.console import usage_line
from surestep.core.reply import STATUS_NOTES, MemberAnswer, Record, Reply, Usage
from surestep.core.secrets import redact
from surestep.core.text import one_line, printable
from surestep.panel import agreement
from surestep.panel.anonymous import Masks
from surestep.panel.words import phrase


class Position(Record):
    members: list[str]
    claim: str


class PanelResult(Reply):
    """`text`, and so `str()`, has the verdict, the summary and every member's own answer."""

    question: str
    answers: list[MemberAnswer]
    verdict: str
    agreed: bool | None = None
    """None if it could not be told."""
    positions: list[Position] = Field(default_factory=list)
    summary: str = ""
    summary_error: str | None = None
    rounds: int = 1

    @classmethod
    def of(
        cls,
        question: str,
        answers: Sequence[MemberAnswer],
        summariser: MemberAnswer | None,
        rounds: int,
        usage: Usage,
    ) -> "PanelResult":
        said = {answer.name: answer.text for answer in answers if answer.text}
        reading = Masks(answers, question).read(summariser.text if summariser else "")
        plain = agreement.verdict(list(said.values()), question)
        merges_rivals = any(
            agreement.verdict([said[name] for name in names], question) is False
            for names, _ in reading.groups
        )
        groups = [] if merges_rivals or plain else reading.groups
        agreed = len(groups) == 1 if plain is None and groups else plain
        key = {True: "agree" if plain else "seem_to_agree", False: "differ", None: "unclear"}[
            agreed
        ]
        notes = [phrase(question, "alone" if len(said) == 1 else key)] if said else []
        notes += [phrase(question, "rounds", count=rounds)] * (rounds > 1)
        notes += [phrase(question, "doubtful")] * merges_rivals
        if error := summariser and summariser.error:
            notes.append(phrase(question, "no_summary", cause=one_line(error, 400)))
        result = cls(
            text="",
            question=question,
            answers=list(answers),
            verdict=" ".join(notes),
            agreed=agreed if len(said) > 1 else None,
            positions=[Position(members=names, claim=claim) for names, claim in groups]
            or _plain_positions(said, question),
            summary=reading.text,
            summary_error=error or None,
            rounds=rounds,
            calls=[call for answer in answers for call in answer.calls],
            usage=usage,
        )
        return result.model_copy(update={"text": result._as_text()})

    def remarks(self, answer: MemberAnswer) -> list[str]:
        """What a reader should know beside a member's answer."""
        found = [STATUS_NOTES[answer.status]] if answer.status in STATUS_NOTES else []
        if answer.changed:
            found.append(phrase(self.question, "changed", before=one_line(answer.earlier[0], 120)))
        if answer.error:
            key = "failed_later" if answer.text else "failed"
            found.append(phrase(self.question, key, cause=one_line(answer.error, 400)))
        return found

    def _as_text(self) -> str:
        entries = []
        for answer in self.answers:
            lines = [*answer.text.splitlines(), *(f"({note})" for note in self.remarks(answer))]
            # Indented, so that no answer can pose as another member's.
            entries.append(f"{answer.name}: " + "\n  ".join(lines))
        return "\n\n".join(filter(None, [self.verdict, self.summary, "\n".join(entries)]))

    def to_markdown(self) -> str:
        parts = [f"# {_literal(one_line(self.question, 2000))}", _literal(self.verdict)]
        parts += [_quote(self.summary)] * bool(self.summary)
        for answer in self.answers:
            parts += [f"## {_literal(answer.name)}", *[_quote(answer.text)] * bool(answer.text)]
            facts = [*self.remarks(answer), *map(str, answer.calls), usage_line(answer.usage)]
            parts.append("\n".join(f"- {_literal(fact)}" for fact in facts))
        return "\n\n".join(parts) + "\n"

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _plain_positions(said: dict[str, str], question: str) -> list[Position]:
    positions: list[Position] = []
    for name, text in said.items():
        same = next((p for p in positions if agreement.compare(p.claim, text, question)), None)
        if same:
            same.members.append(name)
        else:
            positions.append(Position(members=[name], claim=text))
    return positions


def _literal(text: str) -> str:
    """So that a model's text cannot become a link, an image or HTML."""
    text = printable(redact(text)).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*_\[\]#>|~$]", r"\\\g<0>", text)


def _quote(text: str) -> str:
    return "\n".join(f"> {_literal(line.strip())}  " for line in text.splitlines())
