"""Seeded, invented bots. Each is generated once, into target/bench."""

import functools
import gzip
import json
import math
import random
import shutil
import sqlite3
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

from fake_bot import TOOLS, Bot, Chat, Json, Step, compact, member

from .timing import BINARY, FOLDER, REPOSITORY

WORDS = "读书 讨论 作者 章节 灯塔 潮汐 等待 补给船 地图 周六 图书室 借阅 the chapter notes 2026 ok ， 。 ？ 📚".split()
START = 1_790_000_000_000
PEOPLE = [member(str(31000 + n), WORDS[n]) for n in range(12)]
rng = random.Random()


def prose(words: int) -> str:
    return "".join(rng.choices(WORDS, k=words))


def once(fill: Callable[..., None]) -> Callable[..., Path]:
    @functools.wraps(fill)
    def generated(*sizes: int) -> Path:
        root = FOLDER / "-".join([fill.__name__, *map(str, sizes)])
        if not (root / "done").exists():
            shutil.rmtree(root, ignore_errors=True)
            rng.seed(7)
            fill(root, *sizes)
            (root / "done").touch()
        return root

    return generated


def new_bot(root: Path, budget: str = "8k", rules: int = 240) -> Bot:
    shutil.copytree(REPOSITORY / "samples/book-club", root, ignore=shutil.ignore_patterns("data"))
    config = root / "zhin.config.yml"
    config.write_text(config.read_text().replace("group: 1k", f"group: {budget}"))
    bot = Bot(root, BINARY, clock=START)
    bot.window = "cold"
    bot.extra_prose = "".join(f"\n - Rule {n} stands in for one of Zhin's: {prose(24)}" for n in range(rules))
    return bot


def group(bot: Bot, number: str) -> Chat:
    return bot.begin(Chat(f"demo:bot1:group:{number}", "group", number, f"group {number}"))


def play(bot: Bot, chat: Chat, traced: bool = True, calls: int = 2, longest_result: int = 600) -> None:
    steps = [Step("memory_search", {"query": prose(4)}, prose(rng.randint(50, longest_result))) for _ in range(calls - 1)]
    bot.turn(chat, rng.choice(PEOPLE), prose(rng.randint(10, 80)), [prose(rng.randint(20, 90)) for _ in range(2)], steps, traced)


def traces(root: Path) -> list[Path]:
    return sorted((root / "data/agent-traces").iterdir())


@once
def session(root: Path, rows: int, calls: int, store_mb: int) -> None:
    """A group of `rows` rows whose last `calls` calls are recorded, among other sessions."""
    bot = new_bot(root)
    while (root / "data/bot.db").stat().st_size < store_mb * 10**6 - rows * 850:
        other = group(bot, bot.new_id())
        for _ in range(100):
            play(bot, other, traced=False)
        bot.db.commit()
    chat = group(bot, "42")
    for turns_left in range(rows // 4, 0, -1):
        traced = turns_left <= math.ceil(calls / 2)
        bot.tick(6 * 86_400 / (calls / 2) if traced else 0)
        play(bot, chat, traced)
    bot.close()


@once
def in_wal_mode(root: Path, *sizes: int) -> None:
    shutil.copytree(session(*sizes), root)
    db = sqlite3.connect(root / "data/bot.db")
    db.execute("PRAGMA journal_mode = WAL")
    db.close()


@once
def growing(root: Path, turns: int, calls_a_turn: int) -> None:
    """Every call has 24 tools, and no budget holds the history back."""
    bot = new_bot(root, budget="0")
    chat = group(bot, "42")
    for n in range(18):
        TOOLS[f"tool_{n}"] = (prose(220), [f"parameter_{place}" for place in range(8)])
        chat.loaded.append(f"tool_{n}")
    for _ in range(turns):
        play(bot, chat, calls=calls_a_turn)
    bot.close()


def multiply_rows(db: sqlite3.Connection, copies: int, renamed: Callable[[str, int], str]) -> None:
    row_columns = {"id", "parent_id", "active_leaf_message_id", "anchor_message_id"}

    def moved(column: str, value: str | int | None, copy: int) -> str | int | None:
        if isinstance(value, str):
            return renamed(value, copy)
        return value + 100_000 * copy if column in row_columns and value else value

    for table in ["agent_sessions", "agent_messages", "agent_summaries"]:
        rows = db.execute(f"SELECT * FROM {table}")
        columns, originals = [column[0] for column in rows.description], rows.fetchall()
        db.execute(f"DELETE FROM {table}")
        for copy in range(copies):
            for row in originals:
                values = [moved(column, value, copy) for column, value in zip(columns, row)]
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
    db.commit()


def live_two_weeks(root: Path, start: int) -> None:
    """700 recorded turns of 16 chats."""
    bot = new_bot(root, budget="4k", rules=110)
    bot.clock = start
    chats = [group(bot, str(100 + n)) for n in range(16)]
    for _ in range(700):
        bot.tick(1_510)
        play(bot, rng.choice(chats))
    bot.close()


@once
def fortnight(root: Path, copies: int) -> None:
    """Those two weeks, held `copies` times under other ids."""
    if copies == 1:
        return live_two_weeks(root, START)

    def renamed(text: str, copy: int) -> str:
        return text.replace(":bot1:", f":bot{copy}:").replace('turnId":"', f'turnId":"{copy}-').replace('turn_id":"', f'turn_id":"{copy}-')

    shutil.copytree(fortnight(1), root)
    multiply_rows(sqlite3.connect(root / "data/bot.db"), copies, renamed)
    for path in traces(root):
        day = path.read_text()
        path.write_text("".join(renamed(day, copy) for copy in range(copies)))


@once
def captured(root: Path, copies: int) -> None:
    """The real bot's day, with every chat held `copies` times under other ids."""

    def renamed(text: str, copy: int) -> str:
        return text.replace("qq-ride", f"qq-{copy:04}").replace('turnId":"', f'turnId":"{copy}-')

    shutil.copytree(REPOSITORY / "tests/data/real-2026-08/day", root)
    multiply_rows(sqlite3.connect(root / ".zhin/data.sqlite"), copies, renamed)
    with gzip.open(root / "captured.jsonl.gz", "rt") as day, open(root / "captures.jsonl", "w") as out:
        for capture in map(json.loads, day):
            for copy in range(copies):
                print(compact({**capture, "body": renamed(capture["body"], copy)}), file=out)


@once
def tapped(root: Path, copies: int) -> None:
    """The same in eight files, as `tap` parts what it keeps."""
    shutil.copytree(captured(copies), root, ignore=shutil.ignore_patterns("captures.jsonl", "done"))
    (root / "tapped").mkdir()
    whole = captured(copies) / "captures.jsonl"
    with open(whole, "rb") as lines:
        for part in range(1, 9):
            (root / f"tapped/tap-2026-08-30-{part:04}.jsonl").write_bytes(b"".join(lines.readlines(whole.stat().st_size // 8 + 1)))


def records(root: Path) -> list[Json]:
    return [json.loads(line) for path in traces(root) for line in path.read_text().split("\n") if line]


@once
def counts_only(root: Path, calls: int) -> None:
    """The same calls in one file of traces without bodies, and in one file as ccusage reads them."""
    models = records(session(500, 84, 10))
    for record in models:
        for request in record["requests"]:
            del request["body"]
            request["body_status"] = "disabled"
        record["timeline"] += [{"at_ms": 900 + n, "kind": "tool_result", "detail": prose(14)} for n in range(15)]
    for folder in ["data/agent-traces", "claude/projects/bot"]:
        (root / folder).mkdir(parents=True)
    with open(root / "data/agent-traces/2026-09-22.jsonl", "w") as ours, open(root / "claude/projects/bot/day.jsonl", "w") as theirs:
        for turn in range(calls // 2):
            record = {**models[turn % len(models)], "turn_id": f"turn-{turn}", "session_key": f"demo:bot1:group:{turn % 16}", "started_at": START + 40_000_000 + turn * 1_000}
            print(compact(record), file=ours)
            time = datetime.fromtimestamp(record["started_at"] / 1000, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")
            for index, call in enumerate(record["model_calls"]):
                usage = {"input_tokens": call["prompt_tokens"] - call["cache_read_tokens"], "output_tokens": 40, "cache_creation_input_tokens": 0, "cache_read_input_tokens": call["cache_read_tokens"]}
                message = {"id": f"msg_{turn}_{index}", "role": "assistant", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": prose(29)}], "usage": usage}
                print(compact({"type": "assistant", "sessionId": f"s{turn % 16}", "version": "2.0.0", "requestId": f"req_{turn}_{index}", "timestamp": time, "message": message}), file=theirs)


@once
def as_chat_bodies(root: Path, *sizes: int) -> None:
    """The calls of `growing`, as tokenprof reads them."""

    def chat_messages(message: Json) -> list[Json]:
        parts = [{"type": "text", "text": message["content"]}] if isinstance(message["content"], str) else message["content"]
        if message["role"] == "tool":
            return [{"role": "tool", "tool_call_id": part["toolCallId"], "content": part["output"]["value"]} for part in parts]
        calls = [{"id": part["toolCallId"], "type": "function", "function": {"name": part["toolName"], "arguments": compact(part["input"])}} for part in parts if part["type"] == "tool-call"]
        return [{"role": message["role"], "content": "".join(part.get("text", "") for part in parts), **({"tool_calls": calls} if calls else {})}]

    root.mkdir()
    with open(root / "bodies.jsonl", "w") as out:
        for request in (request for record in records(growing(*sizes)) for request in record["requests"]):
            body = request["body"]
            messages = [{"role": "system", "content": body["system"]}, *(one for message in body["messages"] for one in chat_messages(message))]
            tools = [{"type": "function", "function": {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}} for tool in body["tools"]]
            print(compact({"model": request["model"], "messages": messages, "tools": tools}), file=out)
