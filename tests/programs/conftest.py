"""One job, as the program does it and as Python's call does."""

import functools

import pytest
import runs


@pytest.fixture
def photos(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def database(tmp_path):
    return tmp_path / "database.db"


@pytest.fixture(params=["program", "python"])
def make(request, build, photos, database):
    """Takes the options as keywords, and returns a runs.Outcome."""
    call = functools.partial(runs.by_program, build) if request.param == "program" else runs.by_python
    return functools.partial(call, photos=photos, database=database)
