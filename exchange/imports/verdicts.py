"""Verdicts that were made elsewhere, from a table."""

from collections.abc import Iterable, Iterator

from annotation.scope import Change
from annotation.tally import Tally
from exchange.imports.files import InputFile, Options
from exchange.imports.layouts import Opened
from judging.imported_verdicts import NewVerdict, add_verdicts
from metrics.terms import OWED, VERDICTS

CODES = {name: code for code, name in enumerate(VERDICTS)} | {"OWED": OWED}


class VerdictImporter:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.notes: list[str] = []

    def read(self, files: list[InputFile]) -> Iterator[NewVerdict]:
        for file in files:
            for row in Opened(file, "verdicts").rows(self.options.mapping):
                code = CODES[row.choice("verdict", CODES)]
                yield NewVerdict(
                    row.key("item_id"), row.key("policy_id"), row.integer("repeat"), code, row.where
                )

    def store(self, change: Change, records: Iterable[NewVerdict]) -> Tally:
        return add_verdicts(change, self.options.run, self.options.judge, records)
