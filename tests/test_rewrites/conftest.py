import re

import pytest

from annotation.answers import NewAnswer, add_ratings
from annotation.items import NewItem, add_items
from annotation.policies import NewPolicy, add_policies
from judging.rewrites import inventory
from judging.rewrites.starter import BASE
from metrics.terms import DIMENSIONS, PRESERVED


def good_draft(call):
    base = re.search(r"<policy>\n(.*?)\n</policy>", call.messages[-1]["content"], re.DOTALL)[1]
    return f"Here it is:\n<policy>\nEdition {call.number}.\n{base}\n</policy>\nAnything else?"


def rewrites(scope, kind=None, status=None):
    return list(inventory.describe(scope, inventory.find(scope, kind, status)))


def reject(scope, key, note="Rule 2 lost its exception."):
    grades = dict.fromkeys(DIMENSIONS, PRESERVED) | {"exception_set": "broken"}
    with scope.change() as change:
        add_ratings(change, [NewAnswer(key, "Rater Nine", grades, note)])


@pytest.fixture
def study(scope):
    with scope.change() as change:
        add_items(change, [NewItem(key, f"User: task {key}") for key in "abc"])
        add_policies(change, [NewPolicy("base", BASE)])
    return scope
