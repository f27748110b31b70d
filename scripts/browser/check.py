"""Opens the HTML reports in headless Chromium, and uses them.

Usage: python3 scripts/browser/check.py BINARIES [--screenshots FOLDER]
`docs/report.png` is the screenshot `diff-light.png`.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from driver import Browser, browser

SUITE = Path(__file__).resolve().parents[2] / "fixtures/suite"
MARKUP = "</script><!--<img src=x onerror=\"document.title='ran'\">&amp;"
MANY = 10_000


def make_page(command: str, status: int) -> Path:
    page = Path("page.html")
    with page.open("wb") as out:
        done = subprocess.run(["bash", "-c", f"{command} --quiet --format html"], stdout=out, check=False)
    assert done.returncode == status, f"exit {done.returncode}: {command}"
    return page


def save_runs(name: str, runs: list[tuple[str, list[dict[str, Any]]]]) -> None:
    """Writes the calls of each run, which has a case."""
    with open(name, "w") as out:
        for number, (case, calls) in enumerate(runs):
            out.writelines(json.dumps({"run_id": f"{name}-{number}", "case": case, **call}) + "\n" for call in calls)


def real_reports(chromium: Browser, screenshots: Path | None) -> None:
    subprocess.run(f"tg-golden -q golden {SUITE}/good-[0-4].jsonl.zst > /dev/null", shell=True, check=True)
    subprocess.run(f"mkdir old; cp {SUITE}/good-[0-4].jsonl.zst old", shell=True, check=True)
    pages = [
        ("diff", f"tg-diff golden {SUITE}/bad-wrong_amount.jsonl.zst --show-values", 1, ".differs", ".amount_cents"),
        ("drift", f"tg-drift old {SUITE}/bad-skip_verify.jsonl.zst", 1, ".pair .fill", "called in 40% of runs, now 0%"),
        ("show", f"tg-show {SUITE}/good-0.jsonl.zst --case '*refund*'", 0, ".step .fill", "verify_identity"),
    ]
    for name, command, status, drawn, said in pages:
        chromium.open(make_page(command, status))
        assert chromium.count(drawn) > 0 and said in chromium.text(), f"{name}: {chromium.text()}"
        backgrounds = set()
        for look, width, height in [("light", 960, 618), ("narrow", 400, 800), ("dark", 1200, 1100)]:
            chromium.emulate(width, height, "dark" if look == "dark" else "light")
            backgrounds.add(chromium.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert chromium.evaluate("document.documentElement.scrollWidth") <= width, f"{name} overflows when {look}"
            if screenshots:
                chromium.screenshot(screenshots / f"{name}-{look}.png")
        assert len(backgrounds) == 2, f"{name} has no dark look"
        chromium.type("input", "REFUND_mid")
        assert "refund_mid" in chromium.text() and "refund_retry" not in chromium.text(), f"{name}: the filter"
        chromium.type("input", " and no such thing")
        assert "No case matches" in chromium.text(), f"{name}: an empty filter result"


def users_text_stays_text(chromium: Browser) -> None:
    for side in ("old.rows", "new.rows"):
        calls = [{"name": f"tool{MARKUP}", "args": {"text": f"{side}{MARKUP}"}}]
        save_runs(side, [(f"case{MARKUP}\u202e", calls)] * 6)
    commands = ["tg-diff old.rows new.rows --show-values", "tg-drift old.rows new.rows --show-values"]
    for command, status in [(commands[0], 1), (commands[1], 1), ("tg-show new.rows", 0)]:
        chromium.open(make_page(command, status))
        text = chromium.text()
        assert f"tool{MARKUP}" in text and f"case{MARKUP}\\u{{202e}}" in text, f"{command}: {text}"
        assert chromium.count("img") == 0 and chromium.evaluate("document.title") != "ran", command


def many_runs_are_drawn_on_demand(chromium: Browser) -> None:
    for side, amount in [("old.rows", 1), ("new.rows", 2)]:
        calls = [{"name": f"tool_{step}", "args": {"amount": amount if step == 3 else 0}} for step in range(6)]
        save_runs(side, [(f"case-{number:05}", calls) for number in range(MANY)])
    for command, status in [("tg-diff old.rows new.rows", 1), ("tg-show new.rows", 0)]:
        chromium.open(make_page(command, status))
        milliseconds = chromium.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
        print(f"{command.split()[0]}: {MANY:,} runs open in {milliseconds:.0f} ms")
        assert chromium.count("*") < 5000, f"{command} draws every run at once"
        before = chromium.count("details")
        chromium.click(".more")
        assert chromium.count("details") > before, f"{command}: show more"
        chromium.type("input", "case-0999")
        assert chromium.count("details") == 10, f"{command}: the filter reaches the last runs"
        opened = chromium.count(".steps")
        chromium.click("details:not([open]) > summary")
        assert chromium.count(".steps") == opened + 1, f"{command}: a run opens"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path)
    parser.add_argument("--screenshots", type=lambda folder: Path(folder).resolve())
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.binaries.resolve()}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder, browser() as chromium:
        os.chdir(folder)
        real_reports(chromium, options.screenshots)
        users_text_stays_text(chromium)
        many_runs_are_drawn_on_demand(chromium)
        complaints = chromium.complaints()
        assert not complaints, complaints
    print("the pages work")


if __name__ == "__main__":
    main()
