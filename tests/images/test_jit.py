"""Compiled loops still run when their disk cache fails."""

import errno
import importlib.util
import pickle

import numba
import pytest
from numba.core import caching, config

SOURCE = "from sklearn_lowrank._utils.jit import jit\n@jit\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def load_function(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "loops.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def load():
        spec = importlib.util.find_spec("loops")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_file_is_replaced(load_function, tmp_path, suffix):
    load_function()(1)
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(b"")
    assert load_function()(2) == 4
    cached = load_function()
    assert cached(3) == 6
    assert cached.stats.cache_hits


@pytest.mark.parametrize("reference", [b"cloops\nRemoved\n.", b"cremoved_module\nRemoved\n."])
def test_an_index_that_names_a_removed_class_is_replaced(load_function, tmp_path, reference):
    load_function()(1)
    [path] = tmp_path.rglob("*.nbi")
    path.write_bytes(pickle.dumps(numba.__version__) + reference)
    assert load_function()(2) == 4


def test_a_full_disk_is_not_an_error(load_function, monkeypatch):
    def fail_to_save(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail_to_save)
    assert load_function()(2) == 4
