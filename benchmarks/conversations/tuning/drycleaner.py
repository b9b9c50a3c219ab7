"""干洗店前台：订单和会员卡。"""

STATE = {
    "订单": {
        "X201": {"顾客": "林晚秋", "衣物": "羊毛大衣", "状态": "待取", "加急": False},
        "X202": {"顾客": "赵启舟", "衣物": "西装", "状态": "清洗中", "加急": False},
        "X203": {"顾客": "赵启舟", "衣物": "羽绒服", "状态": "清洗中", "加急": False},
        "X204": {"顾客": "孟书瑶", "衣物": "旗袍", "状态": "清洗中", "加急": False},
    },
    "余额": {"林晚秋": 260, "赵启舟": 85, "孟书瑶": 430},
}
WRITERS = ("mark_picked_up", "set_jiaji", "chongzhi")

价目 = {"羊毛大衣": 68, "西装": 45, "羽绒服": 58, "旗袍": 76}
加急费 = 25


def _order(order_no: str) -> dict:
    if order_no.upper() not in STATE["订单"]:
        raise ValueError(f"订单 {order_no} 不存在")
    return STATE["订单"][order_no.upper()]


def query_order(keyword: str) -> dict:
    """查订单。

    参数：
        keyword：顾客姓名、衣物名称或单号
    """
    rows = [
        {"单号": no, **row}
        for no, row in STATE["订单"].items()
        if any(v in keyword.upper() or keyword.upper() in v for v in (no, row["顾客"], row["衣物"]))
    ]
    return {"code": 0, "data": rows}


def get_price_list() -> dict:
    """查价目表和加急费，单位：元/件。"""
    return {"code": 0, "data": {**价目, "加急费": 加急费}}


def get_yue(name: str) -> dict:
    """查会员卡余额（元）。

    参数：
        name：会员姓名
    """
    if name not in STATE["余额"]:
        raise ValueError(f"会员 {name} 不存在")
    return {"code": 0, "data": {"姓名": name, "余额": STATE["余额"][name]}}


def mark_picked_up(order_no: str) -> dict:
    """登记顾客已取走衣物。

    参数：
        order_no：单号，如 X100
    """
    row = _order(order_no)
    if row["状态"] != "待取":
        return {"code": 1, "msg": f"登记失败：订单状态为{row['状态']}"}
    row["状态"] = "已取"
    return {"code": 0, "msg": "取件登记成功"}


def set_jiaji(order_no: str, urgent: bool = True) -> dict:
    """给订单加急或取消加急，加急费取件时另收。

    参数：
        order_no：单号，如 X100
        urgent：true 加急，false 取消加急
    """
    _order(order_no)["加急"] = urgent
    return {"code": 0, "msg": "已加急" if urgent else "已取消加急"}


def chongzhi(name: str, amount: int) -> dict:
    """给会员卡充值。

    参数：
        name：会员姓名
        amount：充值金额（元）
    """
    if name not in STATE["余额"]:
        raise ValueError(f"会员 {name} 不存在")
    if amount <= 0:
        return {"code": 1, "msg": "充值失败：金额必须大于 0"}
    STATE["余额"][name] += amount
    return {"code": 0, "msg": "充值成功", "data": {"余额": STATE["余额"][name]}}
