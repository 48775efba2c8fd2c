"""Commands, by themselves and beside their peers."""

import json
import os
import shutil
import subprocess
import sys

from . import data
from .timing import BINARY, CACHE, FOLDER, Command, median_ms, megabytes, ours, peak_mb

PEERS = FOLDER / "peers"
USAGE = "usage --since 2026-01-01 --json"
WEEK = "--since 2026-09-28 --until 2026-10-06"


def install_peers() -> None:
    if not (PEERS / "venv/bin/tokenprof").exists():
        subprocess.run(["npm", "install", "--prefix", PEERS, "ccusage@20.0.24"], check=True)
        subprocess.run([sys.executable, "-m", "venv", PEERS / "venv"], check=True)
        subprocess.run([PEERS / "venv/bin/pip", "install", "tokenprof==0.1.0"], check=True)


def answer(command: Command) -> data.Json:
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def peers() -> None:
    install_peers()
    root = data.counts_only(100_000)
    os.environ["CLAUDE_CONFIG_DIR"] = str(root / "claude")
    ccusage: Command = [PEERS / "node_modules/.bin/ccusage", "claude", "daily", "--offline", "--json"]
    totals = answer(ccusage)["totals"]
    assert totals["inputTokens"] + totals["cacheReadTokens"] == sum(day["input_tokens"] for day in answer(ours(root, USAGE))["days"])
    own, theirs = median_ms(ours(root, USAGE), ccusage)
    print(f"usage, {megabytes(*data.traces(root))}: {own:.0f} ms; ccusage, {megabytes(root / 'claude/projects/bot/day.jsonl')}: {theirs:.0f} ms; {theirs / own:.1f} times as fast")

    root = data.growing(17, 8)
    timeline = ours(root, "timeline --json")
    tokenprof: Command = [PEERS / "venv/bin/tokenprof", "analyze", data.as_chat_bodies(17, 8) / "bodies.jsonl", "--format", "json"]
    assert len(answer(timeline)["calls"]) == len(answer(tokenprof)["turns"]) == 136
    own, theirs = median_ms(timeline, tokenprof)
    print(f"timeline, {megabytes(*data.traces(root))}: {own:.0f} ms; tokenprof {theirs:.0f} ms; {theirs / own:.1f} times as fast")


def one_session() -> None:
    usual, large = data.session(500, 84, 10), data.session(5_000, 890, 100)
    short = data.session(5_000, 84, 100)
    few, many = median_ms(ours(short, "show"), ours(large, "show"))
    print(f"show: {megabytes(*data.traces(short))} {few:.0f} ms; {megabytes(*data.traces(large))} {many:.0f} ms; {many / few:.1f} times as long")
    print("why {:.0f} ms; diff {:.0f} ms".format(*median_ms(ours(usual, "why"), ours(usual, "diff"))))
    print(f"replay, {megabytes(*data.traces(large))}: {median_ms(ours(large, 'replay'), runs=5)[0]:.0f} ms")
    long_turn = data.growing(1, 210)
    why, html = (peak_mb(ours(long_turn, words)) for words in ["why", "show --format html"])
    print(f"210 calls, {megabytes(*data.traces(long_turn))}: why {why:.0f} MB; HTML {html:.0f} MB")
    few, many = median_ms(ours(data.captured(1), "verify"), ours(data.captured(10), "verify"), runs=5)
    print(f"verify: {megabytes(data.captured(1) / 'captures.jsonl')} {few:.0f} ms; ten times that {many:.0f} ms")


def beside_captures() -> None:
    """As many as `tap` keeps by default."""
    root = data.tapped(147)
    show, sessions = ([*ours(root, words), "--captures", root / "tapped"] for words in ["show", "sessions"])
    shutil.rmtree(CACHE, ignore_errors=True)
    print(f"{megabytes(*(root / 'tapped').iterdir())}: the first command {median_ms(show, runs=1)[0]:.0f} ms")
    print("then show {:.0f} ms; sessions {:.0f} ms; {:.0f} MB".format(*median_ms(show, sessions), peak_mb(show)))


def whole_bot() -> None:
    small, large = data.fortnight(1), data.fortnight(10)
    print(f"16 chats, {megabytes(*data.traces(small), small / 'data/bot.db')}, and ten times that")
    for words in [f"overview {WEEK}", "find 灯塔潮汐等待", f"why {WEEK}", "replay --all", f"plan {WEEK} --budget group=2k --model deepseek-v4-pro"]:
        few, many = median_ms(ours(small, words), ours(large, words), runs=5)
        print(f"{words}: {few:.0f} ms, {peak_mb(ours(small, words)):.0f} MB; {many / few:.1f} times as long")


def export() -> None:
    """A week, with the week before that comes along."""
    for root in [data.fortnight(1), data.fortnight(10)]:
        packed = FOLDER / "week.zip"
        write: Command = [*ours(root, f"export {WEEK} -o"), packed]
        written = median_ms(write, runs=5)[0]
        show: Command = [BINARY, "show", "--from", packed]
        print(f"{megabytes(*data.traces(root), root / 'data/bot.db')} into {megabytes(packed)}: export {written:.0f} ms, {peak_mb(write):.0f} MB; show --from {median_ms(show)[0]:.0f} ms, {peak_mb(show):.0f} MB")
        print(f"  with --redact {median_ms([*write, '--redact'], runs=3)[0]:.0f} ms")
