"""Sizing text in tokens, with no tokenizer."""

import re

from surestep.text.formatting import clip

# About one token each: part of a word, a digit, a punctuation mark, a run of white space.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\s{2,8}|[^ ]")


def estimate_tokens(text: str) -> int:
    """A little more than most tokenizers count. Some spend 2 on a Chinese character."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return _PIECE.subn("", text)[1] + extra_bytes * 2 // 3


def cut_to(text: str, tokens: int) -> str:
    """`text`, visibly cut if it is over `tokens`."""
    limit = min(len(text), tokens * 5)
    while limit and (used := estimate_tokens(text[:limit])) > tokens:
        limit = min(limit - 1, limit * tokens // used)
    return clip(text, limit)
