import shlex

import pytest

from exactmaxent.cli import run


@pytest.fixture
def command(capsys):
    def call(line):
        status = run(shlex.split(line))
        return status, *capsys.readouterr()

    return call
