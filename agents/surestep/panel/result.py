"""What a panel gives back, as data, as text and as Markdown."""

from collections.abc import Sequence

from pydantic import Field

from surestep.language.detection import language_of
from surestep.panel import agreement
from surestep.panel.anonymous import Masks
from surestep.system.console import usage_line
from surestep.text.formatting import one_line
from surestep.text.markdown import literal, quote
from surestep.types import STATUS_NOTES, MemberAnswer, Record, Reply, Usage, changes_in

_SHORT = 200
Groups = list[tuple[list[str], str]]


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
        masks = Masks(answers, question)
        said = {answer.name: answer.text for answer in answers if answer.text}
        reading = masks.read(summariser.text if summariser else "")
        finding, groups, doubtful = _weigh(said, reading.groups, question)
        notes = [language_of(question).say(f"panel.{finding}")] if said else []
        notes += [language_of(question).say("panel.rounds", count=rounds)] * (rounds > 1)
        notes += [language_of(question).say("panel.doubtful")] * doubtful
        notes += [language_of(question).say("panel.trimmed")] * reading.trimmed
        # After the first round, members speak of each other by letter.
        answers = [_with_names(answer, masks) if answer.earlier else answer for answer in answers]
        said = {answer.name: answer.text for answer in answers if answer.text}
        if error := summariser and summariser.error:
            notes.append(language_of(question).say("panel.no_summary", cause=one_line(error, 400)))
        result = cls(
            text="",
            question=question,
            answers=list(answers),
            verdict=" ".join(notes),
            agreed={"agree": True, "seem_to_agree": True, "differ": False}.get(finding),
            positions=[Position(members=names, claim=claim) for names, claim in groups]
            or _plain_positions(said, question),
            summary=reading.text,
            summary_error=error or None,
            rounds=rounds,
            calls=[call for answer in answers for call in answer.calls],
            changes=changes_in(call for answer in answers for call in answer.calls),
            usage=usage,
        )
        return result.model_copy(update={"text": result._as_text()})

    def remarks(self, answer: MemberAnswer) -> list[str]:
        """What a reader should know beside a member's answer."""
        found = [STATUS_NOTES[answer.status]] if answer.status in STATUS_NOTES else []
        if answer.changed:
            found.append(
                language_of(self.question).say(
                    "panel.changed", before=one_line(answer.earlier[0], 120)
                )
            )
        if answer.error:
            key = "failed_later" if answer.text else "failed"
            found.append(
                language_of(self.question).say(f"panel.{key}", cause=one_line(answer.error, 400))
            )
        return found

    def _as_text(self) -> str:
        entries = []
        for answer in self.answers:
            lines = [*answer.text.splitlines(), *(f"({note})" for note in self.remarks(answer))]
            # Indented, so that no answer can pose as another member's.
            entries.append(f"{answer.name}: " + "\n  ".join(lines))
        summary = [f"{language_of(self.question).say('panel.summary')}\n{self.summary}"] * bool(
            self.summary
        )
        own = "\n".join([language_of(self.question).say("panel.own_answers"), *entries])
        return "\n\n".join([self.verdict, *summary, own]).strip()

    def to_markdown(self) -> str:
        """The summary, and each member's answer."""
        parts = [f"# {literal(one_line(self.question, 2000))}", literal(self.verdict)]
        parts += [quote(self.summary)] * bool(self.summary)
        for answer in self.answers:
            parts += [f"## {literal(answer.name)}", *[quote(answer.text)] * bool(answer.text)]
            facts = [*self.remarks(answer), *map(str, answer.calls), usage_line(answer.usage)]
            parts.append("\n".join(f"- {literal(fact)}" for fact in facts))
        return "\n\n".join(parts) + "\n"

    def _repr_html_(self) -> None:
        """A notebook would prefer it to the Markdown."""

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _weigh(said: dict[str, str], groups: Groups, question: str) -> tuple[str, Groups, bool]:
    """The verdict, the summariser's groups if they can be trusted, and whether they are wrong."""
    texts = list(said.values())
    if len(texts) < 2:
        return "alone", [], False
    plain = agreement.verdict(texts, question)
    for names, claim in groups:
        own = [said[name] for name in names]
        rivals = [text for name, text in said.items() if name not in names]
        wrong = any(agreement.misreports(claim, text, rivals, question) for text in own)
        if wrong or agreement.verdict(own, question, surely=True) is False:
            return "differ" if plain is False else "unclear", [], True
        if agreement.verdict(own, question) is False:
            return "differ" if len(groups) > 1 else "unclear", [], False
    if len(groups) == len(texts) and all(len(text) < _SHORT for text in texts):
        groups = []  # A weak summariser lists short answers one by one, alike or not.
    if plain:
        return "unclear" if len(groups) > 1 and len(set(texts)) > 1 else "agree", [], False
    if groups:
        return "differ" if len(groups) > 1 else "seem_to_agree", groups, False
    return "differ" if plain is False else "unclear", [], False


def _with_names(answer: MemberAnswer, masks: Masks) -> MemberAnswer:
    earlier = [answer.earlier[0], *map(masks.named, answer.earlier[1:])]
    return answer.model_copy(update={"text": masks.named(answer.text), "earlier": earlier})


def _plain_positions(said: dict[str, str], question: str) -> list[Position]:
    positions: list[Position] = []
    for name, text in said.items():
        same = next((p for p in positions if agreement.compare(p.claim, text, question)), None)
        if same:
            same.members.append(name)
        else:
            positions.append(Position(members=[name], claim=text))
    return positions
