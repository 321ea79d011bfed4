"""Certify: rate a rewrite against its base policy on six dimensions."""

from annotation.desk.terms import CERTIFY
from annotation.scope import Scope
from pages.desk import component


def render(scope: Scope) -> None:
    component.render(scope, CERTIFY)
