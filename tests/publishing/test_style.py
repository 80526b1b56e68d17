import itertools

import matplotlib as mpl
import pandas as pd
import pytest

from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.publishing.figures.forecasts import by_lead


def lines(names):
    figure, (axes,) = style.panels()
    style.legend(figure, {name: axes.plot([0, number])[0] for number, name in enumerate(names)})
    return figure


@pytest.mark.parametrize(
    "names", [["persistence", *style.MODELS, "observed"], ["W" * 20, "a long name " * 9]]
)
def test_a_legend_stays_on_the_figure_and_clear_of_the_axes(names):
    drawn = []
    style.render(lambda: drawn.append(lines(names)) or drawn[0])
    legend = drawn[0].legends[0].get_window_extent()
    assert legend.x1 <= drawn[0].bbox.x1
    assert legend.y0 >= drawn[0].axes[0].bbox.y1


def test_the_users_own_matplotlib_settings_change_nothing_and_are_kept():
    usual = style.render(lambda: lines(["a"]))
    with mpl.rc_context({"font.weight": "bold", "savefig.transparent": True}):
        assert style.render(lambda: lines(["a"])) == usual
        assert mpl.rcParams["font.weight"] == "bold"


def test_the_models_are_drawn_in_their_tables_order_on_any_processor():
    names = [f"model{number}" for number in range(9)]
    rows = pd.DataFrame(itertools.product(names, range(1, 8)), columns=["model", "lead"]).assign(
        level="study", split="test", season="all", scheme="s", mode="past", rmse_c=1.0, persistence_rmse_c=2.0
    )
    (legend,) = by_lead(rows, "s").legends
    assert [text.get_text() for text in legend.get_texts()] == ["Persistence", *map(str.capitalize, names)]
