import os
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import skimage.data
from PIL import Image

from sklearn_lowrank.cli import main


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Run the command in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def run_main(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit_request:
            status = exit_request.code
        out, err = capsys.readouterr()
        errors = [line for line in err.splitlines() if line.startswith("error: ")]
        return SimpleNamespace(status=status, out=out, err=err, errors=errors)

    return run_main


@pytest.fixture
def save_image(tmp_path):
    """Save an image; by default a small photograph that differs with ``seed``."""
    photo = skimage.data.chelsea()[::4, ::4]

    def write_image(name, pixels=None, *, seed=0, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.roll(photo, 3 * seed, axis=1) if pixels is None else pixels
        Image.fromarray(pixels).save(path, **options)
        return path

    return write_image


@pytest.fixture
def pipe_bytes(tmp_path):
    """Return a named pipe from which the given bytes can be read once."""

    def create_pipe(data):
        path = tmp_path / f"pipe{len(list(tmp_path.glob('pipe*')))}"
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
        return path

    return create_pipe
