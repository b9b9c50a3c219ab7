"""社区卫生服务站中药代煎室的工具。"""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "orders": {
        "7031": {"患者": "周桂芳", "方名": "归脾汤", "剂数": 7, "状态": "煎煮中", "机器": 2},
        "7034": {"患者": "马建国", "方名": "六味地黄汤", "剂数": 14, "状态": "待煎", "机器": None},
        "7036": {"患者": "陈晓雯", "方名": "逍遥散", "剂数": 5, "状态": "待煎", "机器": None},
        "7037": {"患者": "陈晓雯", "方名": "酸枣仁汤", "剂数": 10, "状态": "待煎", "机器": None},
        "7042": {"患者": "何志远", "方名": "桂枝汤", "剂数": 3, "状态": "待煎", "机器": None},
    },
    "machines": {
        "1": {"预计完成": "14:20", "负责人": "孙师傅", "温度": 96},
        "2": {"预计完成": "16:45", "负责人": "吴师傅", "温度": 103},
    },
    "packing": {
        "7031": {"每袋毫升": 200, "包装": "普通"},
        "7034": {"每袋毫升": 180, "包装": "普通"},
        "7036": {"每袋毫升": 200, "包装": "普通"},
        "7037": {"每袋毫升": 200, "包装": "普通"},
        "7042": {"每袋毫升": 120, "包装": "普通"},
    },
    "deliveries": {},
}
WRITERS = ("xiugai_baozhuang", "anpai_peisong", "quxiao_daijian")


def _record(number: str) -> dict[str, Any]:
    return {"单号": int(number), **STATE["orders"][number], **STATE["packing"][number]}


def chaxun_daijian(keyword: str) -> list[dict[str, Any]]:
    """查询代煎单，返回方名、剂数、状态、所在机器和包装规格。

    参数：
        keyword: 患者姓名或代煎单号
    """
    keyword = str(keyword).strip()
    return [_record(n) for n, o in STATE["orders"].items() if keyword == n or keyword in o["患者"]]


def chaxun_jiqi(machine_no: int) -> dict[str, Any]:
    """查询煎药机的温度（摄氏度）、负责人和本锅的预计完成时间。

    参数：
        machine_no: 煎药机编号
    """
    return STATE["machines"].get(str(machine_no), {"错误": "没有这台煎药机"})


def xiugai_baozhuang(
    order_no: int, ml: int | None = None, pack: Literal["普通", "真空"] | None = None
) -> dict[str, Any]:
    """修改代煎单的包装规格，未填的项保持不变。

    参数：
        order_no: 代煎单号
        ml: 每袋毫升数，50 到 250
        pack: 包装方式
    """
    packing = STATE["packing"].get(str(order_no))
    if packing is None:
        return {"错误": "代煎单不存在"}
    if ml is None and pack is None:
        return {"错误": "没有要修改的项"}
    if ml is not None:
        if not 50 <= ml <= 250:
            return {"错误": "每袋须在 50 到 250 毫升之间"}
        packing["每袋毫升"] = ml
    if pack is not None:
        packing["包装"] = pack
    return {"结果": "已修改", "单号": order_no, **packing}


def anpai_peisong(order_no: int, address: str) -> dict[str, Any]:
    """把代煎单从到站自取改为送药上门。

    参数：
        order_no: 代煎单号
        address: 详细收货地址
    """
    if str(order_no) not in STATE["orders"]:
        return {"错误": "代煎单不存在"}
    STATE["deliveries"][str(order_no)] = address
    return {"结果": "已安排配送", "单号": order_no, "地址": address}


def quxiao_daijian(order_no: int) -> dict[str, Any]:
    """取消代煎单，饮片退给患者。只有待煎的单子可以取消。

    参数：
        order_no: 代煎单号
    """
    order = STATE["orders"].get(str(order_no))
    if order is None:
        return {"错误": "代煎单不存在"}
    if order["状态"] != "待煎":
        return {"错误": f"当前状态为{order['状态']}，不能取消"}
    order["状态"] = "已取消"
    return {"结果": "已取消", "单号": order_no}
