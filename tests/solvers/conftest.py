import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """These matrices are tiny, so further threads would only wait for each other."""
    with threadpool_limits(1):
        yield
