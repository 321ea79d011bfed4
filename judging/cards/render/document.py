"""Self-contained HTML reports: autoescaped Jinja on one base page, with charts as inline SVG."""

from functools import cache
from typing import TYPE_CHECKING

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

if TYPE_CHECKING:
    import altair as alt

CHART_WIDTH = 560


def inline_svg(chart: "alt.TopLevelMixin", width: int = CHART_WIDTH) -> Markup:
    """Draws a chart with no browser and no network. Vega escapes the text in it."""
    import vl_convert

    spec = chart.to_dict()
    spec["background"] = "transparent"
    spec.setdefault("config", {}).setdefault("view", {}).update(continuousWidth=width, stroke=None)
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def render_page(package: str, template: str, **context: object) -> str:
    """Fills `template` from the `templates` folder of `package`; it may extend "page.html".

    The `svg` filter turns an Altair chart into markup.
    """
    return _environment(package).get_template(template).render(context)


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
