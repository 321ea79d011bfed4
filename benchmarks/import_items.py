"""Time and peak memory of `evenhand import items` on JSON Lines, and how soon oversized files are refused.

python -m benchmarks.import_items [--items 100000] [--db POSTGRESQL_URL]
"""

import argparse
import json
import random
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import HEADER, measure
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
        database, study = arguments.db or str(Path(scratch, "evenhand.db")), f"import-{secrets.token_hex(3)}"
        count = f"{arguments.items:,}"
        print(f"{count} trajectories, {path.stat().st_size / 1e6:,.0f} MB of JSON Lines")
        print(HEADER)
        for title, file, expected in (
            ("import", path, f"Imported {count} items"),
            ("the same file again", path, f"{count} already there"),
            ("refuse a file past the size limit", huge, "the limit is"),
            ("refuse a million levels of nesting", deep, "nested deeper"),
        ):
            measure(title, database, ["import", "items", str(file), "--study", study], expected)


if __name__ == "__main__":
    main()
