"""The ten digits as a pen's strokes, in a box 100 high with y downwards."""

import numpy as np


def _arc(x, y, across, down, start, end):
    """Degrees run anticlockwise from the right."""
    angles = np.radians(np.linspace(start, end, 14))
    return list(zip(x + across * np.cos(angles), y - down * np.sin(angles), strict=True))


_STROKES = {
    0: [_arc(32, 50, 32, 50, 90, 450)],
    1: [[(32, 0), (30, 100)]],
    2: [[*_arc(30, 26, 27, 26, 160, -35), (2, 100), (66, 98)]],
    3: [[*_arc(28, 24, 28, 24, 150, -90), *_arc(28, 74, 34, 26, 90, -150)]],
    4: [[(20, 0), (0, 62), (70, 60)], [(52, 20), (48, 100)]],
    5: [[(10, 0), (6, 46), *_arc(28, 70, 32, 30, 120, -145)], [(10, 0), (62, 0)]],
    6: [[*_arc(48, 66, 46, 66, 90, 180), *_arc(32, 74, 30, 26, 180, 530)]],
    7: [[(0, 2), (64, 0), (22, 100)]],
    8: [_arc(32, 23, 26, 23, -90, 270), _arc(32, 73, 30, 27, 90, 450)],
    9: [[*_arc(30, 25, 28, 25, 0, 360), (58, 60), *_arc(30, 76, 28, 24, 0, -140)]],
}
DIGITS = {digit: [np.array(each, float) for each in of] for digit, of in _STROKES.items()}


def scrawled(digit, random):
    """At another size, place, width and slant, and by a less steady hand."""
    shape = np.array([[random.uniform(0.8, 1.25), 0], [random.uniform(-0.2, 0.08), 1]])
    size, place = random.uniform(0.4, 2), random.uniform(0, 100, 2)
    return [(s + random.normal(0, 1.5, s.shape)) @ shape * size + place for s in DIGITS[digit]]
