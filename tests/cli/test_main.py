import os
import subprocess
import sys

from tests.serving import jpeg


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path):
    """On Windows, output that goes to a file or a pipe is in a legacy encoding."""
    (tmp_path / "disc.jpg").write_bytes(jpeg())
    arguments = ["simulate", "disc.jpg", "--region", "購入=0,0,100,100", "--out", "gaze.csv"]
    finished = subprocess.run(
        [sys.executable, "-m", "streamer", *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert rb"\u8cfc\u5165" in finished.stdout
    assert "購入" in (tmp_path / "gaze.regions.csv").read_text("utf-8")
