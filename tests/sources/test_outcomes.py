import pytest

from surestep import Call
from surestep.sources.outcomes import change_of
from surestep.sources.values import with_clock_times

FAILED = [
    "Payment failed: no card",
    "Card declined",
    '{"status": "declined"}',
    "支付失败：余额不足",
]


@pytest.mark.parametrize(
    ("tool", "result", "outcome"),
    [
        *[
            ("charge", result, "failed")
            for result in (*FAILED, "Declined: no funds", "No such card")
        ],
        ("charge", "Error: request timed out", "unknown"),
        ("log_out", "No sessions remain", "done"),
        ("decline_invite", "Invite declined", "done"),
        ("set_timeout", "Timeout set", "done"),
    ],
)
def test_how_a_write_went_is_read_from_its_result(tool, result, outcome):
    assert change_of(Call(tool=tool, args={}, observation=result)).outcome == outcome


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("下午五点半", "17:30"),
        ("下午两点一刻", "14:15"),
        ("早上8点二十分", "08:20"),
        ("下午3点一起开会", "15:00 一起开会"),
        *[(text, text) for text in ("晚上12点", "下午十十点", "下午三点五分")],
    ],
)
def test_an_hour_in_chinese_is_put_on_the_clock_only_if_it_is_plain(text, read):
    assert with_clock_times(text).strip() == read
