"""The floating-point operations that a core can do, and those that an x86-64 library does."""

import re
import subprocess
from pathlib import Path

# A line of objdump's that adds, multiplies, divides or takes a root, in double precision.
_ARITHMETIC = re.compile(
    r"^ *(\w+):\tv?(fn?m(?:add|sub)\d+|add|sub|mul|div|sqrt)([ps])d .*%([xyz])mm\d+(?: *#.*)?$",
    re.MULTILINE,
)
_LANES = {"x": 2, "y": 4, "z": 8}


def peak_flops(folder: Path) -> float:
    """A second, on one core."""
    source, program = Path(__file__).with_name("peak_flops.cpp"), folder / "peak_flops"
    subprocess.run(["g++", "-O2", "-march=native", source, "-o", program], check=True)
    return float(subprocess.check_output([program]))


def counting_command(profile: Path) -> list[str]:
    """What to put before a command, so that it writes the profile that `executed_flops` reads."""
    options = ["dump-instr=yes", "dump-line=no", "compress-pos=no", "compress-strings=no"]
    options += ["tool=callgrind", f"callgrind-out-file={profile}"]
    return ["valgrind", *(f"--{option}" for option in options)]


def executed_flops(profile: Path, library: Path) -> int:
    """A fused multiply-add counts as two, a division or a root as one, and a comparison as none."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", library], text=True)
    flops = {
        int(address, 16): (2 if name[0] == "f" else 1) * (_LANES[register] if form == "p" else 1)
        for address, name, form, register in _ARITHMETIC.findall(listing)
    }
    total, inside = 0, False
    lines = iter(profile.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            inside = line.endswith(library.name)
        elif line.startswith("calls="):
            next(lines)  # the cost of the whole call, which its own lines repeat
        elif inside and line.startswith("0x"):
            address, count = line.split()
            total += flops.get(int(address, 16), 0) * int(count)
    return total
