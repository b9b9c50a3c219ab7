"""What the words of an answer or of a tool's result say."""

import re
import unicodedata

_PROTOCOL = re.compile(
    r"^\W*(?:Thought|Action|Action Input|Observation|(?:Final )?Answer|Question)\**:"
    r"|\b(?:Thought|Action Input|Observation):"
    r"|</?(?:tool_call|tool_response|think)>|<\|\w+\|>"
    r"""|["'](?:name|tool|function)["']\s*:[^{}]*["'](?:arguments|parameters|args)["']\s*:"""
    r"""|["'](?:arguments|parameters|args)["']\s*:\s*\{"""
    r"|^\W*\w+\((?:\w+=.*)?\)(?: ->|\W*$)",
    re.MULTILINE,
)
_REQUESTS = {
    "en": r"(please|kindly) (\w+ )?(provide|tell|give|specify|share|send|confirm|enter|supply|state"
    r"|clarify|indicate)|let me know (the|which|what|wh\w+|how|your)|tell me|i('ll| will| would)?"
    r"( still| first| also)? need (to know|the|your|an?|more|you)",
    "de": r"bitte\b.*\b(nenn|gib|geb|teil|sag|an\b|mit\b|angeben)"
    r"|\b(nenn|gib|geb|teil|sag)\w*\b.*\bbitte|ich (brauche|benötige)|(brauche|benötige) ich",
    "fr": r"veuillez|merci de|j'ai besoin|il me faut|(indique|précise|donne|dite|di)[sz]?-moi",
    "es": r"por favor|necesito|ind[ií](ca|que)me|d[ií](ga)?me|proporci[oó]n[ae]",
    "pt": r"por favor|preciso d|preciso saber|\binforme|diga-me|me diga|\bindique",
    "it": r"per favore|ho bisogno|mi serve|dimmi|indicami|mi (dica|indichi)|(ti|la|si) prega?o?\b",
    "nl": r"\bgeef\b|laat (het )?me weten|ik heb .* nodig|alstublieft|alsjeblieft",
    "pl": r"\bpodaj|proszę (o|poda)|potrzebuję",
    "tr": r"lütfen|ihtiyacım var",
    "ru": r"пожалуйста|укажите|уточните|сообщите|назовите|мне нуж",
    "zh": r"请(您|你)?(先|再)?(提供|告诉|告知|问|输入|指定|确认|说明|给)|需要(您|你|知道)",
    "ja": r"(教えて|知らせ|(指定|入力|提供)して)(ください|下さい|いただ)|[でま]すか|でしょうか",
    "ko": r"(알려|말씀해|입력해|제공해) ?주",
}
_ERROR_VALUE = re.compile(
    r"""\b(?:ok|success\w*|done|found|\w+ed)["']?\s*[:=]\s*false|^(?:false|none|null)$"""
    r"""|\berr(?:ors?|eur|ore|o)?\b(?!["']?\s*[:=]\s*(?:null|none|false|\[\]|""|''))"""
    r"|\b(?:fail|invalid|unknown|unable|unavailable|denied|refused|rejected|declined|insufficient"
    r"|already|cannot|can't|sorry|fehler|kein|bereits|impossible|aucun|introuvable|déjà)"
    r"|\b(?:no|not|nicht|pas|não|non|niet|nie|не)(?:\b|_)|ошибк|错误|失败|无法|不存在|未找到|没有"
    r"|エラー|失敗|ません"
)


def folded(text: str) -> str:
    """Without the differences that a reader would not notice."""
    plain = unicodedata.normalize("NFKC", text).replace("’", "'").replace("**", "")
    return " ".join(re.sub("[‐‑−]", "-", plain).casefold().split())


def holds(answer: str, text: str) -> bool:
    """Whether the answer has the text, and not as part of a longer number: 3 is not in 2031."""
    text = folded(text)
    before = r"(?<!\d)0?" if text[:1].isdigit() else ""
    after = r"(?!\d)" if text[-1:].isdigit() and not re.search(r"[.,]\d+$", text) else ""
    return bool(re.search(before + re.escape(text) + after, folded(answer)))


def claims(answer: str, pattern: str) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for text in (answer, folded(answer)))


def asks(answer: str, language: str) -> bool:
    text = folded(answer)
    return bool(re.search(r"[?¿؟]", text) or re.search(_REQUESTS.get(language, r"\?"), text))


def has_protocol_text(answer: str) -> bool:
    return bool(_PROTOCOL.search(answer))


def is_error_value(observation: str) -> bool:
    return bool(_ERROR_VALUE.search(folded(observation)))
