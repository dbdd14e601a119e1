import pandas as pd

from tests.formats import declare_text

_ANIMALS = "dog cat horse rabbit sheep goat wolf fox lion tiger deer mouse otter badger donkey"
_VEHICLES = "car truck bus van tram train taxi lorry scooter tractor jeep sedan minibus moped coach"


def frame(texts, name="review"):
    table = pd.DataFrame({name: texts})
    declare_text(table, name)
    return table


# Only the last word tells the topic, and no two texts have it in common.
TOPICS = frame(
    [f"this is a picture of the <b>old</b> {n}" for n in f"{_ANIMALS} {_VEHICLES}".split()], "text"
).assign(topic=["animal"] * 15 + ["vehicle"] * 15)
