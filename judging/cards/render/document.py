"""Self-contained HTML reports: autoescaped Jinja on one base page, with charts as inline SVG."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

if TYPE_CHECKING:
    import altair as alt

CHART_WIDTH = 560
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def one_line(text: str) -> str:
    """Control characters written out, so that a name can neither break a row nor steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def inline_svg(chart: "alt.TopLevelMixin", width: int = CHART_WIDTH) -> Markup:
    """Draws a chart with no browser and no network. Vega escapes the text in it."""
    import vl_convert

    spec = _drawable(chart.to_dict())
    spec["background"] = "transparent"
    config = spec.setdefault("config", {})
    config.setdefault("view", {}).update(continuousWidth=width, stroke=None)
    for guide in ("axis", "legend"):
        config.setdefault(guide, {})["labelLimit"] = 0
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def render_page(package: str, template: str, **context: object) -> str:
    """Fills `template` from the `templates` folder of `package`; it may extend "page.html".

    The `svg` filter turns an Altair chart into markup.
    """
    return _environment(package).get_template(template).render(context)


def _drawable(spec: Any) -> Any:
    """vl-convert aborts the process on a character that XML forbids, and fails if it cuts an emoji in two."""
    if isinstance(spec, dict):
        return {name: 0 if name == "labelLimit" else _drawable(part) for name, part in spec.items()}
    if isinstance(spec, list):
        return [_drawable(part) for part in spec]
    return one_line(spec) if isinstance(spec, str) else spec


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("judging.cards.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = inline_svg
    return environment
