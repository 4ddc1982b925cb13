#!/usr/bin/env python3
"""Seeded benchmark inputs: workloads.py SHAPE COUNT [SEED] > FILE."""

import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

PRODUCTS = ["苹果", "梨", "苹果汁", "梨汁", "香蕉", "牛奶", "Coffee 500g", "面包", "矿泉水", "坚果礼盒"]
SHOP_EVENTS = ["ViewProduct", "AddToCart", "PayOrder"]
PAGE_EVENTS = ["$pageview", "$AppClick", "$AppStart"]
AGENTS = [
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/124.0.0.0 Safari/537.36",
]
START = 1_735_660_800
LOGGED = "2025-01-01T00:00:00.123456789Z"

Record = dict[str, Any]


def address(rng: random.Random) -> str:
    return f"10.{rng.randrange(256)}.{rng.randrange(256)}.{rng.randrange(256)}"


def clock(second: int, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(pattern, time.gmtime(second + 8 * 3600))


def events(count: int, rng: random.Random) -> Iterator[Record]:
    """Java SDK style events of about 650 bytes; one in five names a fruit or a juice."""
    for index in range(count):
        user = f"{rng.getrandbits(64):016x}"
        event = rng.choice(SHOP_EVENTS + PAGE_EVENTS)
        properties: dict[str, Any] = {
            "$lib": "Java",
            "$lib_version": "3.6.8",
            "$is_login_id": rng.random() < 0.5,
            "$ip": address(rng),
            "$os": rng.choice(["iOS", "Android", "Windows"]),
            "$screen_width": rng.choice([390, 1080, 1920]),
            "$screen_height": rng.choice([844, 2400, 1080]),
        }
        if event in SHOP_EVENTS:
            properties |= {
                "product_name": rng.choice(PRODUCTS),
                "product_id": rng.randrange(10**7),
                "price": round(rng.random() * 500, 2),
                "tags": rng.sample(["新品", "促销", "包邮", "organic", "进口"], rng.randrange(4)),
                "order_time": f"{clock(START + rng.randrange(86_400))}.{rng.randrange(1000):03}",
            }
        else:
            properties |= {
                "$url": f"https://shop.example/p/{rng.randrange(10**6)}?utm_source=mail&ref={rng.getrandbits(32):x}",
                "$title": rng.choice(["首页", '商品详情 "特价"', "Cart"]),
                "$user_agent": rng.choice(AGENTS),
            }
        detail = f"com.example.shop.Tracker##track##Tracker.java##{rng.randrange(300)}"
        yield {
            "_track_id": rng.randrange(-(2**31), 2**31),
            "lib": {"$lib": "Java", "$lib_method": "code", "$lib_version": "3.6.8", "$lib_detail": detail},
            "distinct_id": user,
            "identities": {"$identity_anonymous_id": user},
            "time": START * 1000 + index * 20,
            "type": "track",
            "event": event,
            "project": "default",
            "properties": properties,
        }


def compact(record: Record, _: random.Random) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def escaped(record: Record, _: random.Random) -> str:
    return json.dumps(record, separators=(",", ":"))


def spaced(record: Record, _: random.Random) -> str:
    return json.dumps(record, ensure_ascii=False)


def wide(record: Record, rng: random.Random) -> str:
    properties = record["properties"]
    for index in range(len(properties), 150):
        number = rng.randrange(10**5)
        properties[f"field_{index}"] = (number, f"v{number}", number % 2 == 0, number / 100, "北京")[index % 5]
    return compact(record, rng)


def small(record: Record, rng: random.Random) -> str:
    kept = {key: value for key, value in record["properties"].items() if key in ("product_name", "$ip")}
    identity = record["distinct_id"][:6]
    return compact({"type": "track", "event": record["event"], "distinct_id": identity, "properties": kept}, rng)


def regulars(record: Record, rng: random.Random) -> str:
    return compact(record | {"distinct_id": record["distinct_id"][:4] * 4}, rng)


def varied(record: Record, rng: random.Random) -> str:
    """A few of its 400 events are common, and each has properties of its own."""
    number = int(400 ** rng.random())
    own = {f"own{number}_{it}": rng.randrange(10 ** (it + 1)) for it in range(4)}
    return compact(record | {"event": f"Event{number}", "properties": record["properties"] | own}, rng)


def shuffled(record: Record, rng: random.Random) -> str:
    def shuffle(members: Record) -> Record:
        return dict(rng.sample(list(members.items()), len(members)))

    return compact(shuffle(record | {"properties": shuffle(record["properties"])}), rng)


def docker(record: Record, rng: random.Random) -> str:
    return compact({"log": compact(record, rng) + "\n", "stream": "stdout", "time": LOGGED}, rng)


def cri(record: Record, rng: random.Random) -> str:
    return f"{LOGGED} stdout F {compact(record, rng)}"


def filebeat(record: Record, rng: random.Random) -> str:
    place = {"offset": record["time"] % 10**9, "file": {"path": "/var/log/service.log"}}
    return compact({"@timestamp": LOGGED, "log": place, "message": compact(record, rng)}, rng)


def log4j(record: Record, rng: random.Random) -> str:
    return f"2025-01-01 00:00:00,123 [main] INFO  com.example.shop.Tracker - {compact(record, rng)}"


SHAPES: dict[str, Callable[[Record, random.Random], str]] = {
    "events": compact,
    "escaped": escaped,
    "spaced": spaced,
    "wide": wide,
    "small": small,
    "shuffled": shuffled,
    "regulars": regulars,
    "varied": varied,
    "docker": docker,
    "cri": cri,
    "filebeat": filebeat,
    "log4j": log4j,
}


def lines(shape: str, count: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    return (SHAPES[shape](record, rng) + "\n" for record in events(count, rng))


if __name__ == "__main__":
    shape, count, *seed = sys.argv[1:]
    sys.stdout.writelines(lines(shape, int(count), int(seed[0]) if seed else 1))
