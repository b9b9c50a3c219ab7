"""小区物业前台：住户、物业费、报修和车位。"""

from typing import Any

STATE: dict[str, Any] = {
    "住户": {
        "1-302": {"姓名": "陆晓岚", "电话": "13800000121", "欠费": 860},
        "2-501": {"姓名": "邵文柏", "电话": "13800000347", "欠费": 0},
        "3-204": {"姓名": "温雨桐", "电话": "13800000568", "欠费": 540},
        "5-1103": {"姓名": "纪长青", "电话": "13800000792", "欠费": 720},
    },
    "报修": {
        "BX101": {"房号": "2-501", "内容": "厨房水管漏水", "师傅": "老葛", "状态": "处理中"},
        "BX102": {"房号": "3-204", "内容": "门禁对讲没声音", "师傅": "小岳", "状态": "处理中"},
        "BX103": {"房号": "1-302", "内容": "卧室暖气不热", "师傅": "老葛", "状态": "已完成"},
    },
    "车位": {"A06": None, "A09": "2-501", "B12": None, "B15": "1-302"},
}
WRITERS = ("record_payment", "update_phone", "close_repair", "rent_parking")

_PARKING = {"A06": ("地面", 150), "A09": ("地面", 150), "B12": ("地下", 320), "B15": ("地下", 320)}


def _fail(reason: str) -> dict[str, Any]:
    return {"结果": "失败", "原因": reason}


def find_resident(keyword: str = "") -> list[dict[str, Any]]:
    """按姓名或房号查住户，返回房号、姓名、电话和所欠物业费（元）。不填则返回全部住户。

    参数：
        keyword: 姓名（可以只写一部分）或房号。房号写成“楼号-门牌号”，如 9栋801 写作 9-801
    """
    keyword = keyword.strip()
    return [
        {"房号": room, **row}
        for room, row in STATE["住户"].items()
        if keyword in room or keyword in row["姓名"]
    ]


def record_payment(room: str, amount: float) -> dict[str, Any]:
    """登记一笔物业费缴费，从欠费中扣除。可以只交一部分，不能超过欠费。

    参数：
        room: 房号，如 9-801
        amount: 实收金额，单位元
    """
    if room not in STATE["住户"]:
        return _fail(f"房号 {room} 不存在")
    row = STATE["住户"][room]
    if not 0 < amount <= row["欠费"]:
        return _fail(f"金额须大于 0，且不超过欠费 {row['欠费']} 元")
    row["欠费"] -= amount
    return {"结果": "成功", "房号": room, "实收": amount, "剩余欠费": row["欠费"]}


def update_phone(room: str, phone: str) -> dict[str, Any]:
    """修改住户的联系电话。

    参数：
        room: 房号，如 9-801
        phone: 新的 11 位手机号
    """
    if room not in STATE["住户"]:
        return _fail(f"房号 {room} 不存在")
    phone = phone.replace(" ", "").replace("-", "")
    if not (len(phone) == 11 and phone.isdigit()):
        return _fail("手机号必须是 11 位数字")
    STATE["住户"][room]["电话"] = phone
    return {"结果": "成功", "房号": room, "电话": phone}


def list_repairs(room: str = "") -> list[dict[str, Any]] | dict[str, Any]:
    """查报修单，返回单号、房号、内容、负责的师傅和状态。

    参数：
        room: 房号，如 9-801。不填则返回全小区的报修单
    """
    if room and room not in STATE["住户"]:
        return _fail(f"房号 {room} 不存在")
    return [{"单号": key, **row} for key, row in STATE["报修"].items() if room in ("", row["房号"])]


def close_repair(repair_id: str) -> dict[str, Any]:
    """修好后结单，把报修单的状态改为已完成。

    参数：
        repair_id: 报修单号，如 BX900
    """
    repair_id = repair_id.upper()
    if repair_id not in STATE["报修"]:
        return _fail(f"报修单 {repair_id} 不存在")
    if STATE["报修"][repair_id]["状态"] == "已完成":
        return _fail("这张单之前已经结过了")
    STATE["报修"][repair_id]["状态"] = "已完成"
    return {"结果": "成功", "单号": repair_id, "状态": "已完成"}


def list_free_parking() -> list[dict[str, Any]]:
    """列出还没租出去的车位，以及位置和月租（元）。"""
    return [
        {"车位号": spot, "位置": place, "月租": rent}
        for spot, (place, rent) in _PARKING.items()
        if STATE["车位"][spot] is None
    ]


def rent_parking(spot: str, room: str) -> dict[str, Any]:
    """把一个空车位租给住户。

    参数：
        spot: 车位号，如 C01
        room: 承租住户的房号，如 9-801
    """
    spot = spot.upper()
    if spot not in _PARKING:
        return _fail(f"车位 {spot} 不存在")
    if room not in STATE["住户"]:
        return _fail(f"房号 {room} 不存在")
    if STATE["车位"][spot]:
        return _fail(f"车位 {spot} 正由 {STATE['车位'][spot]} 使用")
    STATE["车位"][spot] = room
    return {"结果": "成功", "车位号": spot, "房号": room, "月租": _PARKING[spot][1]}
