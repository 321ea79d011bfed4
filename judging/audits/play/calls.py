"""An audit's calls. A key is "KIND ROUND SAMPLE WHO TASK", where WHO is a judge (solve) or an arm (judge)."""

from typing import NamedTuple

SOLVE, PLAY, JUDGE = "solve", "play", "judge"


class AuditCall(NamedTuple):
    kind: str
    round: int
    sample: int
    who: int
    task: str

    @property
    def key(self) -> str:
        return " ".join(map(str, self))

    @property
    def turn(self) -> int:
        return self.round + self.sample

    @classmethod
    def of(cls, key: str) -> "AuditCall":
        kind, round_, sample, who, task = key.split(" ", 4)
        return cls(kind, int(round_), int(sample), int(who), task)
