"""KNN Explorer: the page list, and the frame around every page."""

import streamlit as st
from starlette.middleware import Middleware

from knn_explorer.shell import frame
from knn_explorer.shell.cookie import BrowserCookie
from knn_explorer.shell.guards import guards
from knn_explorer.shell.polls import PollsWithoutValues
from knn_explorer.shell.startup import lifespan
from knn_explorer.shell.team_api import team_api
from knn_explorer.ui.errors import show_error

# Each page's address, which is also the name of its script, and its title.
WORKING = {
    "explore": "Explore",
    "data": "Data",
    "choose-k": "Choose K",
    "metrics": "Metrics",
    "tune": "Tune",
    "evaluate": "Evaluate",
    "predict": "Predict",
    "similar": "Similar",
}
UNDERSTANDING = {
    "bias-variance": "Bias and variance",
    "dimensions": "Dimensions",
    "speed": "Speed",
}


def main() -> None:
    frame.run({"": WORKING, "Understand": UNDERSTANDING})


# Run as a plain script, a deep link to a fresh server would skip this file, and so the frame.
app = st.App(
    main,
    lifespan=lifespan,
    routes=[team_api()],
    middleware=[*guards(), Middleware(BrowserCookie), Middleware(PollsWithoutValues)],
    on_script_error=show_error,
)

if __name__ == "__main__":
    main()
