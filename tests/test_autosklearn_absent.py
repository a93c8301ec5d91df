import importlib
import sys

import pytest


@pytest.mark.skipif(sys.version_info < (3, 10), reason="auto-sklearn may be installed")
def test_import_on_a_newer_python_says_what_to_do():
    with pytest.raises(
        ImportError, match=r'Python 3\.9 environment.*pip install "\.\[autosklearn\]"'
    ):
        importlib.import_module("lfe_plugins.adapters.autosklearn")
