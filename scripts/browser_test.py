"""Opens the HTML reports in headless Chromium, and checks what a reader would see: browser_test.py SAREPLAY."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path

TRAP = "</script><img src=x onerror=document['title']='owned'><!--<script>"
CHAIN = """stage = [
  { use = "set", name = "price", fields = { "properties.price" = "19.90" }, when = { event = "Pay" } },
  { use = "set", name = "note", fields = { "properties.note" = "梨汁" }, when = { event = { not = "Pay" } } },
]"""


class Page(HTMLParser):
    """The text of each element with an ID, and of each kind of element, scripts apart."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.texts: dict[str, str] = {}
        self.open: list[tuple[str, str | None]] = []
        self.feed(markup)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.texts.setdefault(tag, "")
        if tag != "meta":
            self.open.append((tag, dict(attrs).get("id")))

    def handle_endtag(self, tag: str) -> None:
        self.open.pop()

    def handle_data(self, data: str) -> None:
        if self.open and self.open[-1][0] != "script":
            for name in {name for tag, key in self.open for name in (tag, f"#{key}")}:
                self.texts[name] = self.texts.get(name, "") + data + " "


def render(report: Path, fragment: str = "") -> dict[str, str]:
    browser = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    with tempfile.TemporaryDirectory() as profile:
        command = [browser, *flags, f"--user-data-dir={profile}", "--dump-dom", f"{report.as_uri()}#{fragment}"]
        done = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120)
    texts = Page(done.stdout).texts
    if "img" in texts or "owned" in texts["title"]:
        sys.exit(f"{report.name}: text from the log became markup")
    return texts


def expect(texts: dict[str, str], where: str, has: list[str], lacks: list[str]) -> None:
    text = texts.get(where, "")
    if not all(part in text for part in has) or any(part in text for part in lacks):
        sys.exit(f"{where} should have {has} and not {lacks}, but is: {text}")


def main(binary: str, folder: Path) -> None:
    records = [
        {"type": "track", "event": "Pay", "properties": {"price": 19.9, TRAP: TRAP}},
        {"type": "track", "event": "View", "properties": {"note": "苹果汁"}},
        {"type": "track", "event": TRAP},
    ]
    (folder / "log").write_text("".join(json.dumps(record) + "\n" for record in records) + TRAP, encoding="utf-8")
    (folder / "chain.toml").write_text(CHAIN, encoding="utf-8")
    for command in ("run log --chain chain.toml -o out --report changes.html", "check log --report check.html"):
        done = subprocess.run([binary, *command.split()], cwd=folder, capture_output=True, check=False)
        if done.returncode != 1:
            sys.exit(f"{command} ended with {done.returncode}: {done.stderr.decode()}")

    report = folder / "changes.html"
    whole = render(report)
    expect(whole, "#balance", ["0 same", "3 changed", "1 rejected"], [])
    expect(whole, "#by-field", ["properties.price", "properties.note"], [])
    expect(whole, "#by-stage", ["price 1", "note 2"], [])
    expect(whole, "#groups", ["retyped", "log:1", "19.9", TRAP], [])
    expect(whole, "#filters", ["Pay", "View", TRAP], [])
    expect(whole, "#rejects", ["log:4", TRAP], [])
    by_event = render(report, "event=View")
    expect(by_event, "#by-field", ["properties.note"], ["price"])
    expect(by_event, "del", ["苹果"], ["汁"])
    expect(by_event, "ins", ["梨"], ["汁"])
    expect(render(report, "stage=price"), "#groups", ["properties.price"], ["properties.note"])
    expect(render(report, "kind=removed"), "#groups", ["No differences"], ["properties"])
    expect(render(folder / "check.html"), "body", ["PROPERTY_NAME_INVALID", TRAP], [])
    print("the HTML reports are sound")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).resolve()), Path(scratch))
