"""The command line. Results go to standard output, and errors to standard error."""

import os
import signal
import sys
from collections.abc import Sequence

from exactmaxent.cli.arguments import parse_arguments
from exactmaxent.cli.commands import REFUSED, answer
from exactmaxent.cli.fits import Report
from exactmaxent.cli.workers import executor
from exactmaxent.display.cells import as_text
from exactmaxent.display.table import Table
from exactmaxent.errors import Error


def run(argv: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        args = parse_arguments(argv)
        with executor(args) as args.executor:
            shown, status = answer(args)
        text = shown.latex(document=True) if args.document else getattr(shown, args.format)()
    except Error as error:
        print(f"exactmaxent: {error}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("exactmaxent: Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    print(text.rstrip("\n"))
    if args.format == "csv" and isinstance(shown, Table | Report):  # CSV has no place for them
        sys.stderr.writelines(f"{as_text(note)}\n" for note in shown.notes)
    return status


def main() -> int:
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # a reader such as head has stopped
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
