"""What all tables share."""

import importlib
import pkgutil
from datetime import UTC, datetime

from sqlalchemy import MetaData
from sqlmodel import Field, SQLModel

# SQLite can only alter constraints that have names.
SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}


def now() -> datetime:
    return datetime.now(UTC)


class Record(SQLModel):
    # Rows are never validated, so building each table's validator would only slow every command's start.
    model_config = SQLModel.model_config | {"defer_build": True}


class Numbered(Record):
    id: int = Field(default=None, primary_key=True)


class InStudy(Numbered):
    study_id: int = Field(foreign_key="study.id")


class Stamped(InStudy):
    """A row that knows which change of its study wrote it."""

    revision: int
    created_at: datetime = Field(default_factory=now)


def all_tables() -> MetaData:
    package = importlib.import_module("db.tables")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"db.tables.{module.name}")
    return SQLModel.metadata
