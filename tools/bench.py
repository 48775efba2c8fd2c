"""Measures speed and memory on seeded data: python3 tools/bench.py target/release/zhin-inspect

It needs Linux and Node. The data is generated once, into target/bench.
"""

import fcntl
import gzip
import json
import math
import os
import pty
import random
import select
import shutil
import sqlite3
import statistics
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

from fake_bot import Bot, Chat, Step, member

REPOSITORY = Path(__file__).resolve().parent.parent
BINARY = Path(sys.argv[1]).resolve()
MIB = 1 << 20
RUNS = 15
# The terminal hides its cursor at the end of every frame.
FRAME_END = b"\x1b[?25l"
WORDS = "读书 讨论 作者 章节 灯塔 潮汐 等待 补给船 地图 周六 图书室 借阅 the chapter notes 2026 ok ， 。 ？ 📚".split()
NODE_SCRIPT = """
const fs = require('fs'), folder = process.argv[1];
for (const name of fs.readdirSync(folder))
  for (const line of fs.readFileSync(folder + '/' + name, 'utf8').split('\\n')) if (line) JSON.parse(line);
"""


def generate(name: str, rows: int, calls: int, store_mb: int) -> Path:
    """A group of `rows` rows whose last `calls` calls are recorded, among other sessions."""
    root = REPOSITORY / "target/bench" / name
    if (root / "done").exists():
        return root
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(REPOSITORY / "samples/book-club", root, ignore=shutil.ignore_patterns("data"))
    config = root / "zhin.config.yml"
    config.write_text(config.read_text().replace("group: 1k", "group: 8k"))
    rng = random.Random(7)

    def prose(words: int) -> str:
        return "".join(rng.choices(WORDS, k=words))

    bot = Bot(root, BINARY, clock=1_790_000_000_000)
    bot.window = "cold"
    bot.extra_prose = "".join(f"\n - Rule {n} stands in for one of Zhin's: {prose(24)}" for n in range(240))
    people = [member(str(31000 + n), prose(1)) for n in range(12)]

    def play(chat: Chat, traced: bool) -> None:
        steps = [Step("memory_search", {"query": prose(4)}, prose(rng.randint(50, 600)))]
        bot.turn(chat, rng.choice(people), prose(rng.randint(10, 80)), [prose(rng.randint(20, 90)) for _ in range(2)], steps, traced)

    while (root / "data/bot.db").stat().st_size < store_mb * 10**6 - rows * 850:
        other = bot.begin(Chat(f"demo:bot1:group:{bot.new_id()}", "group", "0", "other"))
        for _ in range(100):
            play(other, traced=False)
        bot.db.commit()
    chat = bot.begin(Chat("demo:bot1:group:42", "group", "42", "bench"))
    for turns_left in range(rows // 4, 0, -1):
        traced = turns_left <= math.ceil(calls / 2)
        bot.tick(6 * 86_400 / (calls / 2) if traced else 0)
        play(chat, traced)
    bot.close()
    (root / "done").touch()
    return root


def generate_captured(name: str, copies: int) -> Path:
    """The real bot's day, with every chat held `copies` times under other ids."""
    root = REPOSITORY / "target/bench" / name
    if (root / "done").exists():
        return root
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(REPOSITORY / "tests/data/real-2026-08/day", root)
    db = sqlite3.connect(root / ".zhin/data.sqlite")
    row_columns = {"id", "parent_id", "active_leaf_message_id", "anchor_message_id"}

    def renamed(text: str, copy: int) -> str:
        return text.replace("qq-ride", f"qq-{copy:04}").replace('turnId":"', f'turnId":"{copy}-')

    def moved(column: str, value: str | int | None, copy: int) -> str | int | None:
        if isinstance(value, str):
            return renamed(value, copy)
        return value + 1000 * copy if column in row_columns and value else value

    for table in ["agent_sessions", "agent_messages", "agent_summaries"]:
        rows = db.execute(f"SELECT * FROM {table}")
        columns, originals = [column[0] for column in rows.description], rows.fetchall()
        db.execute(f"DELETE FROM {table}")
        for copy in range(copies):
            for row in originals:
                values = [moved(column, value, copy) for column, value in zip(columns, row)]
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
    db.commit()
    with gzip.open(root / "captured.jsonl.gz", "rt") as day, open(root / "captures.jsonl", "w") as out:
        for line in day:
            capture = json.loads(line)
            for copy in range(copies):
                out.write(json.dumps({**capture, "body": renamed(capture["body"], copy)}, ensure_ascii=False) + "\n")
    (root / "done").touch()
    return root


def capture_flags(root: Path) -> list[str | Path]:
    return ["--captures", root / "captures.jsonl"] if (root / "captures.jsonl").exists() else []


def size(root: Path) -> str:
    traces = sum(path.stat().st_size for path in (root / "data/agent-traces").iterdir())
    return f"{(root / 'data/bot.db').stat().st_size / 1e6:.0f} MB store, {traces / MIB:.1f} MiB of traces"


def median_ms(*commands: list[str | Path]) -> list[float]:
    """The commands take turns, so that a busy moment hits them alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(RUNS):
        for own, command in zip(times, commands):
            started = time.perf_counter()
            # `verify` exits with 1 when it finds a difference.
            assert subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode < 2
            own.append((time.perf_counter() - started) * 1000)
    return [statistics.median(own) for own in times]


def node(root: Path) -> list[str | Path]:
    return ["node", "-e", NODE_SCRIPT, root / "data/agent-traces"]


class Screen:
    """The TUI in a 160x48 pseudo-terminal that answers as a dark one."""

    def __init__(self, root: Path) -> None:
        self.terminal, own_end = pty.openpty()
        fcntl.ioctl(own_end, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8", "COLORFGBG": "15;0"}
        started = time.perf_counter()
        self.process = subprocess.Popen([BINARY, root, *capture_flags(root)], stdin=own_end, stdout=own_end, env=environment, start_new_session=True)
        os.close(own_end)
        self.first_frame_ms = self.wait_for(FRAME_END, started)

    def wait_for(self, text: bytes, started: float) -> float:
        seen = b""
        while text not in seen:
            assert select.select([self.terminal], [], [], 20)[0], f"never saw {text!r}"
            seen += os.read(self.terminal, 1 << 16)
        return (time.perf_counter() - started) * 1000

    def settle(self, seconds: float) -> int:
        """Reads until the screen has been still for a while, and returns the number of frames."""
        seen = b""
        while select.select([self.terminal], [], [], seconds)[0]:
            seen += os.read(self.terminal, 1 << 16)
        return seen.count(FRAME_END)

    def time_keys(self, keys: str) -> str:
        times = []
        for key in keys:
            started = time.perf_counter()
            os.write(self.terminal, key.encode())
            times.append(self.wait_for(FRAME_END, started))
            # A held key repeats about 30 times a second.
            self.settle(0.03)
        return f"{statistics.median(times):.1f} / {sorted(times)[math.ceil(0.99 * len(times)) - 1]:.1f} ms"

    def proc(self, name: str) -> str:
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def visit_every_view(self) -> None:
        for view in "2345678p":
            os.write(self.terminal, view.encode())
            self.settle(1.5)

    def peak_memory(self) -> str:
        peak = next(line for line in self.proc("status").splitlines() if line.startswith("VmHWM"))
        return f"{int(peak.split()[1]) * 1024 / 1e6:.0f} MB"

    def cpu_ticks(self) -> int:
        return sum(map(int, self.proc("stat").split()[13:15]))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def first_frames_ms(*roots: Path) -> list[float]:
    times: list[list[float]] = [[] for _ in roots]
    for _ in range(RUNS):
        for own, root in zip(times, roots):
            screen = Screen(root)
            own.append(screen.first_frame_ms)
            screen.close()
    return [statistics.median(own) for own in times]


def earliest_budget_step_ms(root: Path) -> float:
    """A key pressed on the first frame, before the background has measured any window."""
    times = []
    for _ in range(RUNS):
        screen = Screen(root)
        started = time.perf_counter()
        os.write(screen.terminal, b"-")
        times.append(screen.wait_for(b"projected", started))
        screen.close()
    return statistics.median(times)


def measure_screen(root: Path) -> dict[str, str]:
    screen = Screen(root)
    screen.settle(1.5)
    agents, saves = root / "AGENTS.md", []
    original = agents.read_text()
    for n in range(RUNS):
        started = time.perf_counter()
        agents.write_text(original.replace("每月", "甲乙丙丁"[n % 4] * 2))
        saves.append(screen.wait_for("甲乙丙丁"[n % 4].encode(), started))
        screen.settle(0.1)
    agents.write_text(original)
    screen.settle(0.2)
    results = {
        "Save to redraw, worst": f"{max(saves):.0f} ms",
        "Budget step, p50 / p99": screen.time_keys(("-" * 20 + "+" * 30 + "-" * 10) * 3),
        "Scene change, p50 / p99": screen.time_keys("0" + "s" * 160),
        "Scroll, p50 / p99": screen.time_keys("0\t" + ("j" * 30 + "\x06" * 15 + "\x02" * 15) * 3),
    }
    os.write(screen.terminal, b"+-" * 250)
    results["Frames for 500 keys at once"] = str(screen.settle(0.5))
    screen.visit_every_view()
    before = screen.cpu_ticks()
    time.sleep(3)
    results["CPU ticks in 3 idle seconds"] = str(screen.cpu_ticks() - before)
    results["Peak memory, after every view"] = screen.peak_memory()
    screen.close()
    results["Budget step on the first frame, median"] = f"{earliest_budget_step_ms(root):.0f} ms"
    return results


def measure_captures() -> None:
    small, large = generate_captured("captured-once", 1), generate_captured("captured-often", 10)
    sizes = [f"{(root / 'captures.jsonl').stat().st_size / MIB:.1f} MiB" for root in (small, large)]
    few, many = median_ms(*([BINARY, "--cwd", root, "verify", *capture_flags(root)] for root in (small, large)))
    print(f"verify: {sizes[0]} {few:.0f} ms; {sizes[1]} {many:.0f} ms; {many / few:.1f} times as long")
    screen = Screen(large)
    screen.settle(3)
    screen.visit_every_view()
    print(f"{sizes[1]} of captures: first frame {first_frames_ms(large)[0]:.0f} ms; peak memory {screen.peak_memory()}")
    screen.close()


def main() -> None:
    measure_captures()
    usual, large, turns = generate("usual", 500, 84, 10), generate("large", 5_000, 890, 100), generate("135-calls", 500, 135, 10)
    short, long = generate("1000-rows", 1_000, 0, 0), generate("10000-rows", 10_000, 0, 0)
    ours, theirs = median_ms([BINARY, "--cwd", large, "usage", "--since", "2026-01-01", "--json"], node(large))
    print(f"usage, {size(large)}: {ours:.0f} ms; Node {theirs:.0f} ms; {theirs / ours:.1f} times as fast")
    why, diff, theirs = median_ms([BINARY, "--cwd", turns, "why"], [BINARY, "--cwd", turns, "diff"], node(turns))
    print(f"135 calls, {size(turns)}: why {why:.0f} ms; diff {diff:.0f} ms; Node {theirs:.0f} ms")
    few, many = median_ms([BINARY, "--cwd", short, "replay"], [BINARY, "--cwd", long, "replay"])
    print(f"replay: 1,000 rows {few:.0f} ms; 10,000 rows {many:.0f} ms; {many / few:.1f} times as long")
    columns = [measure_screen(usual), measure_screen(large)]
    print(f"| | {size(usual)} | {size(large)} |\n|---|---|---|")
    print("| First frame, median | {:.1f} ms | {:.1f} ms |".format(*first_frames_ms(usual, large)))
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]} | {columns[1][name]} |")


if __name__ == "__main__":
    main()
