"""Writes samples/demo again: python3 tools/make_demo.py target/release/zhin-inspect

It needs the zstd command. The bill rises for two reasons: a reading list is pasted into AGENTS.md,
and one group starts to have long reviews fetched. That group's bot also forgets a change of place.
"""

import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from demo import prompt, talk
from fake_bot import CHAT_TOOLS, MASTER_TOOLS, SEPARATOR, Bot, Chat, Json, Step, compact, estimate, member

DEMO = Path(__file__).resolve().parent.parent / "samples/demo"
HOUR, DAY = 3_600_000, 86_400_000
FIRST_MIDNIGHT = 1_793_462_400_000
DAYS, COUNTED_DAYS, TRACED_DAYS, RISEN_DAYS, MOVED_DAYS = 20, 15, 7, 5, 3
CACHE_LIFE = 300_000
LIST_HEADING = "\n## 年度书单\n"
PEOPLE = [member(str(31001 + n), name) for n, name in enumerate(["林晚", "Otto", "阿梅", "老周", "小满", "Mia", "江小岚", "大飞"])]
MASTER = member("30001", "沈青", authorization="master")
rng = random.Random(13)


class Club(Bot):
    """A bot with a prompt of real proportions, whose provider caches as Anthropic's guide says."""

    provider, model, tool_index = "anthropic", "claude-sonnet-4-6", prompt.TOOL_INDEX

    def __init__(self, root: Path, binary: Path) -> None:
        super().__init__(root, binary, FIRST_MIDNIGHT)
        self.cached_until: dict[int, int] = {}

    def sections(self, chat: Chat, shown: Json) -> list[tuple[str, str, int, str]]:
        own_skills = [line for line in shown["request"]["system"].split("## Available skills\n")[1].splitlines() if line.startswith("- ")]
        skills = "## Available skills\nRead one with load_skill before you do its job.\n" + "\n".join(sorted(own_skills + prompt.PLUGIN_SKILLS))
        texts = {"§1b_critical_rules": prompt.RULES, "§4_security": prompt.SECURITY, "§1c_workflow": prompt.WORKFLOW,
                 "§1d_model_style": prompt.STYLE, "§3_tools": prompt.ORCHESTRATION, "§11_capabilities": skills}
        return [(id, kind, weight, texts.get(id, text)) for id, kind, weight, text in super().sections(chat, shown)]

    def body(self, chat: Chat, scene: str, sections: list[str], messages: list[Json]) -> Json:
        names = CHAT_TOOLS + ["find_book", "lend_book", "make_poster", "plan_meetup"] + (MASTER_TOOLS if scene == "master-private" else []) + chat.loaded
        tools = [{"name": name, "description": prompt.TOOLS[name][0], "input_schema": prompt.TOOLS[name][1]} for name in sorted(names)]
        system = SEPARATOR.join([*sections[:-1], prompt.REPLY]) + "\n\n" + sections[-1]
        return {"system": system, "messages": messages, "tools": tools, "output_schema": prompt.OUTPUT_SCHEMA}

    def counts(self, chat: Chat, body: Json, answer: Json) -> Json:
        stable, scene = body["system"].rsplit("\n\n", 1)
        pieces = [compact(body["tools"]), compact(body["output_schema"]) + stable, scene]
        markers, ends = [1, 2], []
        for message in body["messages"]:
            parts = message["content"] if isinstance(message["content"], list) else [{"text": message["content"]}]
            texts = [part.get("text") or compact(part.get("input") or part["output"]["value"]) for part in parts]
            has_tail = any("[Host context]" in text for text in texts)
            ends.append(len(pieces) + (1 if has_tail else len(texts)))
            pieces += texts
        replies = [at for at, message in enumerate(body["messages"]) if message["role"] == "assistant"]
        markers += [ends[at - 1] for at in replies[-1:]] + [ends[-1]]

        def tokens(end: int) -> int:
            return int(sum(estimate(piece) + 3 for piece in pieces[:end]) * 1.06)

        keys = [hash(tuple(pieces[:end])) for end in range(ends[-1] + 1)]
        hit = max((end for end, key in enumerate(keys) if self.cached_until.get(key, 0) > self.clock), default=0)
        self.cached_until.update({keys[end]: self.clock + CACHE_LIFE for end in [*markers, hit]})
        return {"input": tokens(len(pieces)), "cacheRead": tokens(hit), "cacheWrite": tokens(ends[-1]) - tokens(hit), "output": estimate(compact(answer))}

    def say(self, chat: Chat, speaker: Json, exchange: talk.Exchange, traced: bool, overheard: list[str] | None) -> Json:
        steps = exchange.steps
        if any(step.tool == "web_fetch" for step in steps) and "web_fetch" not in chat.loaded:
            steps = [Step("load_tool", {"name": "web_fetch"}, "Loaded: web_fetch", loads="web_fetch"), *steps]
        return self.turn(chat, speaker, exchange.words, exchange.bubbles, steps, traced, overheard=overheard)


def deck(shelf: list[talk.Book], topics=talk.about_book) -> Iterator[talk.Exchange]:
    """Every topic of every book once, in any order, and then again in other words."""
    while True:
        cards = [card for book in shelf for card in topics(book, rng.choice([other for other in shelf if other != book]), rng)]
        yield from rng.sample(cards, len(cards))


def live(bot: Club, agents: Path) -> None:
    def group(id: str, name: str) -> Chat:
        return bot.begin(Chat(f"demo:bot1:group:{id}", "group", id, name))

    def private(who: Json) -> Chat:
        return bot.begin(Chat(f"demo:bot1:private:{who['subjectId']}", "private", who["subjectId"], who["displayName"]))

    club, novels, chores = group("42", "周末读书会"), deck(talk.NOVELS), cycle(talk.CHORES)
    # The hour at which a chat wakes, its speakers, its topics and its turns.
    day = [
        (8, private(MASTER), [MASTER], chores, 1),
        (10, group("71", "二手书交换群"), PEOPLE, deck(talk.ALL_BOOKS, talk.swaps), 2),
        (12, club, PEOPLE, novels, 3),
        (15, private(PEOPLE[1]), [PEOPLE[1]], deck(talk.NOVELS + talk.FUTURES), 1),
        (17, group("63", "亲子共读"), PEOPLE[2:7], deck(talk.PICTURE_BOOKS), 2),
        (19, group("57", "科幻小组"), PEOPLE[1::2], deck(talk.FUTURES), 4),
        (20, club, PEOPLE, novels, 3),
    ]
    whole, small_talk = agents.read_text(), cycle(talk.SMALL_TALK)
    for days_left in range(DAYS, 0, -1):
        has_risen, traced = days_left <= RISEN_DAYS, days_left <= TRACED_DAYS
        bot.counts_untraced = days_left <= COUNTED_DAYS
        agents.write_text(whole if has_risen else whole.split(LIST_HEADING)[0])
        for hour, chat, speakers, topics, turns in day:
            bot.clock = FIRST_MIDNIGHT + (DAYS - days_left) * DAY + hour * HOUR + rng.randint(0, HOUR // 2)
            reads_reviews = has_risen and chat is club
            for place in range(turns + 1 if reads_reviews else turns):
                fetches = reads_reviews and place > 0
                exchange = talk.review(rng.choice(talk.NOVELS), rng) if fetches else next(topics)
                overheard = next(small_talk) if chat.kind == "group" and place == 0 and hour > 18 else None
                reply = bot.say(chat, rng.choice(speakers), exchange, traced, overheard)
        if days_left == MOVED_DAYS:
            bot.turn(club, PEOPLE[0], "图书室月底要刷墙，这次讨论会改到江边茶室，时间不变", ["好，这次在江边茶室，还是周六下午两点。有人问我就这么说。"])
    quoted = {"id": reply["messageIds"][-1], "senderId": "90001", "timestamp": reply["timestamp"], "text": exchange.bubbles[-1]}
    bot.turn(club, PEOPLE[3], "这个问题好。对了，这次讨论会在哪儿开来着？", ["月底的周六下午两点，在社区图书室。", "带上书就行，没读完也欢迎。"], overheard=["小满: 我也想问，上次记在纸上找不到了", "Mia: 好像改过地方？"], quote=quoted)


def main() -> None:
    agents = DEMO / "workspace/AGENTS.md"
    agents.write_text(agents.read_text().split(LIST_HEADING)[0] + LIST_HEADING + talk.reading_list())
    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(DEMO / "workspace", Path(folder, "bot")))
        bot = Club(root, Path(sys.argv[1]).resolve())
        live(bot, root / "AGENTS.md")
        store = "\n".join(line for line in bot.db.iterdump() if "sqlite_sequence" not in line)
        traces = "".join(f"\f{path.name}\n{path.read_text()}" for path in sorted((root / "data/agent-traces").iterdir()))
        records = f"{bot.clock}{traces}\fbot.db\n{store}".encode()
    (DEMO / "records.zst").write_bytes(subprocess.run(["zstd", "-19"], input=records, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    main()
