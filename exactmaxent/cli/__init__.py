"""The command line. Results go to standard output, and errors to standard error."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from typing import NamedTuple

from exactmaxent.cli import streams
from exactmaxent.cli.arguments import parse_arguments
from exactmaxent.cli.commands import DONE, REFUSED
from exactmaxent.cli.dispatch import answer, certificate
from exactmaxent.cli.fits import Report
from exactmaxent.cli.workers import executor
from exactmaxent.display.cells import as_text
from exactmaxent.display.progress import tracked
from exactmaxent.display.table import Table
from exactmaxent.errors import Error

DEFECT, INTERRUPTED, READER_GONE = 70, 130, 141  # as in sysexits.h, and 128 + the signal


class _Output(NamedTuple):
    status: int
    text: str
    encoding: str | None = None  # None is the console's
    notes: str = ""


def _output(argv: Sequence[str]) -> _Output:
    try:
        with redirect_stdout(StringIO()) as printed:
            args = parse_arguments(argv)
    except SystemExit:  # after --help or --version
        return _Output(DONE, printed.getvalue())
    form = "latex" if args.document else args.format
    with executor(args) as args.executor, tracked(getattr(args, "budget", None), series=True):
        if form == "coq":
            return _Output(DONE, certificate(args), "utf-8")
        shown, status = answer(args)
        text = shown.latex(document=True) if args.document else getattr(shown, form)()
    notes = shown.notes if form == "csv" and isinstance(shown, Table | Report) else ()
    return _Output(
        status,
        text.rstrip("\n") + "\n",
        None if form == "text" else "utf-8",
        "".join(f"{as_text(note)}\n" for note in notes),
    )


def _deliver(output: _Output) -> int:
    try:
        streams.write(sys.stdout, output.text, output.encoding)
        if output.notes:
            streams.write(sys.stderr, output.notes)
    except BrokenPipeError:
        return READER_GONE
    except OSError as error:
        streams.say(f"exactmaxent: Cannot write the output: {error.strerror}. Send it elsewhere.")
        return REFUSED
    return output.status


def run(argv: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        return _deliver(_output(argv))
    except Error as error:
        streams.say(f"exactmaxent: {error}")
        return REFUSED
    except MemoryError:
        streams.say("exactmaxent: The machine ran out of memory. Ask a smaller question.")
        return REFUSED
    except KeyboardInterrupt:
        streams.say("exactmaxent: Interrupted.")
        return INTERRUPTED


def main() -> int:
    """Run the process's own command. A defect must not end in 1, which means a failed check."""
    try:
        return run(sys.argv[1:])
    except Exception:
        from traceback import format_exc

        streams.say(f"{format_exc()}exactmaxent: This is a defect in exactmaxent itself.")
        return DEFECT
