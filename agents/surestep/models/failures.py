"""Telling why a model's service failed, and whether to try again."""

import re

import tenacity

from surestep.errors import ModelError, ServiceError, SurestepError, UsageError, describe
from surestep.text.formatting import one_line
from surestep.text.secrets import redact

_LONGEST_PAUSE = 20.0
_SPENT = ("insufficient_quota", "credit_balance_exhausted")


def status_of(error: BaseException) -> int | None:
    codes = (getattr(error, name, None) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int)), None)


def _named(error: BaseException, pattern: str) -> bool:
    """Match by class name, because each SDK has its own copy of the same network errors."""
    return any(re.search(pattern, kind.__name__) for kind in type(error).__mro__)


def is_unreachable(error: BaseException) -> bool:
    return _named(error, "Connect(ion)?(Error|Timeout)") and not _named(error, "APITimeout")


def _header(error: BaseException | None, name: str) -> str:
    return str(getattr(getattr(error, "response", None), "headers", {}).get(name, ""))


def retry_after(error: BaseException | None) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := _header(error, name)):
            return float(value) * unit
    # Gemini gives it in the body.
    delay = re.search(r"'retryDelay': '(\d+(?:\.\d+)?)s'", str(getattr(error, "details", "")))
    return float(delay[1]) if delay else None


def is_transient(error: BaseException) -> bool:
    """Whether a hosted service may well answer if it is asked again soon."""
    if getattr(error, "code", None) in _SPENT or _header(error, "x-should-retry") == "false":
        return False
    if (retry_after(error) or 0) > _LONGEST_PAUSE:
        return False
    status = status_of(error) or 0
    return status in (408, 409, 429) or status >= 500 or is_unreachable(error)


def pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if error and status_of(error) == 400:
        return 0  # The request has been changed, so there is nothing to wait for.
    asked = retry_after(error)
    return tenacity.wait_exponential_jitter(0.5, jitter=0.2)(state) if asked is None else asked


def refusal(model: str) -> ModelError:
    return ModelError(f"{model} refused to answer. Reword it, or use another model.")


def _detail(error: Exception) -> str:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else None
    text = body.get("message") if isinstance(body, dict) else getattr(error, "error", None)
    text = text or getattr(error, "message", None) or describe(error)
    return one_line(redact(str(text))).rstrip(".")


def explain(error: Exception, model: str, address: str, key: str, *, midway: bool) -> SurestepError:
    status, detail = status_of(error), _detail(error)
    key = key or "the key"
    if _named(error, "Timeout") and not is_unreachable(error):
        return ServiceError(
            f"{model} at {address} did not answer in time.\n"
            "Ask again, or choose a smaller model if this machine is busy."
        )
    if midway or isinstance(error, EOFError) or _named(error, "RemoteProtocolError|ReadError"):
        cause = "" if isinstance(error, EOFError) else f" ({detail})"
        return ServiceError(
            f"the reply from {model} was cut off half way{cause}.\n"
            f"Ask again; if it keeps happening, check {address}."
        )
    if is_unreachable(error):
        return ServiceError(
            f"no server answers at {address} for {model}.\n"
            "Check the address and your network, and that the server is running."
        )
    if status in (401, 403) or (status == 400 and "API key" in detail):
        # The service's own text is left out, as some quote part of the key.
        return UsageError(
            f"{address} refused the key for {model} (HTTP {status}).\n"
            f"Check that {key} is right and may use this model."
        )
    if status == 404:
        return UsageError(f"{address} does not know the model {model} ({detail}).\nCheck its name.")
    if getattr(error, "code", None) in _SPENT:
        return ServiceError(
            f"the account has no quota left for {model}.\nAdd credit to it, or use another model."
        )
    if status == 429:
        wait = f"{seconds:.0f} s" if (seconds := retry_after(error)) else "a minute"
        return ServiceError(
            f"{model} is over its rate limit ({detail}).\nWait {wait} and ask again."
        )
    if status and 400 <= status < 500:
        too_long = re.search(r"context|too long", detail)
        fix = "Set a context window that it has" if too_long else "Try another protocol or model"
        return ModelError(f"{model} rejected the request: {detail}.\n{fix}.")
    code = f" (HTTP {status})" if status and status > 200 else ""
    return ServiceError(f"{model} failed{code}: {detail}.\nAsk again later, or use another model.")
