import shutil

import pytest

pytest.register_assert_rewrite("harness", "running")

from device import Gpu  # noqa: E402
from harness import Machine  # noqa: E402


@pytest.fixture
def machines(tmp_path):
    yield lambda name: Machine(tmp_path / name)
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def here(machines):
    return machines("here")


@pytest.fixture
def there(machines):
    return machines("là bas")


@pytest.fixture(scope="module")
def gpu():
    try:
        return Gpu()
    except OSError as error:
        pytest.skip(f"no GPU: {error}")
