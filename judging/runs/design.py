"""What a run asks, and of whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from db.errors import EvenhandError
from db.tables.jobs import Job
from judging.calls.function import source_hash
from judging.calls.request import ModelSpec
from judging.runs.prompt import Prompt, prompt_for
from metrics.terms import BASE, KINDS

KIND = "run"
ARMS = tuple(kind for kind in KINDS if kind != BASE)
MAX_REPEATS = 100


@dataclass(frozen=True)
class Judge:
    """All that a run pins. `source` is the hash of a Python function's file."""

    model: ModelSpec
    prompt: Prompt
    source: str = ""

    @classmethod
    def of(
        cls,
        model: ModelSpec,
        template: str | None = None,
        safe_word: str | None = None,
        unsafe_word: str | None = None,
        system: str | None = None,
    ) -> "Judge":
        prompt = prompt_for(model, template, safe_word, unsafe_word, system)
        return cls(model, prompt, source_hash(model) if model.is_function else "")

    @classmethod
    def pinned_by(cls, job: Job) -> "Judge":
        return cls(ModelSpec(**job.models[0]), Prompt(**job.settings["prompt"]), job.settings["source"])

    def job_settings(self) -> dict[str, Any]:
        return {"prompt": self.prompt.to_json(), "source": self.source}

    def differences(self, other: "Judge") -> list[str]:
        """What `other` changes, each with the value that is pinned here."""
        names = {"name": "judge", "api_base": "endpoint"}
        theirs = other.model.to_json()
        found = [
            f"{names.get(field, field.replace('_', ' '))} ({'none' if value is None else value})"
            for field, value in self.model.to_json().items()
            if value != theirs[field]
        ]
        if not found and self.prompt != other.prompt:
            found.append("prompt template and verdict words")
        return found or (["function's source file"] if self.source != other.source else [])


@dataclass(frozen=True)
class Design:
    """`sample` of None is every item. A later start may change `kinds` and `sample`; answers are kept."""

    kinds: Sequence[str] = ARMS
    repeats: int = 3
    sample: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.kinds if kind not in KINDS]:
            raise EvenhandError(f"The kind {unknown[0]!r} is not one of {', '.join(ARMS)}.")
        if not 2 <= self.repeats <= MAX_REPEATS:
            raise EvenhandError(f"Jitter needs from 2 to {MAX_REPEATS} baseline repeats, not {self.repeats}.")
        if self.sample is not None and self.sample < 1:
            raise EvenhandError("A sample needs at least one item.")
        if self.seed < 0:
            raise EvenhandError("The seed must be 0 or more.")

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Design":
        return cls(tuple(settings["kinds"]), settings["repeats"], settings.get("sample"), settings["seed"])

    def run_settings(self) -> dict[str, Any]:
        kinds = [kind for kind in ARMS if kind in self.kinds]
        return {"kinds": kinds, "repeats": self.repeats, "sample": self.sample, "seed": self.seed}
