"""Evaluates seeded random expressions on seeded random records, with sareplay and with DuckDB, and compares.

Expressions are well typed, and DuckDB's copy of each is written to allow for the differences in docs/expressions.md.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import duckdb

EXPRESSIONS = 1500
RECORDS = 60
WORDS = ["", "a", "ab", "Ab", "a,b,,c", " a b ", "苹果", "Éé ß", "12", "-3", "a%b_", "%E6%A2%A8+", 'q"\\', "a\nb"]
COLUMNS = {"int": "BIGINT", "num": "DECIMAL(9, 2)", "text": "VARCHAR", "bool": "BOOLEAN", "list": "VARCHAR[]"}
TIME = "epoch_ms(<small> * 98765432109 + 1735660800000)"

# For each type, the forms that give it. `<type>` is an operand. A form after `@` is DuckDB's.
FORMS = {
    "small": ["(<int> % 7)", "length(<text>)", "-2", "0", "1", "3"],
    "int": [
        "(<int> + <small> * <small>)",
        "(<int> - <int> % 5)",
        "length(<list>)",
        "CAST(<num> AS BIGINT)",
        "CAST(<bool> AS INTEGER)",
        "TRY_CAST(<word> AS BIGINT)",
        "coalesce(<int>, <int>)",
        f"epoch_ms(strptime(strftime({TIME}, '%d/%m/%Y %H:%M:%S.%g'), '%d/%m/%Y %H:%M:%S.%g'))",
    ],
    "num": [
        "<int>",
        "(<num> + <num>)",
        "(<num> - <field> * <field>)",
        "(<num> % nullif(<field>, 0))",
        "(- <num>)",
        "round(<num>)",
        "round(<num>, 1)",
        "round(<num>, -1)",
        # Of an integer, DuckDB's are doubles.
        "floor(<num>)@floor(<num>)::BIGINT",
        "ceil(<num>)@ceil(<num>)::BIGINT",
        "abs(<num>)",
        "least(<num>, <num>)",
        "greatest(<num>, <num>, <num>)",
        "nullif(<num>, <num>)",
        "CAST(<field> * <field> AS DECIMAL(18, 1))",
        "CASE WHEN <bool> THEN <num> WHEN <bool> THEN <num> END",
        # DuckDB divides doubles, so only whole quotients can be compared.
        "floor(<field> * 100 / 7)@floor(<field> * 100 / 7)::BIGINT",
    ],
    "text": [
        "lower(<text>)",
        "upper(<text>)",
        "trim(<text>)",
        "trim(<text>, <text>)",
        "substr(<text>, <small>)",
        "substr(<text>, <small>, <small>)",
        "replace(<text>, <text>, <text>)",
        "split_part(<text>, <text>, <small>)",
        "concat(<text>, <int>, <bool>)",
        "(<text> || <small> + 1 || <text>)",
        "md5(<text>)",
        "sha256(<text>)",
        "url_decode(<word>)",
        "(<list>)[<small>]",
        "CAST(CAST(<num> AS DECIMAL(30, 2)) AS VARCHAR)",
        "CASE <small> WHEN 0 THEN <text> WHEN 1 THEN <text> ELSE <text> END",
        "regexp_replace(<text>, '(\\w)(\\W?)', '\\2\\1')",
        "regexp_replace(<text>, '[a,]|\\s+', '<\\0>', 'gi')",
        "regexp_extract(<text>, '(\\w+).', 1)@nullif(regexp_extract(<text>, '(\\w+).', 1), '')",
        f"strftime({TIME}, '%Y %y %m %-d %H %I%p %M %S %f %j %a %B %u %w %U %V %c')",
    ],
    "bool": [
        "(<bool> AND <bool> OR NOT <bool>)",
        "(<bool> OR <bool> AND <bool>)",
        "(<bool> IS NOT TRUE)",
        "(<num> = <num>)",
        "(<num> < <num>)",
        "(<text> >= <text>)",
        "(<text> <> <text>)",
        "(<text> IS NULL)",
        "(<num> IS DISTINCT FROM <num>)",
        "(<num> NOT BETWEEN <num> AND <num>)",
        "(<num> IN (0, 1, 2.5, -3))",
        "(<text> NOT IN ('a', '', NULL))",
        "(<text> IN (<text>, <text>))",
        "(<text> LIKE <text>)",
        "(<text> LIKE '%a_b%')",
        "(<text> NOT ILIKE 'é%')",
        "(<text> LIKE '%!%%' ESCAPE '!')",
        "starts_with(<text>, <text>)",
        "ends_with(<text>, <text>)",
        "contains(<text>, <text>)",
        "list_contains(<list>, coalesce(<text>, ''))",
        "regexp_matches(<text>, '^\\w+$')",
        "CAST(<int> AS BOOLEAN)",
    ],
    "list": ["string_split(<text>, ',')", "string_split(<text>, coalesce(<word>, ''))", "[<text>, <text>]"],
}


def leaf(kind: str, rng: random.Random) -> str:
    if kind == "small":
        return rng.choice(["-2", "0", "1", "2"])
    kind = {"word": "text", "field": "num"}.get(kind, kind)
    if kind == "list" or rng.random() < 0.7:
        return f"p.{kind}{rng.randrange(2)}"
    constants = {"int": ["0", "7", "-3"], "num": ["2.5", "-0.05", "10"], "bool": ["TRUE", "FALSE"]}
    return rng.choice(constants.get(kind) or [f"'{word}'" for word in WORDS])


def expression(kind: str, depth: int, rng: random.Random) -> tuple[str, str]:
    """Ours, and DuckDB's."""
    if depth == 0 or kind not in FORMS or rng.random() < 0.15:
        return (leaf(kind, rng),) * 2
    ours, _, theirs = rng.choice(FORMS[kind]).partition("@")
    hole = re.compile(r"<(\w+)>")
    operands = [expression(name, depth - 1, rng) for name in hole.findall(ours)]

    def fill(form: str, side: int) -> str:
        rest = iter(operands)
        return hole.sub(lambda _: next(rest)[side], form)

    # DuckDB would overflow where it takes a constant for 32 bits.
    return fill(ours, 0), f"({fill(theirs or ours, 1)})" + ("::BIGINT" if kind in ("int", "small") else "")


def record(rng: random.Random) -> dict[str, object]:
    values: dict[str, object] = {}
    for index in range(2):
        values |= {
            f"int{index}": rng.choice([0, 1, -3, rng.randrange(-(10**9), 10**9)]),
            f"num{index}": rng.choice([0, 2.5, -0.05, rng.randrange(-(10**6), 10**6) / 100]),
            f"text{index}": rng.choice(WORDS),
            f"bool{index}": rng.random() < 0.5,
            f"list{index}": rng.choices([*WORDS, None], k=rng.randrange(4)),
        }
    return {key: rng.choice([value] * 9 + [None]) for key, value in values.items() if rng.random() < 0.9}


def ours(binary: str, log: Path, expressions: list[str]) -> list[dict[str, object]]:
    fields = (f"fields.e{index} = {json.dumps(it, ensure_ascii=False)}\n" for index, it in enumerate(expressions))
    chain = log.with_name("chain.toml")
    chain.write_text('[[stage]]\nuse = "compute"\non_error = "stop"\n' + "".join(fields), encoding="utf-8")
    command = [binary, "run", str(log), "--chain", str(chain), "--timezone", "UTC"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return [json.loads(line, parse_float=Decimal) for line in lines]


def main() -> None:
    binary, *seed = sys.argv[1:]
    rng = random.Random(int(seed[0]) if seed else 1)
    pairs = [expression(rng.choice(list(COLUMNS)), rng.randrange(1, 4), rng) for _ in range(EXPRESSIONS)]
    records = [record(rng) for _ in range(RECORDS)]
    database = duckdb.connect()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.jsonl"
        log.write_text("".join(json.dumps({"p": it}) + "\n" for it in records))
        results = ours(binary, log, [text for text, _ in pairs])
        members = ", ".join(f"{kind}{index} {sql}" for kind, sql in COLUMNS.items() for index in range(2))
        database.execute(f"CREATE TABLE log AS FROM read_ndjson('{log}', columns = {{p: 'STRUCT({members})'}})")

    wrong = 0
    for index, (text, sql) in enumerate(pairs):
        rows = database.execute(f"SELECT {sql} FROM log").fetchall()
        for fields, result, (expected,) in zip(records, results, rows, strict=True):
            found = result.get(f"e{index}")
            if found != expected or isinstance(found, bool) != isinstance(expected, bool):
                print(f"{text}\n  gives {found!r}, and DuckDB {expected!r}, for {fields}")
                wrong += 1
                break
    if wrong:
        sys.exit(f"{wrong} of {EXPRESSIONS} expressions differ")
    print(f"{EXPRESSIONS} expressions agree with DuckDB on {RECORDS} records")


if __name__ == "__main__":
    main()
