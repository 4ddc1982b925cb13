"""Seeded rows for the benchmarks of `import` and `job`."""

import random
from collections.abc import Iterator

from workloads import AGENTS, PRODUCTS, SHOP_EVENTS, START, address, clock

NGINX_FORMAT = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'
)
NOTES = ["", "", "请放门口", '"ring twice, then say ""hi"""']


def orders(shape: str, count: int, seed: int) -> Iterator[str]:
    """Ten columns. In `multiline` every note has line breaks, and `cards` ends with an identity card."""
    rng = random.Random(seed)
    yield "uid,action,at,sku,product,price,quantity,gift,city,note\n"
    for index in range(count):
        cells = [
            f"u{rng.getrandbits(40):010x}",
            rng.choice(SHOP_EVENTS),
            clock(START + index // 50),
            rng.randrange(1, 10**7),
            rng.choice(PRODUCTS),
            round(rng.random() * 500, 2),
            rng.randrange(1, 9),
            rng.choice(["true", "false"]),
            rng.choice(["北京", "上海", "Shenzhen"]),
            rng.choice(NOTES),
        ]
        if shape == "multiline":
            cells[-1] = f'"{rng.randrange(999)}号楼,\n""{rng.choice(PRODUCTS)}""\nthanks"'
        elif shape == "cards":
            born = f"{rng.randrange(1880, 2020)}{rng.randrange(1, 13):02}{rng.randrange(1, 29):02}"
            cells[-2:] = ["身份证", f"{rng.choice([110, 310, 440, 530, 990])}101{born}{rng.randrange(10**4):04}"]
        yield ",".join(map(str, cells)) + "\n"


def hits(count: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    for index in range(count):
        when = clock(START + index // 50, "%d/%b/%Y:%H:%M:%S +0800")
        query = f"uid=u{rng.getrandbits(40):010x}&sku={rng.randrange(1, 10**7)}&from=list"
        yield (
            f'{address(rng)} - - [{when}] "GET /item?{query} HTTP/1.1" {rng.choice([200, 200, 304, 404])}'
            f' {rng.randrange(100, 90_000)} "https://shop.example/c/{rng.randrange(99)}" "{rng.choice(AGENTS)}"\n'
        )
