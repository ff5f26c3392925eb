import pytest
from tuning import tiny


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    """The folder of each family's model. No test may change one."""
    root = tmp_path_factory.mktemp("bases")
    return {one: tiny.save(root / one, one) for one in ("gpt2", "llama", "bert", "roberta")}
