"""Made-up companies, and the same ones as someone else would type them."""

import numpy as np
import pandas as pd

_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_TRADES = ["Foods", "Steel", "Logistics", "Media", "Labs", "Textiles", "Energy", "Motors", "Bank"]
_FORMS = ["", "", " Ltd", " Inc", " GmbH", " Group"]
_ROADS = ["Street", "Road", "Avenue", "Lane"]


def companies(count, seed=0):
    random = np.random.default_rng(seed)

    def words(count, fewest):
        sizes = random.integers(fewest, fewest + 2, count)
        return ["".join(random.choice(_SYLLABLES, size)).title() for size in sizes]

    streets = np.random.default_rng(0).permutation(_SYLLABLES * 8).reshape(-1, 2)
    streets = ["".join(pair).title() for pair in streets]
    names = zip(
        words(count, 3), random.choice(_TRADES, count), random.choice(_FORMS, count), strict=True
    )
    places = (
        random.integers(1, 300, count),
        random.choice(streets, count),
        random.choice(_ROADS, count),
    )
    return pd.DataFrame(
        {
            "name": [f"{word} {trade}{form}" for word, trade, form in names],
            "address": [" ".join(map(str, parts)) for parts in zip(*places, strict=True)],
        }
    )


def with_typos(frame, seed=0, share=0.7):
    """In that share of the cells a letter is dropped, added, changed or swapped with the next."""
    random = np.random.default_rng(seed)

    def typo(text):
        at, letter = random.integers(1, len(text) - 1), random.choice(list("aeioulnrst"))
        middles = ["", text[at] + letter, letter]
        edited = [text[:at] + middle + text[at + 1 :] for middle in middles]
        edited.append(text[:at] + text[at + 1] + text[at] + text[at + 2 :])
        return edited[random.integers(4)] if random.random() < share else text

    return frame.map(typo)
