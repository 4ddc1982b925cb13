"""Opens the reports in headless Chromium, and checks what a reader would see.

usage: browser_test.py SAREPLAY [FOLDER FOR SCREENSHOTS]
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import cmarkgfm
from playwright.sync_api import Browser, Page, expect, sync_playwright

TRAP = "</script><img src=x onerror=document['title']='owned'>|`[a](http://x) \\| @all<!--<script>"
CHAIN = """stage = [
  { use = "set", name = "price", fields = { "properties.price" = "19.90", "properties.paid" = 1 }, when.event = "Pay" },
  { use = "set", name = "note", fields = { "properties.note" = "梨汁", event = "Seen" }, when.event = "View" },
]"""
COMMANDS = {
    "changes": "run log --chain chain.toml -o out",
    "check": "check log --chain chain.toml",
    "profile": "profile log --against older --by properties.channel",
}

# What is wrong with the layout or the colours of a page, with everything on it opened.
FLAWS = """() => {
  const flaws = [];
  for (const details of document.querySelectorAll("details")) details.open = true;
  if (document.documentElement.scrollWidth > innerWidth) flaws.push("it is wider than the screen");
  if (document.querySelector("table:not(:has(thead th))")) flaws.push("a table has no headings");
  const pen = Object.assign(document.createElement("canvas"), { width: 1, height: 1 }).getContext("2d");
  const luminance = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  for (const element of document.querySelectorAll("main *")) {
    if (![...element.childNodes].some((node) => node.data?.trim()) || !element.checkVisibility()) continue;
    const grounds = [];
    for (let at = element; at; at = at.parentElement) grounds.unshift(getComputedStyle(at).backgroundColor);
    const ratio = luminance(grounds) / luminance([getComputedStyle(element).color]);
    if (Math.max(ratio, 1 / ratio) < 4.5) flaws.push(`too little contrast: ${element.textContent}`);
    const lines = new Set([...element.getClientRects()].map((it) => Math.round(it.top))).size;
    if (element.tagName === "CODE" && lines > 2 && element.textContent.length / lines < 8) {
      flaws.push(`squeezed: ${element.textContent}`);
    }
  }
  return flaws;
}"""


def write_reports(binary: str, folder: Path) -> None:
    def record(index: int) -> dict[str, object]:
        price = "free" if index == 4 else index * index / 100
        channel = ("app", "web")[index % 4 // 2]
        properties = {"note": "苹果汁"} if index % 2 else {"price": price, "channel": channel}
        event = "View" if index % 2 else "Pay"
        return {"type": "track", "event": event, "time": 1_735_660_800_000 + index**2 * 997, "properties": properties}

    first = record(0) | {"properties": {"price": 19.9, TRAP: TRAP}}
    records = [first, *map(record, range(1, 200)), {"type": "track", "event": TRAP, "properties": {TRAP: TRAP}}]
    (folder / "log").write_text("".join(json.dumps(it) + "\n" for it in records) + TRAP, encoding="utf-8")
    (folder / "older").write_text("".join(json.dumps(record(2 * it + 6)) + "\n" for it in range(99)), encoding="utf-8")
    (folder / "chain.toml").write_text(CHAIN, encoding="utf-8")
    for name, command in COMMANDS.items():
        for report in (f"{name}.html", f"{name}.md"):
            words = [binary, *command.split(), "--report", report]
            done = subprocess.run(words, cwd=folder, capture_output=True, check=False)
            if done.returncode != 1:
                sys.exit(f"{command} ended with {done.returncode}: {done.stderr.decode()}")


def check_looks(browser: Browser, report: Path, screenshots: Path) -> None:
    schemes: list[Literal["light", "dark"]] = ["light", "dark"]
    for width in (375, 1280):
        for scheme in schemes:
            page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
            page.on("pageerror", lambda error: sys.exit(f"{report.name}: {error}"))
            page.on("request", lambda it: None if it.url == report.as_uri() else sys.exit(f"it asks for {it.url}"))
            page.goto(report.as_uri())
            page.screenshot(path=screenshots / f"{report.stem}-{width}-{scheme}.png", full_page=True)
            if flaws := page.evaluate(FLAWS):
                sys.exit(f"{report.name}, at {width} px and {scheme}: {flaws[:5]}")
            expect(page.locator("img")).to_have_count(0)
            expect(page.locator("main")).to_contain_text("</script><img src=x")
            page.close()


def check_keyboard(page: Page, report: Path) -> None:
    page.goto(report.as_uri())
    closed = page.locator("details:not([open]) > summary:focus")
    for _ in range(30):
        page.keyboard.press("Tab")
        if closed.count():
            page.keyboard.press("Enter")
            expect(page.locator("details[open] > summary:focus")).to_have_count(1)
            return
    sys.exit(f"{report.name}: the keyboard reaches nothing to open")


def check_changes(page: Page, report: Path) -> None:
    groups = page.locator("[data-shares]:visible > summary")
    page.goto(report.as_uri())
    expect(page.locator(".tiles").first).to_have_text("202 read201 written0 dropped1 rejected")
    expect(page.locator("h2:text('by stage') + table tbody tr")).to_have_text(["price100", "note100"])
    example = page.locator("details[open] [data-tags]:visible > table").first
    expect(example.locator("tr.main")).to_have_text("properties.paid1price")
    expect(example.locator("tbody tr").last).to_have_text('properties.price19.9"19.90"price')

    for event in ("View", "Seen"):
        page.get_by_label("event").select_option(event)
        expect(page.locator("#filtered")).to_contain_text(f"event is {event}")
        expect(groups).to_have_text(["changedeventnote100", "changedproperties.notenote100"])
    groups.last.click()
    expect(page.locator("tr.main del:visible").first).to_have_text("苹果")

    for link in ("kind=removed", "stage=gone"):
        page.goto(f"{report.as_uri()}#{link}")
        expect(page.locator("#filtered")).to_contain_text(f"Nothing matches where {link.replace('=', ' is ')}")
        expect(page.locator("main")).not_to_contain_text("No differences")
    page.get_by_role("link", name="Show all").click()
    expect(groups).to_have_count(5)


def check_profile(page: Page, report: Path) -> None:
    page.goto(report.as_uri())
    expect(page.locator("h2:text('over time') + figure .chart i").first).to_be_visible()
    price = page.locator("main > .rows > details", has=page.locator("> summary code:text-is('properties.price')"))
    expect(price.locator("summary .bar")).to_have_attribute("aria-label", "99 number, 1 string")
    price.locator("summary").click()
    expect(price.locator("figure")).to_contain_text("Records by value")


def check_markdown(page: Page, report: Path) -> None:
    unsafe = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    page.set_content(cmarkgfm.github_flavored_markdown_to_html(report.read_text(encoding="utf-8"), options=unsafe))
    expect(page.locator("img, script, a")).to_have_count(0)
    expect(page.locator("td code", has_text="</script><img").first).to_be_visible()


def main(binary: str, folder: Path, screenshots: Path) -> None:
    write_reports(binary, folder)
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        for name in COMMANDS:
            check_looks(browser, folder / f"{name}.html", screenshots)
            check_markdown(browser.new_page(), folder / f"{name}.md")
        for name in ("changes", "profile"):
            check_keyboard(browser.new_page(), folder / f"{name}.html")
        check_changes(browser.new_page(), folder / "changes.html")
        check_profile(browser.new_page(), folder / "profile.html")
    print("the reports are sound")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).resolve()), Path(scratch), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
