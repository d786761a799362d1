"""Runs clang-tidy once on each C and C++ source of a build folder.

The vectorized sources are compiled once for each instruction set, and clang-tidy would check
every copy. This keeps the baseline one, which exists on every processor.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def main(build_folder: Path) -> int:
    commands = json.loads((build_folder / "compile_commands.json").read_text())
    commands.sort(key=lambda entry: "DMNKIT_ISA=baseline" in entry["command"])
    once = {entry["file"]: entry for entry in commands if entry["file"].endswith((".c", ".cpp"))}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(once.values())))
        options = ["-quiet", "-p", folder, "-extra-arg=-Wno-unknown-warning-option"]
        return subprocess.call(["run-clang-tidy.py", *options])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
