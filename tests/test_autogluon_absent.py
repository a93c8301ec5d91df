import importlib

import pytest


def test_import_without_autogluon_says_what_to_install():
    with pytest.raises(ImportError, match=r'pip install "\.\[autogluon\]"'):
        importlib.import_module("lfe_plugins.adapters.autogluon")
