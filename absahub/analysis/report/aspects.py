"""The page of an analysis without themes. It has no script, and needs no other file."""

from pathlib import Path

from absahub.analysis.digest import Digest
from absahub.analysis.tally import Tally
from absahub.reporting.templates import load_templates

_MAIN_GROUPS = 8
_HIGHLIGHTS = 4
_FEW_REVIEWS = 5  # a cell of the group table with fewer is not coloured


def to_html(digest: Digest, source: str, model: str, group_column: str | None) -> str:
    templates = load_templates(Path(__file__).parent / "templates")
    templates.filters |= {"number": "{:,}".format, "signed": _signed, "counted": _counted}
    templates.globals |= {"lean": _lean}
    return templates.get_template("aspects.html.jinja").render(
        digest=digest,
        source=source,
        method=model,
        found=[name for name, tally in digest.aspects.items() if tally.mentions],
        absent=[name for name, tally in digest.aspects.items() if not tally.mentions],
        highlights={sign: _highlights(digest, sign) for sign in (1, -1)},
        group_column=group_column,
        groups=[group for group, _ in digest.group_reviews.most_common(_MAIN_GROUPS)],
        few_reviews=_FEW_REVIEWS,
        skipped={status: n for status, n in digest.statuses.items() if status != "ok"},
    )


def _signed(net: float) -> str:
    """In points out of 100, with a true minus."""
    points = round(100 * net)
    return f"{points:+}".replace("-", "−") if points else "0"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _lean(tally: Tally) -> int:
    """The side of zero that the whole interval is on, if it is on one."""
    low, high = tally.interval
    return (low > 0) - (high < 0)


def _highlights(digest: Digest, sign: int) -> list[str]:
    """The main aspects whose intervals lie furthest to this side of zero."""
    names = [name for name in digest.main if _lean(digest.aspects[name]) == sign]
    names.sort(key=lambda name: -min(map(abs, digest.aspects[name].interval)))
    return names[:_HIGHLIGHTS]
