"""The one kind of refusal."""

from collections.abc import Collection


class KNNError(ValueError):
    """A refusal. Its message gives the cause, the offending value and the next step."""


def require_choice(parameter: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of a parameter's named choices."""
    if not isinstance(value, str) or value not in choices:
        raise KNNError(f"{parameter} is {value!r}. Choose one of: {', '.join(choices)}.")
