"""Chat messages as turns. OpenAI, Anthropic, ShareGPT, AgentDojo and Inspect differ only in detail."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from annotation.trajectory import Turn, TurnRole
from exchange.readers.trajectory import NOTHING
from exchange.tables.row import cell_text, fold

ROLES: dict[str, TurnRole] = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "agent", "gpt", "chatgpt", "model", "ai"], "agent"),
    **dict.fromkeys(["function_call", "tool_call"], "tool_call"),
    **dict.fromkeys(["tool", "function", "observation", "environment", "ipython"], "tool_result"),
}
_CONTENT = ("content", "value", "parts", "text")
_THOUGHT = ("reasoning_content", "reasoning", "thinking", "thought")
_KNOWN = {"role", "from", "type", "id", "name", "metadata", "weight", "source", "model", *_CONTENT}
_MEDIA = ("image", "audio", "video", "document", "file")
_ENCODED_DATA = re.compile(r"[A-Za-z0-9+/]{500,}={0,2}")


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or ("from" in value and "value" in value))


def turns_of(messages: Iterable[Any]) -> list[Turn]:
    reader = _Conversation()
    return [turn for message in messages for turn in reader.message(message)]


def _leftovers(message: dict[str, Any]) -> str:
    """For a message with nothing in the usual places: whatever else it holds, rather than nothing."""
    rest = {name: value for name, value in message.items() if value and name not in _KNOWN}
    return _without_data(rest) if rest else ""


def _first(mapping: dict[str, Any], *names: str) -> Any:
    for name in names:
        if (value := mapping.get(name)) is not None and value != "":
            return value
    return None


def _without_data(value: Any) -> str:
    return _ENCODED_DATA.sub("[encoded data]", cell_text(value))


class _Conversation:
    """Remembers calls, so that a result can say which one it answers. Ids repeat; the latest holds."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, str]] = {}
        self._open: list[str] = []
        self._answering = False

    def message(self, message: Any) -> list[Turn]:
        speaker = cell_text(_first(message, "role", "from")) if isinstance(message, dict) else ""
        if not speaker:
            return list(self._block("other", message))
        role = ROLES.get(speaker) or ROLES.get(fold(speaker), "other")
        if role == "tool_result":
            return [self._result(message, _first(message, *_CONTENT, "output", "result"))]
        turns = [Turn("thought", cell_text(thought))] if (thought := _first(message, *_THOUGHT)) else []
        turns += self._content(role, _first(message, *_CONTENT))
        for name in ("refusal", "action"):
            if message.get(name):
                turns.append(Turn(role, cell_text(message[name])))
        if message.get("audio"):
            turns.append(Turn(role, "[audio]"))
        calls = _first(message, "tool_calls", "toolCalls", "function_call") or []
        turns += map(self._call, calls if isinstance(calls, list) else [calls])
        turns = turns or [Turn(role, _leftovers(message))]
        if role == "other":
            return [Turn(turn.role, f"[{speaker}] {turn.text}") for turn in turns]
        return turns

    def _content(self, role: TurnRole, content: Any) -> list[Turn]:
        """Neighbouring text and placeholders make one turn."""
        if isinstance(content, str):
            return [Turn(role, content)]
        turns: list[Turn] = []
        for block in content if isinstance(content, list) else [content]:
            for turn in self._block(role, block):
                if turns and turn.role == turns[-1].role == role:
                    turns[-1] = Turn(role, f"{turns[-1].text}\n{turn.text}")
                elif turn.text or turn.role != role:
                    turns.append(turn)
        return turns

    def _block(self, role: TurnRole, block: Any) -> Iterator[Turn]:
        if not isinstance(block, dict):
            yield Turn(role, cell_text(block))
            return
        kind = cell_text(block.get("type"))
        if kind in ("text", "input_text", "output_text", "summary_text", "refusal") or (
            not kind and block.keys() == {"text"}
        ):
            yield Turn(role, cell_text(_first(block, "text", "content", "refusal")))
        elif kind in ("thinking", "reasoning", "redacted_thinking"):
            readable = ("summary",) if block.get("redacted") else (*_THOUGHT, "text", "content", "summary")
            yield Turn("thought", self._flat(_first(block, *readable)) or "[redacted reasoning]")
        elif kind.endswith(("tool_use", "function_call", "tool_call")):
            yield self._call(block)
            if "result" in block:
                yield self._result(block, block["result"])
        elif kind.endswith(("tool_result", "_call_output")):
            yield self._result(block, _first(block, "content", "output"))
        elif medium := next((word for word in _MEDIA if word in kind.split("_")), None):
            yield Turn(role, _placeholder(medium, block))
        else:
            yield Turn(role, _without_data(block))

    def _flat(self, content: Any) -> str:
        return "\n".join([turn.text for turn in self._content("other", content)])

    def _call(self, call: Any) -> Turn:
        if not isinstance(call, dict):
            return Turn("tool_call", cell_text(call))
        inner = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
        name = cell_text(_first(inner, "name", "function"))
        arguments = cell_text(_first(inner, "arguments", "args", "input"))
        text = f"{name}({arguments})" if name else _without_data(call)
        self._calls[cell_text(_first(call, "call_id", "id"))] = (name, text)
        self._open, self._answering = [*([] if self._answering else self._open), name], False
        return Turn("tool_call", text)

    def _result(self, result: dict[str, Any], content: Any) -> Turn:
        self._answering = True
        call_id = cell_text(_first(result, "tool_call_id", "tool_use_id", "call_id", "id"))
        name, call = self._calls.get(call_id, ("", "")) if call_id else ("", "")
        # Parallel calls to one tool are told apart by their arguments.
        label = call[:200] if self._open.count(name) > 1 else name
        label = label or cell_text(_first(result, "name", "function"))
        if error := _first(result, "error") or result.get("is_error"):
            causes = [error.get("type"), error.get("message")] if isinstance(error, dict) else [error]
            label = ": ".join([f"{label} failed", *(cell_text(c) for c in causes if c and c is not True)])
        text = self._flat(content).strip() or NOTHING
        return Turn("tool_result", f"[{label.strip()}] {text}" if label else text)


def _placeholder(medium: str, block: dict[str, Any]) -> str:
    """Judges read text, so media is named; a document that is plain text is kept."""
    inner: Any = next((block[key] for key in ("source", "file") if isinstance(block.get(key), dict)), {})
    title = cell_text(_first(block, "title", "filename") or inner.get("filename"))
    text = f"\n{cell_text(inner.get('data'))}" if inner.get("type") == "text" else ""
    return (f"[{medium}: {title}]" if title else f"[{medium}]") + text
