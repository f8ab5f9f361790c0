import shutil
import subprocess
import sys

from inference import compiling

LOOP = """
from background.constants import ANSWER
from compiling import announcing_compilation, kernel

@kernel
def answer():
    return ANSWER

with announcing_compilation(), announcing_compilation():
    print(answer())
"""


def test_a_kernel_is_compiled_once_aloud_and_again_when_another_file_is_upgraded(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "background").mkdir()

    def start(answer):
        (tmp_path / "background" / "constants.py").write_text(f"ANSWER = {answer}")
        command = [sys.executable, "-B", "loop.py"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return int(done.stdout), done.stderr.count("Compiling")

    assert [start(1), start(1), start(2)] == [(1, 1), (1, 0), (2, 1)]
