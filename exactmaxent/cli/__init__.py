"""The command line. Results go to standard output, and errors to standard error."""

import signal
import sys
from collections.abc import Sequence

from exactmaxent.cli.arguments import parse_arguments
from exactmaxent.cli.commands import COMMANDS, REFUSED
from exactmaxent.errors import Error


def run(argv: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        args = parse_arguments(argv)
        shown, status = COMMANDS[args.command](args)
        text = shown.latex(document=True) if args.document else getattr(shown, args.format)()
    except Error as error:
        print(f"exactmaxent: {error}", file=sys.stderr)
        return REFUSED
    print(text.rstrip("\n"))
    return status


def main() -> int:
    if hasattr(signal, "SIGPIPE"):  # end quietly when a reader such as head stops
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C works even inside a long FLINT call
    return run(sys.argv[1:])
