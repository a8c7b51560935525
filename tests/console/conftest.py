import pytest
from support.browsing import chromium


@pytest.fixture(scope="module")
def browser(request):
    """Chromium, started with the module's `CHROMIUM_FLAGS` if it has any."""
    with chromium(*getattr(request.module, "CHROMIUM_FLAGS", ())) as started:
        yield started
