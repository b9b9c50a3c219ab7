"""Finding ReAct's labels however they are dressed, and what is wrapped round a reply."""

import re

_WORDS = {
    "input": r"action[ _-]?input|tool[ _]input|(?:行动|动作|操作|工具)(?:输入|参数)",
    "action": r"action|tool(?:[ _]call)?|行动|动作|操作|工具",
    "thought": r"thoughts?|思考|想法|思路",
    "observation": r"observation|观察结果|观察|观测",
    "answer": r"final[ _]answer|answer|最终答案|最终回答|最后答案|答案|回答",
}
_ANY_WORD = "|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items())
_COLON = r"(?:[ ]?\d{1,2})?(?:[*_`\]】]{0,3}[ \t]?[:：](?(bold)(?:[*_]{1,3}(?=\s|$)|\*\*)?)"

LINE_LABEL = re.compile(
    rf"^[ \t]*(?:(?P<heading>\#{{1,6}})[ \t]*|[-*>•][ \t]+|\d{{1,2}}[.)][ \t]*)?"
    rf"(?P<bold>[*_]{{1,3}})?[`\[【]?(?:{_ANY_WORD})"
    rf"{_COLON}|(?(heading)[ \t]*$|(?(bold)[*_]{{2}}[ \t]*$|(?!))))[ \t]*",
    re.IGNORECASE | re.MULTILINE,
)
# A label may also follow the end of a sentence, when a whole step is on one line.
INLINE_LABEL = re.compile(
    rf"(?:(?<=[.!?}})])[ \t]+|(?<=[。！？])[ \t]*)(?P<bold>\*\*)?(?:{_ANY_WORD}){_COLON})[ \t]*",
    re.IGNORECASE,
)
INPUT_LABEL = re.compile(
    rf"[\s,;，>#*_`-]*(?:\d[.)]\s*)?(?:{_WORDS['input']}|input|arguments|args|parameters|输入|参数)"
    r"(?:[ ]?\d{1,2})?[*_` ]{0,3}(?:[:：]|(?=\n))(?:[*_]{1,3}(?=\s)|\*\*)?[ \t]*",
    re.IGNORECASE,
)

_THINK_TAGS = "think|thinking|reasoning"
_THINK = re.compile(rf"\s*<({_THINK_TAGS})>(.*?)(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
# Some chat templates write the opening tag themselves, so only the closing one arrives.
_THINK_END = re.compile(rf"^</(?:{_THINK_TAGS})>|</(?:{_THINK_TAGS})>[ \t]*$", re.MULTILINE)
_END_TOKENS = re.compile(r"(?:\s?(?:<\|(?:im_end|eot_id|eom_id|end|endoftext)\|>|</s>)){1,4}\Z")
_FENCE = re.compile(r"(`{3,}|~{3,})[\w-]*[ \t]*\n(.*?)(?:\n?\1)?", re.DOTALL)


def kind_of(label: re.Match[str]) -> str:
    return next(kind for kind in _WORDS if label[kind])


def next_label(text: str, at: int, *, inline: bool) -> re.Match[str] | None:
    found = [LINE_LABEL.search(text, at), INLINE_LABEL.search(text, at) if inline else None]
    return min(filter(None, found), key=lambda label: label.start(), default=None)


def unwrap(text: str) -> tuple[str, str]:
    """Split a reply into its private thinking and the rest, less a fence round all its steps."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    thinking = []
    while block := _THINK.match(text):
        thinking.append(block[2].strip())
        text = text[block.end() :]
    if (end := _THINK_END.search(text)) and f"<{end[0].strip()[2:]}" not in text[: end.start()]:
        thinking.append(text[: end.start()].strip())
        text = text[end.end() :]
    text = _END_TOKENS.sub("", text.strip())
    if (fence := _FENCE.fullmatch(text)) and LINE_LABEL.match(fence[2].lstrip()):
        text = fence[2].strip()
    return "\n".join(thinking), text
