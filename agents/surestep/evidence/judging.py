"""Asking a model for a one-word judgement, and knowing how far to trust it."""

import math
import typing
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, Literal, TypeVar

from surestep.protocols import prompts
from surestep.protocols.base import Ask, assistant, system, user
from surestep.protocols.labels import unwrap
from surestep.types import Completion, Message, ModelFacts, Prompt

T = TypeVar("T")
Judging = Generator[Ask, Completion, T]
Verdict = Literal["yes", "unsure", "no"]
Render = Callable[[str], Prompt]

_LONGEST = 1200
_VALUE_TOKENS = 14
_UNSEEN = 1e-6
# About the chance of the tokens that a server does not list.
_UNLISTED = 1e-4
# A model is trusted on a kind of question if it ranks this share of the probes' pairs rightly.
_TRUSTED_FROM = 0.85
# A score this near the middle is unsure, as a share of the distance between yes and no.
_DOUBT = 0.06
# In log odds. Nearer than this, the rest of a long prompt sways a score more than the question.
_FAINT_BELOW = 3


class Kept(typing.Protocol):
    """Scores that outlive the process."""

    def get(self, question: str) -> float | None: ...
    def keep(self, question: str, score: float) -> None: ...


@dataclass(frozen=True)
class Judge:
    model: ModelFacts
    kept: Kept
    recent: dict[str, float | str]
    """The answers of this turn, so that nothing is asked twice."""
    after: tuple[Message, ...] = ()
    """What questions are put after, so that a server with one cached prompt does not lose it."""
    probes_after: tuple[Message, ...] = ()
    """The part of that which never changes."""

    def verdict(self, kind: str, text: str, *, prior: float = 0) -> Judging[Verdict | None]:
        """The answer to one of the questions in judgements.toml. None if the model cannot judge.

        `prior` leans it towards yes, as a share of the distance from a plain no to a plain yes.
        """
        lean = yield from self.lean(kind, text)
        return None if lean is None else verdict_of(lean + prior)

    def lean(self, kind: str, text: str, *, keep: bool = False) -> Judging[float | None]:
        """How far it is past the middle towards yes, as a share of the same distance."""
        # What is kept must not depend on the conversation in which it was asked.
        prompt = self._prompt(kind, () if keep else self.after, text)
        render = partial(self._prompt, kind, () if keep else self.probes_after)
        middle = wording(kind).get("middle", 0.5)
        return self.lean_on(kind, prompt, render, middle, keep=keep)

    def lean_on(
        self, kind: str, prompt: Prompt, render: Render, middle: float, *, keep: bool = False
    ) -> Judging[float | None]:
        """The same with a prompt of the caller's. `render` makes its like for each probe."""
        if not self.model.token_probs:
            score = yield from self._score(kind, prompt, keep=keep)
            return math.copysign(1, score) if score else None
        if not (scale := (yield from self._scale(kind, render))):
            return None
        low, high = scale
        score = yield from self._score(kind, prompt, keep=keep)
        return (score - low) / max(high - low, _UNSEEN) - middle

    def written(self, kind: str, text: str, *, tokens: int = _VALUE_TOKENS) -> Judging[str]:
        """The start of its answer in words."""
        key = f"{self.model.name} {kind} in words {hash(text)}"
        if key not in self.recent:
            limits = {"max_tokens": tokens, "stop": ("\n",)}
            prompt = self._prompt(kind, self.after, text).model_copy(update=limits)
            self.recent[key] = (yield Ask(prompt, judges="value")).text
        return str(self.recent[key])

    def can(self, kind: str) -> Judging[bool]:
        """Whether the model is trusted with this kind of question."""
        if not self.model.token_probs:
            return True
        return bool((yield from self._scale(kind, partial(self._prompt, kind, self.probes_after))))

    def is_faint(self, kind: str, render: Render) -> Judging[bool]:
        """Whether a plain yes and a plain no get nearly the same odds in this prompt."""
        if not self.model.token_probs:
            return False
        scale = yield from self._scale(kind, render)
        return scale is None or scale[1] - scale[0] < _FAINT_BELOW

    def _scale(self, kind: str, render: Render) -> Judging[tuple[float, float] | None]:
        """The scores of a plain no and a plain yes, unless it cannot tell the probes apart."""
        scores: dict[str, list[float]] = {"no": [], "yes": []}
        for side, found in scores.items():
            for probe in wording(kind)["probes"][side]:
                found.append((yield from self._score(kind, render(probe), keep=True)))
        ranked = fmean(high > low for high in scores["yes"] for low in scores["no"])
        return (fmean(scores["no"]), fmean(scores["yes"])) if ranked >= _TRUSTED_FROM else None

    def _score(self, kind: str, prompt: Prompt, *, keep: bool) -> Judging[float]:
        question = "\n".join(message.content for message in prompt.messages)
        # Within a turn a question is the same one, whatever it is put after.
        last = tuple(message.content for message in prompt.messages[-3:])
        key = f"{self.model.name} {kind} {hash(last)}"
        if (score := self.kept.get(question) if keep else self.recent.get(key)) is not None:
            return float(score)
        short = 1 if self.model.token_probs else 8 if self.model.self_hosted else None
        limits = {"max_tokens": short, "odds_after": "" if self.model.token_probs else None}
        completion = yield Ask(prompt.model_copy(update=limits), judges=kind)
        score = log_odds(kind, completion)
        if not keep:
            self.recent[key] = score
        elif completion.text or completion.odds:
            self.kept.keep(question, score)
        return score

    def _prompt(self, kind: str, after: tuple[Message, ...], text: str) -> Prompt:
        words = wording(kind)
        prefill = words["prefill"] if self.model.continues else ""
        messages = [*after] or [system(words["system"])]
        heading = f"{words['system']}\n\n" if after else ""
        for example, reply in words["examples"]:
            word = reply if isinstance(reply, str) else words["yes" if reply else "no"]
            messages += [user(heading + example), assistant(f"{prefill} {word}".strip())]
            heading = ""
        if len(text) > _LONGEST:  # A request is at the start or the end of a long text.
            text = f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}"
        return Prompt(messages=(*messages, user(text), *([assistant(prefill)] if prefill else [])))


def wording(kind: str) -> dict[str, Any]:
    """A question of judgements.toml, with what it takes from the one that it is `like`."""
    kinds = prompts.load("judgements")
    return {**kinds.get(kinds[kind].get("like"), {}), **kinds[kind]}


def verdict_of(lean: float) -> Verdict:
    return "unsure" if abs(lean) < _DOUBT else "yes" if lean > 0 else "no"


def log_odds(kind: str, completion: Completion) -> float:
    """Of yes over no. Without probabilities, the word that was written counts as certain."""
    words = wording(kind)
    written = unwrap(completion.text)[1].removeprefix(words["prefill"]).lstrip("* ")
    odds = completion.odds or {written: 1.0}

    tokens = [(token.strip().lower(), chance) for token, chance in odds.items()]

    def chance(word: str) -> float:
        return _UNSEEN + sum(
            chance
            for token, chance in tokens
            if token.startswith(word) or (len(token) > 2 and word.startswith(token))
        )

    if words["yes"]:
        return math.log(chance(words["yes"].lower()) / chance(words["no"].lower()))
    no = sum(chance for token, chance in tokens if token in words["no"].split())
    return math.log(max(1 - no, _UNLISTED) / max(no, _UNLISTED)) if completion.odds else 0
