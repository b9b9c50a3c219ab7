"""Asking a model for a one-word judgement, and knowing how far to trust it."""

import math
import re
import typing
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from string import ascii_uppercase
from typing import Any, Literal, TypeVar

from surestep import prompts
from surestep.checks.calibrations import digest, scores_of
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.guided import Guided
from surestep.protocols.labels import unwrap
from surestep.types import Completion, Message, ModelFacts, Prompt

T = TypeVar("T")
Judging = Generator[Ask, Completion, T]
Opinion = Literal["yes", "unsure", "no"]
Render = Callable[[str], Prompt]

# How far a judgement has to lean to be acted on with no second opinion.
CLEAR_FROM = 0.35
_LONGEST = 1200
_UNSEEN = 1e-6
# A model is trusted on a kind of question if it ranks this share of the probes' pairs rightly.
_TRUSTED_FROM = 0.85
# A score this near the middle is unsure, as a share of the distance between yes and no.
_DOUBT = 0.06
_OF_TOOLS = ("writes", "posts")


class Kept(typing.Protocol):
    """Scores that outlive the process."""

    def get(self, question: str) -> float | None: ...
    def keep(self, question: str, score: float) -> None: ...


@dataclass(frozen=True)
class Judge:
    model: ModelFacts
    calibrated: bool
    kept: Kept
    recent: dict[str, float]
    """The answers of this turn, so that nothing is asked twice."""
    after: tuple[Message, ...] = ()
    """What questions are put after, so that a server with one cached prompt does not lose it."""
    probes_after: tuple[Message, ...] = ()
    """The part of that which never changes."""

    def opinion(self, kind: str, text: str, *, keep: bool = False) -> Judging[Opinion]:
        """On a question of judgements.toml. One that fails or cannot be read is unsure."""
        return opinion_of((yield from self.lean(kind, text, keep=keep)))

    def lean(self, kind: str, text: str, *, keep: bool = False) -> Judging[float | None]:
        """How far it is past the middle towards yes, as a share of the distance from no to yes."""
        if not self.calibrated:
            asked = system(prompts.load("judgements")["plain"][kind], prompts.say("yes_or_no"))
            score = yield from self._score(kind, Prompt(messages=(asked, user(text))), keep=keep)
            return score or None
        # What is kept must not depend on the conversation in which it was asked.
        prompt = self._prompt(kind, () if keep else self.after, _shortened(text))
        render = partial(self._prompt, kind, () if keep else self.probes_after)
        middle = wording(kind).get("middle", 0.5)
        return (yield from self.lean_on(kind, prompt, render, middle, keep=keep))

    def lean_on(
        self, kind: str, prompt: Prompt, render: Render, middle: float, *, keep: bool = False
    ) -> Judging[float | None]:
        """The same with a prompt of the caller's. `render` makes its like for each probe."""
        if not self.model.token_probs:
            score = yield from self._score(kind, prompt, keep=keep)
            return math.copysign(1, score) if score else None
        if not (scale := (yield from self.scale(kind, render))):
            return None
        score = yield from self._score(kind, prompt, keep=keep)
        return (score - scale[0]) / max(scale[1] - scale[0], _UNSEEN) - middle if score else None

    def choice(
        self, heading: str, options: Sequence[str], message: str, at_least: float
    ) -> Judging[int | None]:
        """The place of the option that the message asks for, if the model gives one that chance."""
        if len(options) > len(ascii_uppercase):
            return None
        letters = ascii_uppercase[: len(options)]
        lines = (f"{letter}) {option}" for letter, option in zip(letters, options, strict=True))
        text = "\n".join([heading, *lines, "", f"User: {_shortened(message)}"])
        if (key := f"{self.model.name} choice {hash(text)}") not in self.recent:
            prompt = self._capped(self._prompt("choice", self.after, text))
            odds = _odds("choice", (yield Ask(prompt, judges="choice")))
            chances = [
                sum(p for t, p in odds if re.match(rf"\W*{c}(?:[).:\n]|\W*$)", t))
                for c in letters.lower()
            ]
            self.recent[key] = chances.index(max(chances)) if max(chances) >= at_least else -1
        return None if self.recent[key] < 0 else int(self.recent[key])

    def scale(self, kind: str, render: Render | None = None) -> Judging[tuple[float, float] | None]:
        """The scores of a plain no and a plain yes, unless it cannot tell the probes apart."""
        render = render or partial(self._prompt, kind, self.probes_after)
        scores: dict[str, list[float]] = {"no": [], "yes": []}
        for side, found in scores.items():
            for probe in wording(kind)["probes"][side]:
                found.append((yield from self._score(kind, render(probe), keep=True)))
        ranked = fmean(high > low for high in scores["yes"] for low in scores["no"])
        return (fmean(scores["no"]), fmean(scores["yes"])) if ranked >= _TRUSTED_FROM else None

    def all_probes(self, guided: Guided) -> Iterator[tuple[str, list[Prompt]]]:
        """Each kind's, in the order in which they are asked."""
        kinds = [kind for kind in prompts.load("judgements") if "probes" in wording(kind)]
        renders: list[tuple[str, Render]] = [("orders", guided.intent_probe)]
        for kind in kinds:
            after = () if kind in _OF_TOOLS else self.probes_after
            renders.append((kind, partial(self._prompt, kind, after)))
        for kind, render in renders:
            probes = wording(kind)["probes"]
            yield kind, [render(probe) for probe in (*probes["no"], *probes["yes"])]

    def calibrate(self, guided: Guided) -> Judging[None]:
        """Ask now what would otherwise be asked when a question is first needed."""
        for kind, probes in self.all_probes(guided):
            for prompt in probes:
                yield from self._score(kind, prompt, keep=True)

    def _score(self, kind: str, prompt: Prompt, *, keep: bool) -> Judging[float]:
        """The log odds of yes, or 0 if there is no telling."""
        question = text_of(prompt)
        # Within a turn a question is the same one, whatever it is put after.
        key = f"{self.model.name} {kind} {hash(tuple(m.content for m in prompt.messages[-3:]))}"
        if keep and (score := self.kept.get(question) or self.kept.get(digest(question))):
            return score
        if key not in self.recent or (keep and self.recent[key]):
            prompt = self._capped(prompt) if self.calibrated else prompt
            completion = yield Ask(prompt, judges=kind, once=keep)
            self.recent[key] = log_odds(kind, completion) if self.calibrated else _word(completion)
            if keep and self.recent[key]:
                self.kept.keep(question, self.recent[key])
                for known in scores_of(question, completion.odds).items():
                    self.kept.keep(*known)
        return self.recent[key]

    def _capped(self, prompt: Prompt) -> Prompt:
        odds = {"max_tokens": 1, "odds_after": ""} if self.model.token_probs else {}
        return prompt.model_copy(update={"max_tokens": 8} | odds)

    def _prompt(self, kind: str, after: tuple[Message, ...], text: str) -> Prompt:
        words = wording(kind)
        prefill = words["prefill"] if self.model.continues else ""
        messages = [*after] or [system(words["system"])]
        heading = f"{words['system']}\n\n" if after else ""
        for example, reply in words["examples"]:
            word = reply if isinstance(reply, str) else words["yes" if reply else "no"]
            messages += [user(heading + example), assistant(f"{prefill} {word}".strip())]
            heading = ""
        return Prompt(messages=(*messages, user(text), *([assistant(prefill)] if prefill else [])))


def _shortened(text: str) -> str:
    """A request is at the start or the end of a long text."""
    return f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}" if len(text) > _LONGEST else text


def text_of(prompt: Prompt) -> str:
    return "\n".join(message.content for message in prompt.messages)


def wording(kind: str) -> dict[str, Any]:
    """A question of judgements.toml, with what it takes from the one that it is `like`."""
    kinds = prompts.load("judgements")
    return {**kinds.get(kinds[kind].get("like"), {}), **kinds[kind]}


def opinion_of(lean: float | None) -> Opinion:
    return "unsure" if lean is None or abs(lean) < _DOUBT else "yes" if lean > 0 else "no"


def _word(completion: Completion) -> float:
    said = re.match(r"(?i)\W*(yes\W*$|yes\W*\n|no\b)", unwrap(completion.text)[1])
    return 0 if completion.truncated or not said else 1 if said[1][0] in "Yy" else -1


def _odds(kind: str, completion: Completion) -> list[tuple[str, float]]:
    """Without probabilities, the word that was written counts as certain."""
    written = unwrap(completion.text)[1].removeprefix(wording(kind)["prefill"]).lstrip("* ")
    return [(token.strip().lower(), p) for token, p in (completion.odds or {written: 1.0}).items()]


def log_odds(kind: str, completion: Completion) -> float:
    """Of yes over no."""
    words, odds = wording(kind), _odds(kind, completion)

    def chance(word: str) -> float:
        fits = (p for t, p in odds if t.startswith(word) or (len(t) > 2 and word.startswith(t)))
        return _UNSEEN + sum(fits)

    yes, no = chance(words["yes"].lower()), chance(words["no"].lower())
    return math.log(yes / no) or _UNSEEN * (yes > _UNSEEN)
