"""Score against time, in Vega-Lite: Gradio's own scatter plot has no log scale or labels."""

import json
from textwrap import wrap
from typing import Any

from gradio.components.plot import PlotData

from absahub.ranking import Ranking
from absahub.ranking.measures import TIME, TITLES, heading
from absahub.ranking.statistics.wording import timed_on
from absahub.reporting.charts import BLUE, GREY, ORANGE

_KINDS = {"Best trade-off": ORANGE, "Pareto front": BLUE, "Other": f"{GREY}80"}
_ALL_NAMED = 8  # with more points, the names would collide
# Vega can put each name where it covers no other, but Vega-Lite has no word for that.
_PLACE_NAMES = {
    "op": "add",
    "path": "/marks/2/transform",
    "value": [
        {
            "type": "label",
            "size": {"signal": "[width, height]"},
            "anchor": ["top-left", "left", "top", "right", "top-right", "bottom-right", "bottom"]
            * 2,
            "offset": [7] * 7 + [16] * 7,
            "padding": 20,
        }
    ],
}


def time_plot(ranking: Ranking, metric: str) -> PlotData | None:
    """None if there are no times that can be compared."""
    metric = ranking.scores[0] if metric == TIME else metric
    if metric not in ranking.fronts or len(ranking.methods) == 1:
        return None
    front, times = ranking.fronts[metric], ranking.metrics[TIME].means
    kinds = dict.fromkeys(front.all, "Pareto front")
    kinds |= dict.fromkeys(ranking.trade_offs, "Best trade-off")  # those that the verdict names
    points = [
        {
            "method": name,
            "score": 100 * score,
            "seconds": times[name],
            "rank": ranking.metrics[metric].mean_ranks[name],
            "kind": kinds.get(name, "Other"),
            "on_front": name in front.all,
        }
        for name, score in ranking.metrics[metric].means.items()
        if name in times
    ]
    logarithmic = 0 < 10 * min(times.values()) < max(times.values())
    chart = _chart(points, metric, timed_on(ranking), logarithmic)
    return PlotData(type="altair", plot=json.dumps(chart))


def _chart(points: list[dict], metric: str, timing: str, logarithmic: bool) -> dict[str, Any]:
    score, seconds = f"Mean {TITLES[metric]} (%)", "Mean seconds per epoch"
    scale = {"zero": False, "nice": False, "padding": 30}
    across = {"type": "log", "nice": False} if logarithmic else scale
    on_front = [{"filter": "datum.on_front"}]
    shown = {kind: hue for kind, hue in _KINDS.items() if any(p["kind"] == kind for p in points)}
    dots = {
        "mark": {"type": "circle", "size": 110, "opacity": 0.9},
        # A plain wheel must still scroll the page.
        "params": [
            {
                "name": "view",
                "select": {"type": "interval", "zoom": "wheel![event.shiftKey]"},
                "bind": "scales",
            }
        ],
        "encoding": {
            "color": {
                "field": "kind",
                "scale": {"domain": list(shown), "range": list(shown.values())},
                "legend": {"title": None, "orient": "bottom"},
            },
            "tooltip": [
                {"field": "method", "title": "Method"},
                {"field": "score", "title": score, "format": ".2f"},
                {"field": "seconds", "title": seconds, "format": ".2f"},
                {"field": "rank", "title": "Mean rank", "format": ".2f"},
            ],
        },
    }
    steps = {"type": "line", "interpolate": "step-after", "color": _KINDS["Pareto front"]}
    names = {"type": "text", "clip": False}
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
        # As SVG, so that the page's CSS can colour it.
        "usermeta": {"embedOptions": {"renderer": "svg", "patch": [_PLACE_NAMES]}},
        "width": "container",
        "height": 380,
        "background": "transparent",
        "config": {"view": {"stroke": None}, "axis": {"titleFontWeight": "normal"}},
        "title": {
            "text": f"{heading(metric)} against time",
            "subtitle": [*wrap(timing, 48), "Hover, drag, or shift-scroll to zoom."],
            "anchor": "start",
            "fontSize": 16,
        },
        "data": {"values": points},
        "encoding": {
            "x": {
                "field": "seconds",
                "type": "quantitative",
                "title": seconds + ", log scale" * logarithmic,
                "scale": across | {"padding": 40},
            },
            "y": {"field": "score", "type": "quantitative", "title": score, "scale": scale},
        },
        "layer": [
            {"transform": on_front, "mark": steps | {"strokeWidth": 1.2, "opacity": 0.6}},
            dots,
            {
                "transform": [{"filter": "datum.kind != 'Other'"}] * (len(points) > _ALL_NAMED),
                "mark": names,
                "encoding": {"text": {"field": "method"}},
            },
        ],
    }
