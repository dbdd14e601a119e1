"""`knn-explorer predict`: a saved model's predictions for a file, without the app."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from knncore import KNNError, load_model
from knncore.data.wording import counted
from knncore.data.writing import write_csv
from knncore.files import written_whole
from knncore.limits import MAX_K
from knncore.predict.files import check_output, predict_table, read_rows_for
from knncore.predict.intervals import LEVEL

_READING = ("sheet", "encoding", "separator", "decimal", "header")


def predict_command(argv: Sequence[str]) -> None:
    """Exits with 1 and the cause on bad input, and with 2 on bad arguments."""
    arguments = _parser().parse_args(argv)
    # As an exception, a request to stop also removes the unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        _predict(arguments)
    except KNNError as error:
        sys.exit(f"knn-explorer: {error}")
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python's last flush must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="knn-explorer predict",
        description="Write the rows of a file with their predictions, as the Predict page does.",
    )
    add = parser.add_argument
    add("model", type=Path, help="a .knn file, from Save project or save_model")
    add("rows", type=Path, help="a table of new rows, in any format that the app reads")
    add("-o", "--output", type=Path, help="the CSV file to write (default: standard output)")
    add("--level", type=float, default=LEVEL, help="of a regression's intervals (default: 0.9)")
    add("--reasons", action="store_true", help="add the features that count most for each row")
    add("--neighbours", type=_count, default=0, metavar="N", help="name each row's N nearest rows")
    add("-q", "--quiet", action="store_true", help="print no progress or notes")
    add = parser.add_argument_group("reading the new rows (default: guessed)").add_argument
    add("--sheet")
    add("--encoding")
    add("--separator")
    add("--decimal", choices=[".", ","], metavar="MARK")
    add("--header", action=argparse.BooleanOptionalAction)
    return parser


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) <= MAX_K):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {MAX_K}")
    return int(text)


def _predict(arguments: argparse.Namespace) -> None:
    output, reporter = arguments.output, _Reporter(arguments.quiet)
    if output is not None:
        check_output(output, arguments.model, arguments.rows)
    # Opened first, so that a path that can't be written is refused before the work.
    with nullcontext(sys.stdout.buffer) if output is None else written_whole(output) as file:
        reporter.say(f"Loading {arguments.model}.")
        model = load_model(arguments.model)
        reading = {name: getattr(arguments, name) for name in _READING}
        table = read_rows_for(model, arguments.rows, **reading)
        options = arguments.level, arguments.reasons, arguments.neighbours
        found = predict_table(model, table, reporter.progress, *options)
        write_csv(found.table(), file, table)
        file.flush()
    reporter.say(*table.notes, *found.notes)
    reporter.say(f"Predicted {counted(len(found.own), 'row')}, {found.is_flagged.sum():,} flagged.")


class _Reporter:
    """Writes to stderr. Progress comes in tenths, so that a log stays short."""

    def __init__(self, is_quiet: bool) -> None:
        self._is_quiet, self._tenths = is_quiet, 0

    def say(self, *lines: str) -> None:
        for line in () if self._is_quiet else lines:
            print(line, file=sys.stderr, flush=True)

    def progress(self, done: float) -> None:
        if (tenths := int(10 * done)) > self._tenths:
            self._tenths = tenths
            self.say(f"Predicting: {10 * tenths}%")
