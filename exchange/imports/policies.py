"""Policies from a table or from the paper's rewrite files."""

from collections.abc import Iterable, Iterator

from annotation.policies import NewPolicy, add_policies
from annotation.scope import Change
from annotation.tally import Tally
from exchange.imports import paper
from exchange.imports.files import InputFile, Options
from exchange.imports.layouts import Opened
from exchange.tables.row import Row
from metrics.terms import KINDS


class PolicyImporter:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.notes: list[str] = []

    def read(self, files: list[InputFile]) -> Iterator[NewPolicy | paper.PaperRewrite]:
        for file in files:
            opened = Opened(file, "policies")
            if paper.holds_rewrites(opened.first):
                yield from paper.read_rewrites(opened.records, file.name)
            else:
                yield from (_policy(row, file) for row in opened.rows(self.options.mapping))

    def store(self, change: Change, records: Iterable[NewPolicy | paper.PaperRewrite]) -> Tally:
        tally = add_policies(change, (record for record in records if isinstance(record, NewPolicy)))
        if rewrites := [record for record in records if isinstance(record, paper.PaperRewrite)]:
            more = paper.add_rewrites(change, rewrites)
            tally.added += more.added
            tally.unchanged += more.unchanged
            tally.notes += more.notes
        return tally


def _policy(row: Row, file: InputFile) -> NewPolicy:
    return NewPolicy(
        kind=row.choice("kind", KINDS),
        text=row.text("text"),
        key=row.key("id"),
        item=row.key("item_id", required=False) or None,
        replaces=row.key("replaces", required=False) or None,
        author=row.key("author", required=False),
        origin=row.text("origin", required=False) if "origin" in row.cells else file.name,
        where=row.where,
    )
