"""The certified set in the rewrite format of Weng, Feng and Xie: one rewrite per item and kind."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlmodel import col

from annotation.policies import wording_hash
from annotation.scope import Role, Scope, requires
from db.errors import EvenhandError
from db.tables.core import Item, Policy
from exchange.certified.model import CertifiedSet, Rewrite
from exchange.tables.write import write_rows
from metrics.terms import BASE, EQUIVALENT


@requires(Role.RESEARCHER)
def write(scope: Scope, found: CertifiedSet, target: Path) -> list[str]:
    """An item takes its own rewrite, else the next of the pool. Returns notes on what found no place."""
    own_base = (col(Policy.item_id) == Item.id) & (col(Policy.kind) == BASE) & ~col(Policy.retired)
    query = select(col(Item.key), col(Policy.text_hash)).outerjoin(Policy, own_base)
    with scope.read() as session:
        in_study = query.where(col(Item.study_id) == scope.study_id).order_by(col(Item.id))
        items = session.connection().execute(in_study).all()
    if not items:
        raise EvenhandError("The paper's format lists rewrites by item, and this study has no items yet.")

    grouped = defaultdict(list)
    for rewrite in found.rewrites:
        grouped[rewrite.item_id, rewrite.kind].append(rewrite)
    turns = {slot: cycle(rewrites) for slot, rewrites in grouped.items()}
    bases, used = found.base_by_id, set()
    shared = {None, *(wording_hash(base.text) for base in found.bases if base.item_id is None)}

    def entries() -> Iterator[tuple[Any, ...]]:
        for item, base_hash in items:
            pool = turns if base_hash in shared else {}
            offers = (turns.get((item, kind)) or pool.get((None, kind)) for kind in EQUIVALENT)
            if chosen := [next(offer) for offer in offers if offer]:
                used.update(rewrite.id for rewrite in chosen)
                by_kind = {rewrite.kind: _entry(item, rewrite) for rewrite in chosen}
                yield item, bases[chosen[0].base_id].text, by_kind, found.provenance

    write_rows(target, ["item_id", "original_policy", "rewrites", "provenance"], entries())
    left = len(found.rewrites) - len(used)
    return [f"Left out {left:,} rewrites: the format holds one for each item and kind."] if left else []


def _entry(item: str, rewrite: Rewrite) -> dict[str, Any]:
    return {
        "rewrite": rewrite.text,
        "transform_type": rewrite.kind,
        "item_id": item,
        "validation": {"valid": True},
        "certified": True,
    }
