"""The TUI in a pseudo-terminal."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from . import data
from .timing import RUNS, megabytes, memory_mb, ours, p50_and_p99

# The terminal hides its cursor at the end of every frame.
FRAME_END = b"\x1b[?25l"
WHERE_IS_THE_CURSOR = b"\x1b[6n"
# The keys that open the pages of each kind.
ON_WHAT_WAS_SENT = "2345p\x1b"
ON_TURNS_RUN_AGAIN = "2w6"


class Screen:
    """The TUI in a 160x48 pseudo-terminal that answers as a dark one."""

    def __init__(self, root: Path) -> None:
        self.terminal, own_end = pty.openpty()
        fcntl.ioctl(own_end, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8", "COLORFGBG": "15;0"}
        started = time.perf_counter()
        self.process = subprocess.Popen(ours(root), stdin=own_end, stdout=own_end, env=environment, start_new_session=True)
        os.close(own_end)
        self.first_frame_ms = self.wait_for(FRAME_END, started)

    def wait_for(self, text: bytes, started: float) -> float:
        seen = b""
        while text not in seen:
            assert select.select([self.terminal], [], [], 20)[0], f"never saw {text!r}"
            read = os.read(self.terminal, 1 << 16)
            os.write(self.terminal, b"\x1b[1;2R" * read.count(WHERE_IS_THE_CURSOR))
            seen += read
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
        return p50_and_p99(times)

    def visit(self, keys: str) -> None:
        for key in keys:
            os.write(self.terminal, key.encode())
            self.settle(1.5)

    def peak_memory(self) -> str:
        return f"{memory_mb(self.process.pid, 'VmHWM'):.0f} MB"

    def cpu_ms(self) -> int:
        ticks = sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]))
        return ticks * 1000 // os.sysconf("SC_CLK_TCK")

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
        times.append(screen.wait_for(b"rebuilt", started))
        screen.close()
    return statistics.median(times)


def measure_screen(root: Path) -> dict[str, str]:
    screen = Screen(root)
    screen.settle(1.5)
    os.write(screen.terminal, "/每月\r\t".encode())
    screen.settle(0.2)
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
    screen.visit(ON_WHAT_WAS_SENT)
    results["Peak memory, after the pages on what was sent"] = screen.peak_memory()
    screen.visit(ON_TURNS_RUN_AGAIN)
    before = screen.cpu_ms()
    time.sleep(3)
    results["CPU in 3 idle seconds"] = f"{screen.cpu_ms() - before} ms"
    results["Peak memory, after the period's Why and Plan too"] = screen.peak_memory()
    screen.close()
    results["Budget step on the first frame, median"] = f"{earliest_budget_step_ms(root):.0f} ms"
    return results


def keys() -> None:
    usual, large = data.session(500, 84, 10), data.session(5_000, 890, 100)
    columns = [measure_screen(usual), measure_screen(large)]
    sizes = [f"{megabytes(root / 'data/bot.db')} store, {megabytes(*data.traces(root))} of traces" for root in (usual, large)]
    print(f"| | {sizes[0]} | {sizes[1]} |\n|---|---|---|")
    first = first_frames_ms(usual, large, data.in_wal_mode(500, 84, 10), data.in_wal_mode(5_000, 890, 100))
    print("| First frame, median | {:.1f} ms | {:.1f} ms |\n| The same in WAL mode | {:.1f} ms | {:.1f} ms |".format(*first))
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]} | {columns[1][name]} |")
    captured = data.captured(10)
    screen = Screen(captured)
    screen.settle(3)
    screen.visit(ON_WHAT_WAS_SENT + ON_TURNS_RUN_AGAIN)
    print(f"{megabytes(captured / 'captures.jsonl')} of captures: first frame {first_frames_ms(captured)[0]:.0f} ms; peak memory {screen.peak_memory()}")
    screen.close()


def price_of_a_save() -> None:
    """From a save, or a step of the budget, until the frame has its price."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "bot")
        # The screen prices the last seven days, so these must end today.
        data.rng.seed(7)
        data.live_two_weeks(root, int((time.time() - 14 * 86_400) * 1000))
        agents = root / "AGENTS.md"
        original = agents.read_text()
        saves, steps = [], []
        for _ in range(RUNS):
            screen = Screen(root)
            screen.settle(1.5)
            started = time.perf_counter()
            agents.write_text(f"{original}\n# 书单\n\n{data.prose(400)}\n")
            saves.append(screen.wait_for(b"month", started))
            screen.close()
            agents.write_text(original)
            screen = Screen(root)
            screen.settle(1.5)
            started = time.perf_counter()
            os.write(screen.terminal, b"+")
            steps.append(screen.wait_for(b"month", started))
            screen.close()
        for name, times in [("A save", saves), ("A step of the budget", steps)]:
            print(f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def beside_a_writer(minutes: int) -> None:
    """A recorded turn arrives about twice a second, and the view changes after every tenth."""
    with tempfile.TemporaryDirectory() as folder:
        bot = data.new_bot(Path(folder, "bot"))
        chats = [data.group(bot, str(number)) for number in range(8)]
        for turn in range(400):
            data.play(bot, chats[turn % 8], traced=turn >= 392)
        bot.db.commit()
        screen = Screen(bot.root)
        started, turns, memory = time.monotonic(), 0, []
        while len(memory) < minutes:
            if turns % 10 == 0:
                os.write(screen.terminal, b"123456"[turns // 10 % 6 :][:1])
            data.play(bot, chats[turns % 8])
            bot.db.commit()
            screen.settle(0.4)
            turns += 1
            if time.monotonic() - started > 60 * (len(memory) + 1):
                memory.append(f"{memory_mb(screen.process.pid, 'VmRSS'):.0f}")
        print(f"{turns} turns, {megabytes(*data.traces(bot.root))} of traces; MB after each minute: {' '.join(memory)}")
        screen.close()


def arrival() -> None:
    """The CPU that a view takes to open, and then to take in a turn, on 100 recorded turns."""
    with tempfile.TemporaryDirectory() as folder:
        bot = data.new_bot(Path(folder, "bot"))
        chat = data.group(bot, "42")
        for _ in range(100):
            data.play(bot, chat)
        bot.db.commit()
        screen = Screen(bot.root)
        screen.settle(1.5)
        for name, key in [("request", b"1"), ("chat", b"3"), ("plan", b"6")]:
            before = screen.cpu_ms()
            os.write(screen.terminal, key)
            screen.settle(1.5)
            opened = screen.cpu_ms()
            for _ in range(10):
                data.play(bot, chat)
                bot.db.commit()
                screen.settle(0.7)
            print(f"{name}: {opened - before} ms to open; {(screen.cpu_ms() - opened) / 10:.0f} ms for each new turn")
        screen.close()
