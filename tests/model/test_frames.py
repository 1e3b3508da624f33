import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.root


@pytest.mark.parametrize("where", ["local", "cluster"])
def test_scoring_in_rdataframe(tmp_path, where):
    subprocess.run([sys.executable, Path(__file__).with_name("in_frames.py"), where], cwd=tmp_path, check=True)
