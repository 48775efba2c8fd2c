"""Timing commands, and reading a process's memory."""

import math
import os
import statistics
import subprocess
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ZHIN_INSPECT", REPOSITORY / "target/release/zhin-inspect")).resolve()
FOLDER = REPOSITORY / "target/bench"
CACHE = FOLDER / "cache"
RUNS = 15

os.environ["XDG_CACHE_HOME"] = str(CACHE)

Command = list[str | Path]


def ours(root: Path, words: str = "") -> Command:
    captures: Command = ["--captures", root / "captures.jsonl"] if (root / "captures.jsonl").exists() else []
    return [BINARY, "--cwd", root, *captures, *words.split()]


def median_ms(*commands: Command, runs: int = RUNS) -> list[float]:
    """The commands take turns, so that a busy moment hits them alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for own, command in zip(times, commands):
            started = time.perf_counter()
            code = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
            own.append((time.perf_counter() - started) * 1000)
            assert code == 0 or (code == 1 and "verify" in command), command
    return [statistics.median(own) for own in times]


def peak_mb(command: Command) -> float:
    """GNU time starts it, since a child of this process would inherit its peak."""
    timed = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return int(timed.stderr.split()[-1]) * 1024 / 1e6


def memory_mb(pid: int, field: str) -> float:
    line = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6


def p50_and_p99(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} / {sorted(times)[math.ceil(0.99 * len(times)) - 1]:.1f} ms"


def megabytes(*paths: Path) -> str:
    return f"{sum(path.stat().st_size for path in paths) / 1e6:.1f} MB"
