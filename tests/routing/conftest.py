import pytest

from tests.routing.receiver import scripted_receiver


@pytest.fixture
def receiver():
    with scripted_receiver() as server:
        yield server
