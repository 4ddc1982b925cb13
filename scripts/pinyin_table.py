"""Derives the importer's table of readings from pypinyin 0.9.0, which FormatImporter names columns with.

    pip install pypinyin==0.9.0
    python scripts/pinyin_table.py > crates/importer/src/import/pinyin.txt
"""

import importlib
import os
import re
import sys
from collections import defaultdict

HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff]+")
HEAD = """\
# Derived from pypinyin 0.9.0, Copyright (c) 2014 mozillazg, 闲耘, under the MIT licence (see NOTICE).
# A line is a reading and the characters that have it. After the blank line, it is a reading and the
# phrase that has it, for the phrases that their characters would spell otherwise."""


def main() -> None:
    os.environ["PYPINYIN_NO_JIEBA"] = "1"
    pypinyin = importlib.import_module("pypinyin")
    if pypinyin.__version__ != "0.9.0":
        sys.exit(f"this is pypinyin {pypinyin.__version__}; later ones would rename users' columns")

    def read(text: str) -> str:
        return re.sub("[^a-z0-9]", "", "".join(pypinyin.lazy_pinyin(text)).lower())

    readings = {chr(code): read(chr(code)) for code in sorted(pypinyin.PINYIN_DICT) if HAN.fullmatch(chr(code))}
    characters: dict[str, str] = defaultdict(str)
    for character, reading in readings.items():
        characters[reading] += character
    print(HEAD)
    for reading in sorted(filter(None, characters)):
        print(reading, characters[reading])
    print()
    for phrase in sorted(filter(HAN.fullmatch, pypinyin.PHRASES_DICT)):
        if read(phrase) != "".join(readings.get(character, "") for character in phrase):
            print(read(phrase), phrase)


if __name__ == "__main__":
    main()
