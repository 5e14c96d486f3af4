"""The counts and the net sentiment of each aspect."""

from collections.abc import Mapping, Sequence

import pandas as pd

from absahub.dataset_scripts.entries import fold_text
from absahub.inference.writers import kept_names
from absahub.stats.proportions import net_interval

_VARIANTS = 10


def aspect_summary(
    mentions: pd.DataFrame, reviews: int, signs: Mapping[str, int], asked: Sequence[str] = ()
) -> pd.DataFrame:
    """An aspect that was `asked` for has a row even if it is never mentioned."""
    table = _figures(mentions.assign(group=""), pd.Series({"": reviews}), signs)
    table = table.drop(columns="group").set_index("aspect")
    zeros = [column for column in table if column.startswith(("count", "reviews"))]
    table = table.reindex(table.index.union(asked)).fillna(dict.fromkeys(zeros, 0))
    table = table.astype(dict.fromkeys(set(zeros) - {"reviews_share"}, int))
    spellings = mentions["target"].map(fold_text).groupby(mentions["aspect"])
    variants = {name: "; ".join(own.value_counts().index[:_VARIANTS]) for name, own in spellings}
    table["variants"] = [variants.get(name, "") for name in table.index]
    table = table.rename_axis("aspect").reset_index()
    return table.sort_values(["count", "aspect"], ascending=[False, True], ignore_index=True)


def aspects_by_group(
    mentions: pd.DataFrame, groups: pd.DataFrame, signs: Mapping[str, int]
) -> pd.DataFrame:
    """Each group column's rows in turn, with the other group columns empty."""
    tables = {
        column: _figures(mentions.assign(group=mentions["review"].map(g)), g.value_counts(), signs)
        for column, g in groups.items()
    }
    figures = next(iter(tables.values())).columns.drop("group")
    names = kept_names(list(groups), figures)
    named = (table.rename(columns={"group": names[column]}) for column, table in tables.items())
    return pd.concat(named, ignore_index=True)[[*names.values(), *figures]]


def _figures(mentions: pd.DataFrame, sizes: pd.Series, signs: Mapping[str, int]) -> pd.DataFrame:
    """For each group and aspect. `sizes` has each group's number of reviews."""
    keys, named = ["group", "aspect"], mentions[mentions["aspect"] != ""]
    by_review = named.groupby([*keys, "review"])["sign"].agg(["size", "sum"])
    cells = by_review.groupby(keys)
    table = cells["size"].agg(count="sum", reviews="size")
    table["reviews_share"] = table["reviews"] / sizes[table.index.get_level_values(0)].to_numpy()
    for label in signs:
        table[f"count_{label}"] = (named["label"] == label).groupby([named[k] for k in keys]).sum()
    for label in signs:
        table[f"share_{label}"] = table[f"count_{label}"] / table["count"]
    table["net_sentiment"] = cells["sum"].sum() / table["count"]
    table["net_low"], table["net_high"] = net_interval(
        by_review["size"].to_numpy(), by_review["sum"].to_numpy(), cells.ngroup().to_numpy(int)
    )
    table = table.round(4).reset_index()
    return table.sort_values(["group", "count", "aspect"], ascending=[True, False, True])
