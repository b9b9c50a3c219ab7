"""Finding the numbers, dates, identifiers and URLs in a text, however they are written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from text_to_num import alpha2digit

from surestep.types import ValueKind

Date = tuple[int | None, int, int | None]

# Each keeps its length, so that positions hold. A full-width comma is usually a pause.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if code != 0xFF0C}
_NARROW |= {0x2212: 45, 0x2013: 45}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?<![A-Za-z])(?:(?i:january|february|march(?= \d{4})|april|june|july|august|september"
    r"|october|november|december)|Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)(?![a-z])"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?(?![\d:]|\.\d)"
_SCALES = {"k": 3, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALES |= {"K": 3, "M": 6, "bn": 9}
_SCALES |= {"千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12}
_VALUE = re.compile(
    r"(?P<url>(?<![A-Za-z])(?:https?://|www\.)[!#-&(-;=?-\[\]_a-z~]+)"
    r"|(?<![A-Za-z\d])(?:"
    r"(?P<mail>(?<![.+_-])[A-Za-z\d][A-Za-z\d.+_-]{0,63}@[A-Za-z\d-]+(?:\.[A-Za-z\d-]+)+)"
    r"|(?P<date>(?:\d{4}([-/.])\d\d?\4\d\d?|\d\d?([-/.])\d\d?\5\d{4})(?!\d|\.\d)(?:T(?=\d))?"
    r"|(?:\d{4} ?年 ?)?\d\d? ?月 ?\d\d? ?[日号]|\d{4} ?年 ?\d\d? ?月"
    rf"|{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]\d{{4}})?"
    rf"|{_MONTH}\.? (?:{_DAY}(?:,? \d{{4}})?|\d{{4}})))"
    r"|(?<![\d:])(?<![A-SU-Za-z])(?P<time>[012]?\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?!\d)"
    r"(?i: ?[ap]\.?m\b)?|1?\d(?i: ?[ap]\.?m\b|(?=(?:-| to )1?\d ?[ap]m\b))"
    r"|[012]?\d点(?:[0-5]?\d分|半|整))"
    r"|(?<![A-Za-z\d])(?:"
    r"(?P<code>\d+(?:\.\d+){2,}|(?=[A-Za-z_-]{1,40}\d)"
    r"[A-Za-z][A-Za-z\d]*(?:(?:[_-]|\.(?=\d))[A-Za-z\d]+)*"
    r"|(?!\d+[eE][-+]?\d{1,3}(?![A-Za-z\d]))(?!\d+x\d)\d+[A-Za-z]+\d[A-Za-z\d]*(?:-[A-Za-z\d]+)*"
    r"|\d+[A-F](?![A-Za-z\d])(?<![CF]))"
    r"|(?P<signed>(?<![)%])-[$€£¥]?(?=\d)))"
    r"|(?P<number>(?P<comma>(?<![,\[\d.])"
    r"(?:\d{1,3}(?:[. \u00a0\u202f]\d{3})+|\d+),\d\d?(?!\d|[,.]\d))"
    r"|(?:\d{1,3}(?:[,\u00a0\u202f]\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?|(?<![\w.])\.\d+)"
    rf"(?P<scale> ?(?:{'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![A-Za-z克米瓦卡]))?"
    r"(?P<percent> ?(?:%|per ?cent\b))?",
    re.ASCII,
)
_FURTHER = re.compile(r"(?<=[万亿])([0-9]{1,4})(千万|千|万)")
_SPELT_IN = ("en", "es", "de", "fr", "pt", "it", "nl")
_LONGEST_SPELT = 20_000
_CHINESE_NUMBER = re.compile("[零一二两三四五六七八九十百千万]{1,20}")
# Without a measure word after it, a Chinese number may be a part of a name.
_MEASURE = "(?:[份个件张位人瓶杯台只条次箱盒晚]|本(?!人))"
_CHINESE_COUNT = re.compile(
    "(?<![第周期一二两三四五六七八九十百千万])(?!一[^百千万]|[二两三四五六七八九]{2})"
    f"[一二两三四五六七八九十百千万]{{1,9}}(?={_MEASURE})"
)
_PART_OF_THE_DAY = "[上下]午|[早晚]上|傍晚|凌晨|午[前後]"
_HOUR = "(1[01]|[1-9]|十一?|[一二两三四五六七八九])[点時]"
_CHINESE_HOUR = re.compile(
    rf"({_PART_OF_THE_DAY}){_HOUR}"
    r"(?:(半|[一三]刻)|([0-5][0-9]|[二三四五]?十[一二三四五六七八九]?)分?|钟|整|(?!.{1,2}分))"
)
_SPAN_OF_HOURS = re.compile(
    rf"({_PART_OF_THE_DAY}){_HOUR}[^到至か]{{0,4}}(?:到|至|から)(?={_HOUR})"
)
_ORDINAL = re.compile(r"\d+(?:[^\W\d]+|\.(?= ))")
_NOT_A_NUMBER = re.compile("一[共般些下直定起样切致]|十分(?!钟)|万一|[统唯]一")
_MARKER = re.compile(
    r"(?:^[ \t>*#-]*|(?<=[\s:;。；，]))(?:\(?(\d{1,3})(?:[)、]|\.(?!\d))"
    r"|(?:Step |Option |步骤 ?|第)(\d{1,3})[:步.]|\| *(?P<row>\d{1,3}) *\|)"
    r"(?=\** *\S)",
    re.MULTILINE | re.ASCII,
)


@dataclass(frozen=True)
class Amount:
    value: Decimal
    step: Decimal
    """The size of its last written digit."""
    percent: bool = False


@dataclass(frozen=True)
class Value:
    kind: ValueKind
    start: int
    end: int
    readings: tuple[Amount | Date | str, ...]


def narrow(text: str) -> str:
    return re.sub("(?<=[０-９])，(?=[０-９]{3})", ",", text).translate(_NARROW)


def _dates(text: str) -> tuple[Date, ...]:
    parts = [int(part) for part in re.findall(r"\d+", text)]
    year = next((part for part in parts if part > 99), None)
    rest = [part for part in parts if part <= 99]
    if name := re.search(_MONTH, text):
        return ((year, _MONTHS.index(name[0][:3].lower()) + 1, rest[0] if rest else None),)
    if len(rest) < 2:
        return ((year, rest[0] if rest else 0, None),)
    month_first = (year, rest[0], rest[1])
    return (month_first, (year, rest[1], rest[0])) if parts[-1] == year else (month_first,)


def _times(text: str) -> tuple[str, ...]:
    """Seconds are left out if they are 0, so that 12:30 is the start of 12:30:05."""
    hour, *rest = map(int, re.findall(r"\d+", text.replace("半", "30")))
    past = "".join(f":{part:02}" for part in [*rest[:2], 0][: max(len(rest[:2]), 1)]).removesuffix(
        ":00" * (len(rest) > 1)
    )
    if half := re.search("[ap]", text.lower()):
        return (f"{hour % 12 + 12 * (half[0] == 'p')}{past}",)
    return (f"{hour}{past}", *[f"{hour + 12}{past}"] * (text[0] != "0"))


def _address(text: str) -> str:
    """A URL without the punctuation of the sentence round it."""
    text = text.split("](")[0]
    while text[-1] in ".,;:!?*_]" or (text[-1] == ")" and text.count(")") > text.count("(")):
        text = text[:-1]
    return text


def _amount(found: re.Match[str], negative: bool) -> Amount:
    digits = found["number"][:400]
    digits = digits.replace(".", "").replace(",", ".") if found["comma"] else digits
    value = Decimal(re.sub(r"[,\s]", "", digits))
    power = _SCALES.get((found["scale"] or "").strip(), 0)
    step = Decimal(10) ** (int(value.as_tuple().exponent) + power)
    value = value * 10**power if power else value
    return Amount(value.copy_negate() if negative else value, step, bool(found["percent"]))


def values_in(text: str) -> Iterator[Value]:
    written, text, at, sign = text, narrow(text), 0, range(0)
    while found := _VALUE.search(text, at):
        start, at = found.span()
        if found["url"]:
            # Chinese punctuation ends it.
            url = _address(
                found["url"][: len(re.split("[（）；！]|？(?!\\w)", written[start:at])[0])]
            )
            at = start + len(url)
            host, _, path = re.sub(r"^(https?://)?(www\.)?", "", url).partition("/")
            yield Value("url", start, at, (f"{host.lower()}/{path.rstrip('/')}",))
        elif found["date"]:
            yield Value("date", start, at - found[0].endswith("T"), _dates(found[0]))
        elif found["time"]:
            yield Value("time", start, at, _times(found[0]))
        elif found["signed"]:
            sign = range(start, at)
        elif found["number"]:
            negative = bool(sign) and sign.stop == start
            first = sign.start if negative else start
            amount = _amount(found, negative)
            if found["scale"] and (more := _FURTHER.match(text, at)):  # As in 1万5千.
                unit, at = Decimal(10) ** _SCALES[more[2]], more.end()
                amount = Amount(amount.value + (int(more[1]) * unit).copy_sign(amount.value), unit)
            # In much of Europe, 1.250 is over a thousand.
            grouped = re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", found[0])
            other = [Amount(amount.value * 1000, Decimal(1))] if grouped else []
            yield Value("number", first, at, (amount, *other))
        elif found["mail"]:
            yield Value("identifier", start, at, (found[0].lower(),))
        else:
            code = re.sub(r"[_-]", "", found[0])
            singular = [code[:-1].lower()] if re.fullmatch(r"[A-Z]+\d+s", code) else []
            yield Value("identifier", start, at, (code.lower(), *singular))


def kind_of(text: str) -> str | None:
    """The kind of value that it is, if it is one value and nothing else."""
    return next((v.kind for v in values_in(text) if v.end - v.start == len(text)), None)


def spelt_numbers(text: str) -> Iterator[Decimal]:
    """The numbers that are written as words. Ordinals count too."""
    text = re.sub(r"\d+", ";", text[:_LONGEST_SPELT])
    for language in _SPELT_IN:
        for digits in re.findall(r"\d+(?:[.,]\d+)?", alpha2digit(text, language, 0)):
            yield Decimal(digits.replace(",", "."))
    for run in _CHINESE_NUMBER.findall(_NOT_A_NUMBER.sub("", text)):
        from cn2an import cn2an  # It takes a quarter of a second to import.

        with suppress(ValueError, KeyError):
            yield Decimal(str(cn2an(run, "smart")))


def counts_in_digits(text: str, language: str) -> str:
    """With digits for the counts from two up that are spelt out. "One" is often no count."""
    if language in _SPELT_IN:
        digits = alpha2digit(text[:_LONGEST_SPELT], language, 2)
        ordinals = set(_ORDINAL.findall(digits)) - set(_ORDINAL.findall(text))
        return text if ordinals else str(digits)
    return _CHINESE_COUNT.sub(lambda run: str(next(spelt_numbers(run[0]), run[0])), text)


def with_plain_numbers(text: str) -> str:
    """With each number in its one plainest spelling, so that "1,200.0" and "1.2k" are the same."""
    text, parts, at = alpha2digit(text[:_LONGEST_SPELT], "en", 0) + text[_LONGEST_SPELT:], [], 0
    for value in values_in(text):
        if isinstance(amount := value.readings[0], Amount):
            parts += [text[at : value.start], f"{amount.value.normalize():f}", "%" * amount.percent]
            at = value.end
    return "".join([*parts, text[at:]])


def with_clock_times(text: str) -> str:
    """With the hours of Chinese and Japanese on the clock, as 17:30 is for 下午五点半."""

    def clock(found: re.Match[str]) -> str:
        hour, minute = (int(next(spelt_numbers(p), p or 0)) for p in (found[2], found[4] or ""))
        hour += 12 * (found[1] in ("下午", "晚上", "傍晚", "午後") and hour < 12)
        minute = {"半": 30, "一刻": 15, "三刻": 45}.get(found[3], minute)
        return f" {hour:02}:{minute:02} "

    def both_ends(span: re.Match[str]) -> str:
        """The end is in the same part of the day, unless its hour is the earlier."""
        start, end = (next(spelt_numbers(hour), None) or int(hour) for hour in (span[2], span[3]))
        return span[0] + span[1] * (start <= end)

    return _CHINESE_HOUR.sub(clock, _SPAN_OF_HOURS.sub(both_ends, text))


def list_markers(text: str) -> list[range]:
    """Where a list is numbered: runs that count up from 1."""
    text = narrow(text)
    runs: list[list[re.Match[str]]] = []
    for found in _MARKER.finditer(text):
        number = int(found[1] or found[2] or found[3])
        if number == 1:
            runs.append([found])
        elif run := next((r for r in reversed(runs) if len(r) == number - 1), None):
            run.append(found)

    def is_list(run: list[re.Match[str]]) -> bool:
        # In the middle of a line, a lone "1." is the end of a sentence.
        return (
            len(run) > 1
            or bool(run[0][2])
            or (not run[0]["row"] and not text[: run[0].start()].rpartition("\n")[2].strip())
        )

    return [range(*found.span()) for run in runs if is_list(run) for found in run]
