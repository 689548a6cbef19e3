import pytest

from pagehound.settings import Settings
from pagehound.store.store import Store


@pytest.fixture
def store(redis, redis_url, tmp_path):
    opened = Store(Settings(redis_url=redis_url, blob_url=str(tmp_path)))
    yield opened
    opened.redis.close()
