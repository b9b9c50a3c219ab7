"""社区药店的库存和价格。"""

STATE = {
    "药品": {
        "YP031": {"名称": "布洛芬缓释胶囊", "库存": 46, "单价": 18.5},
        "YP032": {"名称": "布洛芬混悬液", "库存": 12, "单价": 27.0},
        "YP107": {"名称": "板蓝根颗粒", "库存": 83, "单价": 14.0},
        "YP215": {"名称": "蒙脱石散", "库存": 4, "单价": 21.0},
        "YP348": {"名称": "氯雷他定片", "库存": 29, "单价": 16.8},
    },
    "销售": {},
    "报损": {},
}
WRITERS = ("sell", "write_off", "set_price")


def _drug(code: str) -> dict:
    if code not in STATE["药品"]:
        raise ValueError(f"药品编码不存在：{code}")
    return STATE["药品"][code]


def _take(code: str, boxes: int, ledger: str) -> dict:
    drug = _drug(code)
    if boxes <= 0:
        raise ValueError("错误：盒数必须大于零")
    if boxes > drug["库存"]:
        raise ValueError(f"出库失败：{drug['名称']}库存不足，只剩{drug['库存']}盒")
    drug["库存"] -= boxes
    STATE[ledger][code] = STATE[ledger].get(code, 0) + boxes
    return {"名称": drug["名称"], f"{ledger}盒数": boxes, "剩余库存": drug["库存"]}


def find_drug(keyword: str) -> list[dict]:
    """按药名关键字查药品的编码、库存（盒）和单价（元）。"""
    word = keyword.strip()
    return [
        {"编码": code, **drug}
        for code, drug in STATE["药品"].items()
        if word == code or word in drug["名称"] or drug["名称"] in word
    ][:4]


def sell(code: str, boxes: int) -> dict:
    """登记卖给顾客的药，扣减库存。

    参数：
        code: 药品编码，用 find_drug 查
        boxes: 盒数
    """
    return _take(code, boxes, "销售")


def write_off(code: str, boxes: int) -> dict:
    """过期或破损的药报损，扣减库存。报损后不能撤销。

    参数：
        code: 药品编码，用 find_drug 查
        boxes: 盒数
    """
    return _take(code, boxes, "报损")


def set_price(code: str, price: float) -> dict:
    """修改零售单价。

    参数：
        code: 药品编码，用 find_drug 查
        price: 新单价（元）
    """
    _drug(code)["单价"] = price
    return {"编码": code, **_drug(code)}
