"""Places for a scatter plot's labels, such that none covers another, a point or the frame."""

import numpy as np

from absahub.metrics.classification import Array

NEAREST = 5  # a label this close to its point needs no line

_ANGLES = np.radians(np.arange(0, 360, 15))
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_DISTANCES = np.geomspace(NEAREST, 500, 20)
_OFFSETS = (_DISTANCES[:, None, None] * _DIRECTIONS).reshape(-1, 2)  # (places, 2)
_REACH = np.hypot(*_OFFSETS.T)
_OUTWARDS = np.clip(1.6 * _OFFSETS / _REACH[:, None], -1, 1)
_STEPS = np.linspace(0.1, 1, 10)[:, None]
_GAP, _POINT_RADIUS, _ROUNDS = 1.2, 3, 5


def place_labels(
    points: Array, sizes: Array, frame: Array, keep_clear: Array
) -> tuple[Array, Array]:
    """Each label's centre, and the spot on its edge at which a line from its point ends.

    All is in typographic points. `points` and `sizes` are (labels, 2), `frame` is the plot's
    (width, height), and `keep_clear` is (any, 2): spots that labels should avoid if they can.
    """
    halves = sizes / 2 + _GAP
    tips = points[:, None] + _OFFSETS  # (labels, places, 2)
    spots = tips + _OUTWARDS * sizes[:, None] / 2
    fixed_costs = [
        1e5 * ((spots[i] < half) | (spots[i] > frame - half)).any(1)
        + 1e5 * _hits(spots[i], points, half + _POINT_RADIUS)
        + 200 * (_hits(spots[i], keep_clear, half) > 0)
        + 500 * _grazes(points[i], np.delete(points, i, 0))
        + 45 * _hits(spots[i], np.delete(points, i, 0), half + 8)  # it might pass for their label
        + _REACH * (1 + _REACH / 60)
        + 2 * abs(_OUTWARDS[:, 1])
        for i, half in enumerate(halves)
    ]
    # Each label starts where it would stand if it were alone. In turn, each then takes its
    # cheapest place given the others', so a round with room to spare leaves no overlap.
    everyone, choices = np.arange(len(points)), np.argmin(fixed_costs, 1)
    for i in np.tile(np.argsort(-np.min(fixed_costs, 1), kind="stable"), _ROUNDS):
        others = everyone != i
        starts = points[others]
        centres, ends = spots[everyone, choices][others], tips[everyone, choices][others]
        lines = (starts[:, None] + _STEPS * (ends - starts)[:, None]).reshape(-1, 2)
        own_lines = (points[i] + _STEPS * _OFFSETS[:, None]).reshape(-1, 2)
        struck = _hits(own_lines, centres, halves[others]).reshape(len(_OFFSETS), -1).any(1)
        choices[i] = np.argmin(
            fixed_costs[i]
            + 1e5 * _hits(spots[i], centres, halves[i] + halves[others])
            + 300 * (struck + 1.0 * (_hits(spots[i], lines, halves[i]) > 0))
            + 30 * _crossings(points[i], starts, ends)
        )
    return spots[everyone, choices], tips[everyone, choices]


def _hits(spots: Array, things: Array, within: Array) -> Array:
    """For each spot, how many of the things lie closer than `within` on both axes."""
    across, up = (abs(spots[:, None, k] - things[:, k]) < within[..., k] for k in (0, 1))
    return (across & up).sum(1)


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _grazes(point: Array, others: Array) -> Array:
    """For each place, how many other points the line to it touches."""
    along = _OFFSETS @ (others - point).T / _REACH[:, None]
    aside = abs(_cross(_OFFSETS[:, None], others - point)) / _REACH[:, None]
    return ((along > 0) & (along < _REACH[:, None]) & (aside < _POINT_RADIUS + 1)).sum(1)


def _crossings(point: Array, starts: Array, ends: Array) -> Array:
    """For each place, how many other lines the line to it crosses."""
    own, theirs = _OFFSETS[:, None], ends - starts
    parts_them = _cross(own, starts - point) * _cross(own, ends - point) < 0
    parted = _cross(theirs, point - starts) * _cross(theirs, point + own - starts) < 0
    return (parts_them & parted).sum(1)
