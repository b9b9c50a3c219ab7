"""Finding ReAct's labels however they are dressed, and what is wrapped round a reply."""

import re
from functools import lru_cache

from surestep.protocols.markup import without_channels

_WORDS = {
    "input": r"(?:action|tool)[ _-]?(?:inputs?|args|arguments|params|parameters)"
    r"|(?:行[动動]|[动動]作|操作|工具)(?:[输輸]入|[参參][数數])",
    "action": r"(?:next )?action|tool(?:[ _]call)?|行[动動]|[动動]作|操作|工具",
    "thought": r"thoughts?|思考|想法|思路",
    "observation": r"observation|[观觀]察(?:[结結]果)?|观测",
    "answer": r"final[ _]answer|answer|最[终終后](?:答案|回答)|答案|回答",
}
_ANY_WORD = "|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items())
_COLON = r"(?:[ ]?\d{1,2})?(?:[*_`\]】]{0,3}[ \t]?[:：](?(bold)(?:[*_]{1,3}(?=\s|$)|\*\*)?)"

LINE_LABEL = re.compile(
    rf"^[ \t]*(?:(?P<heading>\#{{1,6}})[ \t]*|[-*>•][ \t]+|\d{{1,2}}[.)][ \t]*"
    r"|(?:step ?\d{1,2}|assistant)[:.][ \t]*)?"
    rf"(?P<bold>[*_]{{1,3}})?[`\[【]?(?:{_ANY_WORD})"
    rf"{_COLON}|(?(heading)[ \t]*$|(?(bold)[*_]{{2}}[ \t]*$|(?!))))[ \t]*",
    re.IGNORECASE | re.MULTILINE,
)
# A label may also follow the end of a sentence, when a whole step is on one line.
INLINE_LABEL = re.compile(
    rf"(?:(?<=[.!?}})])[ \t]++|(?<=[。！？])[ \t]*+)(?P<bold>\*\*)?(?:{_ANY_WORD}){_COLON})[ \t]*",
    re.IGNORECASE,
)
INPUT_LABEL = re.compile(
    rf"[\s,;，>#*_`-]{{0,24}}+(?:\d[.)] ?)?"
    rf"(?:{_WORDS['input']}|inputs?|arguments|args|parameters|params|输入|参数)"
    r"(?:[ ]?\d{1,2})?[*_` ]{0,3}(?:[:：=]|(?=\n))(?:[*_]{1,3}(?=\s)|\*\*)?[ \t]*",
    re.IGNORECASE,
)
FENCE = re.compile(r"`{3,}|~{3,}")

_GOING_ON = re.compile(
    r"^(?:Observation|User):|(?:^|(?<=[.!?。] ))(?:Thought|Action Input):", re.MULTILINE
)
_OPENING_FENCE = re.compile(rf"(?:{FENCE.pattern})[\w-]*[ \t]*\n\s*")
_THINK_NAMES = "think|thinking|thought|reasoning"
_THINK_END = re.compile(rf"[<\[◁]/(?:{_THINK_NAMES})[>\]▷]", re.IGNORECASE)
_THINK = re.compile(
    rf"^[ \t]*+[<\[◁](?:{_THINK_NAMES})[>\]▷](?![:：])(.*?)(?:{_THINK_END.pattern}|\Z)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_END_TOKENS = re.compile(r"(?:\s?(?:<\|(?:im_end|eot_id|eom_id|end|endoftext)\|>|</s>)){1,4}\Z")


def kind_of(label: re.Match[str]) -> str:
    return next(kind for kind in _WORDS if label[kind])


@lru_cache(maxsize=16)
def _last_search(pattern: re.Pattern[str], text: str) -> list[tuple[int, re.Match[str] | None]]:
    return [(len(text) + 1, None)]


def search(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    """`pattern.search`, for one who asks at each line of a long text: no part is searched twice."""
    last = _last_search(pattern, text)
    start, found = last[0]
    if at < start or (found and at > found.start()):
        last[0] = at, (found := pattern.search(text, at))
    return found


def next_label(text: str, at: int, *, inline: bool) -> re.Match[str] | None:
    found = [search(LINE_LABEL, text, at), search(INLINE_LABEL, text, at) if inline else None]
    return min(filter(None, found), key=lambda label: label.start(), default=None)


def first_label(text: str) -> re.Match[str] | None:
    """The label that the text starts with, inside a code fence or not."""
    fence = _OPENING_FENCE.match(text)
    return LINE_LABEL.match(text, text.rfind("\n", 0, fence.end()) + 1 if fence else 0)


def without_labels(answer: str, *, observes: bool = False) -> str:
    """An answer up to where the model went on to write another step or the user's next turn.

    With `observes`, a line that starts "Observation:" is part of the answer.
    """
    while (label := LINE_LABEL.match(answer)) and label["answer"]:
        answer = answer[label.end() :]
    ends = (
        end for end in _GOING_ON.finditer(answer) if not (observes and end[0] == "Observation:")
    )
    end = next(ends, None)
    return answer[: end.start()].rstrip() if end and not FENCE.search(answer) else answer


def unwrap(text: str) -> tuple[str, str]:
    """Split a reply into its private thinking and the rest."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    own, text = without_channels(text)
    thinking = [own] if own else []
    kept, at = "", 0
    for block in _THINK.finditer(text):
        between = text[at : block.start()]
        if between.strip() and _inside_answer(kept + between):
            break
        thinking.append(block[1].strip())
        kept, at = kept + between, block.end()
    text = kept + text[at:]
    # Some chat templates write the opening tag themselves, so only the closing one arrives.
    if (end := _THINK_END.search(text)) and end[0].replace("/", "") not in text[: end.start()]:
        before, after = text[: end.start()], text[end.end() :]
        alone = before.endswith("\n") or after.startswith("\n")
        if first_label(after.lstrip()) or (alone and not _inside_answer(before)):
            thinking.append(before.strip())
            text = after
    return "\n".join(thinking), _END_TOKENS.sub("", text.strip())


def _inside_answer(before: str) -> bool:
    in_fence = len(FENCE.findall(before)) % 2 == 1
    return in_fence or any(label["answer"] for label in LINE_LABEL.finditer(before))
