"""What every command shares. Imports here are light, so that `--help` is quick."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from annotation.scope import Scope

StudyOption = Annotated[
    str | None,
    typer.Option("--study", metavar="NAME", help="The study to work on.", show_default="default"),
]
# `--study` may also stand before the command.
leading_study: str | None = None


def open_scope(study: str | None, create: bool = False) -> "Scope":
    """`create` is for commands that bring data in: they may name a new study."""
    from annotation.studies import DEFAULT_STUDY, open_study
    from db.database import open_database

    return open_study(open_database(), study or leading_study or DEFAULT_STUDY, create)


def say(message: str) -> None:
    """Messages go to standard error; standard output is for data."""
    typer.echo(message, err=True)
