"""Places for a scatter plot's labels, such that none covers another, a point or the frame."""

import numpy as np

from absahub.metrics.classification import Array

_ANGLES = np.radians(np.arange(0, 360, 15))
_DISTANCES = np.geomspace(6, 600, 32)
_GAP = 1.5
_POINT_RADIUS = 4


def place_labels(
    points: Array, sizes: Array, frame: Array, keep_clear: Array
) -> tuple[Array, Array]:
    """Each label's centre, and the spot on its edge at which a line from its point ends.

    All is in typographic points. `points` and `sizes` are (labels, 2), `frame` is the plot's
    (width, height), and `keep_clear` is (any, 2): spots that labels should avoid if they can.
    """
    directions = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
    offsets = (_DISTANCES[:, None, None] * directions).reshape(-1, 2)  # (places, 2)
    reach = np.hypot(*offsets.T)
    outwards = np.clip(1.6 * offsets / reach[:, None], -1, 1)
    steps = np.linspace(0.15, 1, 14)[:, None]
    centres, ends = np.zeros_like(points), np.zeros_like(points)
    halves, placed = sizes / 2 + _GAP, np.zeros(len(points), bool)

    def cost(index: int) -> tuple[Array, Array, Array]:
        others = placed & (np.arange(len(points)) != index)
        tips = points[index] + offsets
        spots, half = tips + outwards * sizes[index] / 2, halves[index]
        lines = (points[others, None] + steps * (ends - points)[others, None]).reshape(-1, 2)
        own_lines = points[index] + steps * offsets[:, None]  # (places, steps, 2)
        forbidden = (
            ((spots < half) | (spots > frame - half)).any(1)
            + _hits(spots, points, half + _POINT_RADIUS)
            + _hits(spots, centres[others], half + halves[others])
        )
        crossed = _hits(own_lines.reshape(-1, 2), centres[others], halves[others])
        untidy = crossed.reshape(len(spots), -1).sum(1) + _hits(spots, lines, half)
        untidy += _hits(spots, keep_clear, half) > 0
        return 1e5 * forbidden + 60 * untidy + reach + 2 * abs(outwards[:, 1]), spots, tips

    # The most crowded choose first. A second round lets each make way for those that came later.
    crowding = (np.linalg.norm(points[:, None] - points, axis=2) < 40).sum(1)
    for index in np.tile(np.argsort(-crowding, kind="stable"), 2):
        costs, spots, tips = cost(index)
        centres[index], ends[index], placed[index] = (
            spots[costs.argmin()],
            tips[costs.argmin()],
            True,
        )
    return centres, ends


def _hits(spots: Array, things: Array, within: Array) -> Array:
    """For each spot, how many of the things lie closer than `within` on both axes."""
    across, up = (abs(spots[:, None, k] - things[:, k]) < within[..., k] for k in (0, 1))
    return (across & up).sum(1)
