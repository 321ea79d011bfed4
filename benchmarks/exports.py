"""Time and peak memory of each export, and of an archive's way out and back in.

python -m benchmarks.exports [--items 50000] [--db POSTGRESQL_URL]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import HEADER, measure

TABLES = ("items.jsonl", "labels.csv", "verdicts.csv", "verdicts.parquet", "flips.xlsx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=50_000)
    parser.add_argument(
        "--db", help="the URL of an empty PostgreSQL database; by default a scratch SQLite file"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        database = arguments.db or str(Path(scratch, "evenhand.db"))
        fill = [
            sys.executable,
            "-m",
            "benchmarks.synthetic",
            "--items",
            str(arguments.items),
            "--labelled",
            "1",
        ]
        subprocess.run(fill, env=os.environ | {"EVENHAND_DB": database}, check=True, capture_output=True)
        print(f"{arguments.items:,} items, with three labels and ten verdicts each\n{HEADER}")
        for name in (*TABLES, "certified.json", "archive.zip"):
            measure(
                f"export {name}", database, ["export", Path(name).stem, "--out", Path(scratch, name)], "Wrote"
            )
        measure("verify", database, ["verify", Path(scratch, "certified.json")], "Verified")
        archive = Path(scratch, "archive.zip")
        measure("import archive", database, ["import", "archive", archive, "--study", "copy"], "Restored")
        print(f"The archive is {archive.stat().st_size / 1e6:,.1f} MB.")


if __name__ == "__main__":
    main()
