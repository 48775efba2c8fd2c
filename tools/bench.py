"""Measures speed and memory on seeded data: python3 tools/bench.py target/release/zhin-inspect

It needs Linux and Node. The data is generated once, into target/bench.
"""

import fcntl
import math
import os
import pty
import random
import select
import shutil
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


def size(root: Path) -> str:
    traces = sum(path.stat().st_size for path in (root / "data/agent-traces").iterdir())
    return f"{(root / 'data/bot.db').stat().st_size / 1e6:.0f} MB store, {traces / MIB:.1f} MiB of traces"


def median_ms(*commands: list[str | Path]) -> list[float]:
    """The commands take turns, so that a busy moment hits them alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(RUNS):
        for own, command in zip(times, commands):
            started = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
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
        self.process = subprocess.Popen([BINARY, root], stdin=own_end, stdout=own_end, env=environment, start_new_session=True)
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
    for view in "2345678p":
        os.write(screen.terminal, view.encode())
        screen.settle(1.5)
    before = screen.cpu_ticks()
    time.sleep(3)
    results["CPU ticks in 3 idle seconds"] = str(screen.cpu_ticks() - before)
    peak = next(line for line in screen.proc("status").splitlines() if line.startswith("VmHWM"))
    results["Peak memory, after every view"] = f"{int(peak.split()[1]) * 1024 / 1e6:.0f} MB"
    screen.close()
    results["Budget step on the first frame, median"] = f"{earliest_budget_step_ms(root):.0f} ms"
    return results


def main() -> None:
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
