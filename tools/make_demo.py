"""Writes samples/demo again: python3 tools/make_demo.py target/release/zhin-inspect

It needs the zstd command. The bill rises for two reasons: a reading list is pasted into AGENTS.md,
and one group starts to have long reviews fetched.
"""

import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fake_bot import Bot, Chat, Json, Step, member

DEMO = Path(__file__).resolve().parent.parent / "samples/demo"
DAY = 86_400_000
FIRST_MORNING = 1_793_494_800_000
WARM_UP_DAYS, COUNTED_DAYS, TRACED_DAYS, RISEN_DAYS = 7, 15, 8, 6
LIST_HEADING = "\n## 年度书单\n"
PEOPLE = [member(str(31001 + n), name) for n, name in enumerate(["林晚", "Otto", "阿梅", "老周", "小满", "Mia", "江小岚", "大飞"])]
MASTER = member("30001", "沈青", authorization="master")
BOOKS = [a + b for a in ["灯塔", "盐田", "北站", "雾港", "橘园", "第七", "夜航", "石桥", "远山", "旧城"] for b in ["来信", "纪事", "的夏天", "手记", "之后", "地图"]]
THEMES = ["等待", "告别", "家", "记忆", "手艺", "迁徙", "友谊", "沉默", "时间", "选择"]
QUESTIONS = ["《{book}》适合第一次来的人读吗？", "《{book}》里写{theme}的那一章我没看懂", "有没有和《{book}》差不多的书？想看写{theme}的",
             "下次讨论《{book}》，帮我想两个问题", "《{book}》多厚？一周读得完吗", "刚读完《{book}》，结尾有点突然，是我漏了什么吗"]
REMARKS = ["《{book}》表面写日常，真正写的是{theme}，前三章慢一些，后面会顺起来。", "可以留意人物没有说出口的话，作者把{theme}都放在这些空白里。",
           "不用急着下结论，读到第六章再回头看开头，会是另一种味道。", "每天读一章，十天左右能读完，讨论会之前来得及。",
           "如果喜欢这种写法，书架上还有几本写{theme}的，可以先借节选本试试。", "讨论时可以从一个小物件说起，比直接谈主题容易开口。"]
rng = random.Random(13)


def filled(templates: list[str], count: int = 1) -> str:
    return "".join(template.format(book=rng.choice(BOOKS), theme=rng.choice(THEMES)) for template in rng.choices(templates, k=count))


def reading_list() -> str:
    return LIST_HEADING + "".join(f"\n- 《{book}》：{filled(REMARKS, 4)}" for book in BOOKS) + "\n"


def play(bot: Bot, chat: Chat, speaker: Json, fetches: bool, traced: bool) -> None:
    words, steps = filled(QUESTIONS), []
    if fetches:
        url = f"https://books.example/reviews/{rng.randint(100, 999)}"
        words = f"帮我看看这篇书评说了什么 {url}"
        steps = [] if "web_fetch" in chat.loaded else [Step("load_tool", {"name": "web_fetch"}, "Loaded: web_fetch", loads="web_fetch")]
        steps.append(Step("web_fetch", {"url": url}, "\n".join(f"第{n}段 {filled(REMARKS, 4)}" for n in range(1, rng.randint(110, 220)))))
    elif rng.random() < 0.25:
        steps = [Step("memory_search", {"query": rng.choice(BOOKS)}, filled(REMARKS, 3))]
    bot.turn(chat, speaker, words, [filled(REMARKS, 3), filled(REMARKS, 2)], steps, traced)


def live(bot: Bot, agents: Path) -> None:
    groups = [(bot.begin(Chat(f"demo:bot1:group:{id}", "group", id, name)), turns) for id, name, turns in
              [("42", "周末读书会", 6), ("57", "科幻小组", 4), ("63", "亲子共读", 3), ("71", "二手书交换群", 2)]]
    private = [(bot.begin(Chat(f"demo:bot1:private:{who['subjectId']}", "private", who["subjectId"], who["displayName"])), who) for who in [PEOPLE[1], MASTER]]
    whole = agents.read_text()
    for days_left in range(WARM_UP_DAYS + COUNTED_DAYS, 0, -1):
        bot.clock = FIRST_MORNING + (WARM_UP_DAYS + COUNTED_DAYS - days_left) * DAY
        has_risen, traced = days_left <= RISEN_DAYS, days_left <= TRACED_DAYS
        agents.write_text(whole if has_risen else whole.split(LIST_HEADING)[0])
        for chat, who in private:
            play(bot, chat, who, False, traced)
        for chat, turns in reversed(groups):
            if chat.scene_id == "42" and days_left == 12:
                bot.turn(chat, PEOPLE[0], "小竹记一下，十二月的讨论会改到江边茶室", ["记下了，十二月在江边茶室。"], traced=traced)
            for place in range(turns + rng.randint(-1, 1)):
                play(bot, chat, rng.choice(PEOPLE), has_risen and chat.scene_id == "42" and place > 0, traced)


def main() -> None:
    agents = DEMO / "workspace/AGENTS.md"
    agents.write_text(agents.read_text().split(LIST_HEADING)[0] + reading_list())
    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(DEMO / "workspace", Path(folder, "bot")))
        bot = Bot(root, Path(sys.argv[1]).resolve(), clock=FIRST_MORNING)
        bot.counts_untraced = True
        bot.extra_prose = "".join(f"\n - Stand-in {n} takes the room of one of Zhin's own rules, which this sample does not copy." for n in range(1, 300))
        live(bot, root / "AGENTS.md")
        store = "\n".join(line for line in bot.db.iterdump() if "sqlite_sequence" not in line)
        traces = "".join(f"\f{path.name}\n{path.read_text()}" for path in sorted((root / "data/agent-traces").iterdir()))
        records = f"{bot.clock}{traces}\fbot.db\n{store}".encode()
    (DEMO / "records.zst").write_bytes(subprocess.run(["zstd", "-19"], input=records, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    main()
