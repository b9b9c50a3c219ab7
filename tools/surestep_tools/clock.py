"""The date and time."""

import re
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from zoneinfo import ZoneInfo, available_timezones

from surestep_tools.common.errors import ToolError
from surestep_tools.common.making import marked

__all__ = ["current_time"]

_OTHER_NAMES = dict.fromkeys(("beijing", "china", "北京", "上海", "中国"), "shanghai")
_OTHER_NAMES |= {"纽约": "new_york", "伦敦": "london", "东京": "tokyo", "巴黎": "paris"}


def _zone(name: str) -> tzinfo:
    if offset := re.fullmatch(
        r"(?i)(?:utc|gmt)? ?([-+])(1[0-4]|0?\d)(?::?([0-5]\d))?", name.strip()
    ):
        minutes = int(offset[2]) * 60 + int(offset[3] or 0)
        return fixed_zone(timedelta(minutes=-minutes if offset[1] == "-" else minutes))
    wanted = name.strip().lower().replace(" ", "_")
    city = wanted.rpartition("/")[2]
    zones = sorted(available_timezones())
    exact = (zone for zone in zones if zone.lower() == wanted)
    by_city = (z for z in zones if z.lower().endswith(f"/{_OTHER_NAMES.get(city, city)}"))
    # Under Etc, the sign of GMT+8 is the reverse of what people mean.
    if zone := next(exact, None) or next((z for z in by_city if not z.startswith("Etc/")), None):
        return ZoneInfo(zone)
    raise ToolError(f'there is no time zone "{name[:40]}". Give one such as Europe/London.')


@marked(read_only=True)
def current_time(timezone: str = "") -> str:
    """Get today's date, the weekday and the time now.

    Args:
        timezone: Such as Asia/Tokyo. Leave it out for local time
    """
    local = timezone.strip().lower() in ("", "local")
    now = datetime.now().astimezone(None if local else _zone(timezone))
    return f"{now:%A %Y-%m-%d %H:%M} ({now.tzinfo})"
