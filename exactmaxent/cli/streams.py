"""Writing to files, and to the standard streams, which may be closed, full or not UTF-8."""

import errno
import os
import sys
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from exactmaxent.errors import InputError


def write(stream: TextIO | None, text: str, encoding: str | None = None) -> None:
    """Write and flush the text, or raise OSError. What the encoding lacks is escaped."""
    if stream is None or getattr(stream, "closed", False):
        raise OSError(errno.EBADF, "it is closed")
    try:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
        stream.write(text)
        stream.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), stream.fileno())  # or Python's last flush would fail again
        raise


def say(message: str) -> None:
    """Write a line to standard error, if that can be done."""
    with suppress(OSError):
        write(sys.stderr, f"{message}\n")


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """Write the files into the folder. They take their names only once all are complete."""
    from tempfile import TemporaryDirectory

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as staging:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            for name in files:
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from None
