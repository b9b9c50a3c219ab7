"""Large downloads that carry on where an interrupted run left off."""

from collections.abc import Mapping
from pathlib import Path

import httpx
import tenacity

from surestep.errors import ServiceError, describe, writing
from surestep.system.console import progress_bar


class DownloadError(ServiceError):
    """The server could not be reached, or did not give the file."""


def download(url: str, target: Path, headers: Mapping[str, str] | None = None) -> Path:
    """Fetch `url` to `target`, which exists only once it is whole."""
    if target.exists():
        return target
    part = target.with_name(target.name + ".part")
    try:
        with writing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            _fetch(url, part, dict(headers or {}))
            part.replace(target)
    except httpx.HTTPError as error:
        refused = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
        raise DownloadError(
            f"cannot download {url} ({f'HTTP {refused}' if refused else describe(error)}).\n"
            "Check your network and run this again; it carries on where it stopped."
        ) from error
    return target


@tenacity.retry(
    retry=tenacity.retry_if_exception_type((httpx.ReadError, httpx.RemoteProtocolError)),
    stop=tenacity.stop_after_attempt(3),
    reraise=True,
)
def _fetch(url: str, part: Path, headers: dict[str, str]) -> None:
    have = part.stat().st_size if part.exists() else 0
    asked = (
        headers | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    )
    timeout = httpx.Timeout(300, connect=10)
    with httpx.stream(
        "GET", url, headers=asked, follow_redirects=True, timeout=timeout
    ) as response:
        if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE and have:
            if response.headers.get("content-range") != f"bytes */{have}":
                part.unlink()
                _fetch(url, part, headers)
            return
        response.raise_for_status()
        have = have if response.status_code == httpx.codes.PARTIAL_CONTENT else 0
        length = response.headers.get("content-length")
        with (
            part.open("ab" if have else "wb") as file,
            progress_bar(f"Downloading {part.stem}", in_bytes=True) as update,
        ):
            update(total=have + int(length) if length else None, completed=have)
            for chunk in response.iter_bytes():
                update(advance=file.write(chunk))
