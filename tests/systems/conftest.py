from concurrent.futures import ThreadPoolExecutor

import pytest

import builds

NAMES = ("debian13", "debian11", "debian12", "tarball")


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*names): runs the test on each of these systems")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("system", metafunc.definition.get_closest_marker("on").args, indirect=True)


@pytest.fixture(scope="session")
def built(request):
    """All systems are built at once, since much of that waits for downloads. The tests then have a quiet machine."""
    wanted = {item.callspec.params["system"] for item in request.session.items}
    with ThreadPoolExecutor(len(NAMES)) as pool:
        futures = {name: pool.submit(getattr(builds, name)) for name in NAMES if name in wanted}
    yield futures
    for future in futures.values():
        if not future.exception():
            future.result().process.terminate()
            future.result().process.wait()


@pytest.fixture
def system(built, request):
    return built[request.param].result()
