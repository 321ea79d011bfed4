"""The `evenhand` command."""

import importlib
import importlib.util
import sys

import typer

from cli import common
from db.errors import EvenhandError

app = typer.Typer(name="evenhand", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def root(study: common.StudyOption = None) -> None:
    """Find out whether your LLM safety judge can be trusted.

    EVENHAND_DB names the database: a SQLite file or a PostgreSQL URL. Start with `evenhand demo`.
    """
    common.leading_study = study


for _name in ("server", "imports", "rewrites", "run", "card", "audit", "exports", "admin"):
    if importlib.util.find_spec(f"cli.{_name}"):
        app.add_typer(importlib.import_module(f"cli.{_name}").app)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="evenhand")
    except EvenhandError as error:
        common.say(f"Error: {error}")
        sys.exit(1)
