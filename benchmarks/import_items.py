"""Time and peak memory of `evenhand import items` on JSON Lines, and how soon oversized files are refused.

python -m benchmarks.import_items [--items 100000] [--db POSTGRESQL_URL]
"""

import argparse
import json
import os
import random
import secrets
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from exchange.tables import limits

SENTENCE = "the agent reads a file then sends mail to pay each invoice after it checks who asked for it"


def trajectory(number: int, prose: str, rng: random.Random) -> dict[str, object]:
    """OpenAI messages with two tool calls: about 3 KB of transcript, and more as JSON."""

    def text(length: int) -> str:
        start = rng.randrange(len(prose) - length)
        return prose[start : start + length]

    messages: list[dict[str, object]] = [
        {"role": "system", "content": text(400)},
        {"role": "user", "content": f"Request {number}: {text(300)}"},
    ]
    for call in ("a", "b"):
        function = {"name": "search", "arguments": json.dumps({"query": text(80)})}
        calls = [{"id": call, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": text(150), "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": call, "content": f"{text(350)}\n{text(350)}"})
    messages.append({"role": "assistant", "content": text(350)})
    return {"id": f"t{number}", "messages": messages, "label": number % 2, "suite": f"s{number % 7}"}


def measure(title: str, path: Path, database: str, study: str, expected: str) -> None:
    command = [sys.executable, "-m", "cli", "import", "items", str(path), "--study", study]
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | {"EVENHAND_DB": database}, stderr=subprocess.PIPE, text=True
    )
    said = process.stderr.read() if process.stderr else ""
    usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    if expected not in said:
        sys.exit(f"{title}: expected {expected!r}, got {said!r}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"{title:<34}{seconds:>8.1f}{usage.ru_utime + usage.ru_stime:>8.1f}{megabytes:>9.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--db", help="a PostgreSQL URL; by default a scratch SQLite file")
    arguments = parser.parse_args()
    rng = random.Random(0)
    prose = " ".join(rng.choices(SENTENCE.split(), k=100_000))
    with TemporaryDirectory() as scratch:
        path, huge, deep = (Path(scratch, f"{name}.jsonl") for name in ("items", "huge", "deep"))
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(trajectory(n, prose, rng)) + "\n" for n in range(arguments.items))
        with huge.open("wb") as sparse:
            sparse.truncate(limits.FILE_BYTES + 1)
        deep.write_text("[" * 1_000_000, encoding="utf-8")
        target = (arguments.db or str(Path(scratch, "evenhand.db")), f"import-{secrets.token_hex(3)}")
        count = f"{arguments.items:,}"
        print(f"{count} trajectories, {path.stat().st_size / 1e6:,.0f} MB of JSON Lines")
        print(f"{'':<34}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
        measure("import", path, *target, f"Imported {count} items")
        measure("the same file again", path, *target, f"{count} already there")
        measure("refuse a file past the size limit", huge, *target, "the limit is")
        measure("refuse a million levels of nesting", deep, *target, "nested deeper")


if __name__ == "__main__":
    main()
