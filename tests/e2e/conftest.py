import shutil

import pytest

pytest.register_assert_rewrite("harness", "running")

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
