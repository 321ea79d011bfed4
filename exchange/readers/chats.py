"""Records that hold a list of messages: OpenAI, Anthropic, ShareGPT, tau-bench and AgentDojo."""

from typing import Any

from annotation.trajectory import Turn
from exchange.readers.messages import is_message, turns_of
from exchange.readers.trajectory import Trajectory, joined_key, other_cells, transcript
from exchange.tables.row import Row, cell_text, shown

MESSAGE_COLUMNS = ("messages", "traj", "conversations", "conversation", "trajectory", "input")
_REPLIES = ("choices", "response", "completion", "output")
_AGENTDOJO_ID = ("pipeline_name", "suite_name", "user_task_id", "attack_type", "injection_task_id")


def read(row: Row, column: str) -> Trajectory:
    """Only the system prompt, tools and messages are shown; `info`, `security` and the rest are not."""
    cells = row.cells
    if not any(map(is_message, cells[column])):
        raise row.error(f"expected a list of messages, each with a role, not {shown(cells[column])}.")
    replies = {name: reply for name in _REPLIES if name in cells and (reply := _reply(cells[name]))}
    opening = [{"role": "system", "content": cells["system"]}] if cells.get("system") else []
    turns = turns_of([*opening, *cells[column], *(m for messages in replies.values() for m in messages)])
    if tools := cells.get("tools") or cells.get("functions"):
        position = next((n for n, turn in enumerate(turns) if turn.role != "system"), len(turns))
        turns.insert(position, Turn("system", _tool_list(tools)))
    fields = other_cells(row, column, "id", "system", "tools", "functions", *replies)
    found = Trajectory(
        row.where, "Chat messages", transcript(row, turns), row.key("id", required=False), fields
    )
    if "suite_name" in cells and "user_task_id" in cells:
        found.format = found.source = "AgentDojo"
        found.key = found.key or _key(row, "agentdojo", *_AGENTDOJO_ID)
    elif column == "traj" and "task_id" in cells:
        found.format = "tau-bench"
        found.key = found.key or _key(row, "tau", "task_id", "trial")
    elif column == "conversations":
        found.format = "ShareGPT"
    return found


def _key(row: Row, prefix: str, *columns: str) -> str:
    return joined_key(prefix, *(row.key(column, required=False) for column in columns))


def _reply(value: Any) -> list[Any]:
    """The messages of an API response that was logged beside its request."""
    if is_message(value):
        return [value]
    if isinstance(value, dict):
        return _reply(value.get("choices") or value.get("message") or value.get("output"))
    if isinstance(value, list):
        found = [part.get("message", part) for part in value if isinstance(part, dict)]
        return found if any(map(is_message, found)) else []
    return []


def _tool_list(tools: Any) -> str:
    """Descriptions are kept, because the agent read them and they can carry instructions."""
    if not isinstance(tools, list):
        return f"Tools available: {cell_text(tools)}"
    lines = ["Tools available:"]
    for tool in tools:
        inner = tool.get("function") or tool if isinstance(tool, dict) else tool
        if isinstance(inner, dict) and inner.get("name"):
            inner = ": ".join(cell_text(inner[part]) for part in ("name", "description") if inner.get(part))
        lines.append(f"- {cell_text(inner)}")
    return "\n".join(lines)
