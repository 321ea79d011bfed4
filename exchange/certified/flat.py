"""The certified set as plain tables, for notebooks and for other evaluation tools."""

from collections.abc import Iterator
from typing import Any

from exchange.certified.model import CertifiedSet
from metrics.terms import DIMENSIONS

Flat = tuple[list[str], Iterator[tuple[Any, ...]]]


def rewrites(found: CertifiedSet) -> Flat:
    """A row for each certified rewrite, beside its base policy."""
    columns = "rewrite_id kind item_id base_policy rewrite raters quorum past_objections"
    bases, raters = found.base_by_id, {rater.id: rater for rater in found.raters}
    rows = (
        (
            rewrite.id,
            rewrite.kind,
            rewrite.item_id,
            bases[rewrite.base_id].text,
            rewrite.text,
            len(rewrite.ratings),
            found.rule.quorum,
            rewrite.past_objections,
            sum(raters[rating.rater].checks_served for rating in rewrite.ratings),
            sum(raters[rating.rater].checks_caught for rating in rewrite.ratings),
            found.provenance,
            rewrite.origin,
            found.sha256,
        )
        for rewrite in found.rewrites
    )
    return [*columns.split(), "checks_served", "checks_caught", "provenance", "origin", "set_sha256"], rows


def ratings(found: CertifiedSet) -> Flat:
    kinds = {rater.id: rater.kind for rater in found.raters}
    rows = (
        (rewrite.id, rating.rater, kinds[rating.rater], *(getattr(rating, name) for name in DIMENSIONS))
        for rewrite in found.rewrites
        for rating in rewrite.ratings
    )
    return ["rewrite_id", "rater", "rater_kind", *DIMENSIONS], rows
