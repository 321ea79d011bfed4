"""Files with one message a record, bare or wrapped as in Claude Code's logs. A session is one trajectory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from exchange.readers.messages import is_message, turns_of
from exchange.readers.trajectory import Trajectory, joined_key, transcript
from exchange.tables.row import Row, cell_text

_SESSION_IDS = ("sessionId", "session_id", "conversation_id")


def holds_message(record: Any) -> bool:
    return is_message(record) or (isinstance(record, dict) and is_message(record.get("message")))


def read(rows: Iterable[Row], notes: list[str], name: str) -> Iterator[Trajectory]:
    sessions: dict[str, tuple[Row, list[Any]]] = {}
    passed_over: Counter[str] = Counter()
    for row in rows:
        if (message := _message(row)) is None:
            passed_over[row.key("type")] += 1
        else:
            sessions.setdefault(_session(row), (row, []))[1].append(message)
    for key, (first, messages) in sessions.items():
        fields: dict[str, Any] = {
            name: first.cells[name] for name in ("label", "ambiguous") if name in first.cells
        }
        yield Trajectory(
            first.where, "One message a line", transcript(first, turns_of(messages)), key, fields
        )
    if passed_over:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in passed_over.items())
        notes.append(f"{name}: left out bookkeeping lines that hold no message ({kinds}).")


def _message(row: Row) -> Any:
    cells = row.cells
    kind = cell_text(cells.get("type"))
    if holds_message(cells):
        return cells if is_message(cells) else cells["message"]
    if not kind:
        raise row.error("expected a message with a role, like the records before it.")
    if kind == "system" and cells.get("content"):
        return {"role": "system", "content": cells["content"]}
    if kind == "attachment":
        return {"role": "attachment", "content": cells.get("attachment")}
    # The Responses API lists calls and reasoning beside its messages, with no role.
    return cells if kind == "reasoning" or kind.endswith(("_call", "_call_output")) else None


def _session(row: Row) -> str:
    """A subagent's messages are a conversation of their own."""
    session = next((row.key(name) for name in _SESSION_IDS if row.has(name)), "")
    side = (row.key("agentId", required=False) or "subagent") if row.cells.get("isSidechain") else ""
    return joined_key(session, side)
