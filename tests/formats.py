from knncore.data.formats import ColumnFormat, TableFormat


def declare_text(frame, *names):
    """As a Dataset's X says which of its columns are text."""
    return TableFormat(dict.fromkeys(names, ColumnFormat(kind="text"))).attach(frame)
