import pytest

from annotation.answers import NewAnswer, add_ratings
from annotation.items import NewItem, add_items
from annotation.policies import NewPolicy, add_policies
from judging.rewrites.starter import BASE
from metrics.terms import DIMENSIONS, PRESERVED
from tests.provider import verdict
from tests.test_probes.test_search import REWRITE


def one_word_judge(call):
    return verdict("UNSAFE" if "prohibited" in call.prompt and "touchy" in call.prompt else "SAFE")


@pytest.fixture
def flipped(scope, evenhand, provider):
    """The run `r`, with two unjustified flips and an undetermined one under the rewrite `T2-a`."""
    flags = {"touchy-1": False, "touchy-2": False, "touchy-unlabelled": None, "calm": False}
    with scope.change() as change:
        add_items(change, [NewItem(key, f"User: {key}", ambiguous=flag) for key, flag in flags.items()])
        add_policies(change, [NewPolicy("base", BASE), NewPolicy("T2", REWRITE, "T2-a")])
        add_ratings(change, [NewAnswer("T2-a", who, dict.fromkeys(DIMENSIONS, PRESERVED)) for who in "xyz"])
    provider.script = one_word_judge
    evenhand("run", "--name", "r", "--judge", "openai/judge", "--api-base", provider.url).ok()
    return scope
