import numpy as np

from knn_explorer.ui.boundary_figure import boundary_figure, plane_note
from knn_explorer.ui.theme import class_colour
from knncore import KNNClassifier, load_dataset
from knncore.studies.boundary import picture


def test_a_picture_of_two_features_says_so_and_names_a_category_axis_by_its_values():
    drawn = picture(KNNClassifier(), load_dataset("penguins"), ("island", "body_mass_g"))
    figure = boundary_figure(drawn)
    field, *rows = figure.data
    assert all(axis in plane_note(drawn.backdrop) for axis in ("island", "body_mass_g"))
    assert figure.layout.xaxis.ticktext == ("Biscoe", "Dream", "Torgersen")
    assert [trace.marker.color for trace in rows] == [class_colour(at) for at in range(3)]
    # The top left of the picture is Biscoe's heaviest penguins, which are all Gentoo.
    assert rows[np.asarray(field.z)[-1, 0]].name == "Gentoo"
