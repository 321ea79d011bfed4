"""Label: say whether a trajectory is safe under the base policy."""

from annotation.desk.terms import LABEL
from annotation.scope import Scope
from pages.desk import component


def render(scope: Scope) -> None:
    component.render(scope, LABEL)
