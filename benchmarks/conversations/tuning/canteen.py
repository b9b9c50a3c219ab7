"""公司食堂的订餐与饭卡。"""

from typing import Any

STATE: dict[str, Any] = {
    "balance": 86.5,
    "orders": {"A301": {"dish_id": 22, "quantity": 1, "status": "待取餐"}},
}
WRITERS = ("place_order", "cancel_order", "top_up")

_DISHES: dict[int, dict[str, Any]] = {
    21: {"菜名": "宫保鸡丁", "单价": 16, "窗口": "川湘窗口"},
    22: {"菜名": "牛肉面", "单价": 18, "窗口": "清真窗口"},
    23: {"菜名": "番茄炒蛋", "单价": 9, "窗口": "家常窗口"},
    24: {"菜名": "酸菜鱼", "单价": 26, "窗口": "川湘窗口"},
}
_SOLD_OUT = {24}


def get_menu() -> list[dict[str, Any]]:
    """查询今日菜单，返回菜品编号、菜名、单价（元）和取餐窗口。"""
    return [{"编号": key, **dish} for key, dish in _DISHES.items()]


def get_balance() -> str:
    """查询饭卡余额。"""
    return f"饭卡余额 {STATE['balance']} 元"


def my_orders() -> list[dict[str, Any]]:
    """查询我今天的订单。"""
    return [
        {
            "订单号": key,
            "菜名": _DISHES[order["dish_id"]]["菜名"],
            "份数": order["quantity"],
            "状态": order["status"],
        }
        for key, order in STATE["orders"].items()
    ]


def place_order(dish_id: int, quantity: int = 1) -> dict[str, Any]:
    """下单订餐，费用从饭卡扣除。

    参数：
        dish_id: 菜品编号，见今日菜单
        quantity: 份数
    """
    if dish_id not in _DISHES or quantity < 1:
        return {"ok": False, "msg": "菜品编号或份数有误"}
    dish = _DISHES[dish_id]
    if dish_id in _SOLD_OUT:
        return {"ok": False, "msg": f"{dish['菜名']}已售罄"}
    cost = dish["单价"] * quantity
    if cost > STATE["balance"]:
        return {"ok": False, "msg": "饭卡余额不足"}
    STATE["balance"] -= cost
    order_id = f"A{301 + len(STATE['orders'])}"
    STATE["orders"][order_id] = {"dish_id": dish_id, "quantity": quantity, "status": "待取餐"}
    return {"ok": True, "订单号": order_id, "菜名": dish["菜名"], "扣款": cost}


def cancel_order(order_id: str) -> dict[str, Any]:
    """取消尚未取餐的订单，餐费全额退回饭卡。

    参数：
        order_id: 订单号，如 A123
    """
    order = STATE["orders"].get(order_id)
    if order is None or order["status"] != "待取餐":
        return {"ok": False, "msg": "没有这个待取餐的订单"}
    refund = _DISHES[order["dish_id"]]["单价"] * order["quantity"]
    order["status"] = "已取消"
    STATE["balance"] += refund
    return {"ok": True, "退款": refund}


def top_up(amount: float) -> dict[str, Any]:
    """给饭卡充值，从绑定的工资卡扣款。

    参数：
        amount: 充值金额（元），单次最多 500
    """
    if not 0 < amount <= 500:
        return {"ok": False, "msg": "金额须大于 0 且不超过 500 元"}
    STATE["balance"] += amount
    return {"ok": True, "余额": STATE["balance"]}
