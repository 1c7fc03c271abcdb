import pytest


@pytest.fixture(autouse=True, scope="session")
def surroundings(tmp_path_factory):
    """Tests neither read nor fill the user's cache, and a command that they run does not tune pytest's process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EGVEC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setattr("egvec.cli.group.take_over", lambda: None)
        yield
