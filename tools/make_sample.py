"""Writes samples/book-club/data again: python3 tools/make_sample.py target/debug/zhin-inspect"""

import hashlib
import shutil
import sys
from pathlib import Path

from fake_bot import MODEL, Bot, Chat, Json, Step, member, text_block

LIN, OTTO, MEI = member("31001", "林晚", "admin"), member("31002", "Otto"), member("31003", "阿梅")
MASTER = member("30001", "沈青", authorization="master")
CHAPTERS = ["渡口", "盐与灯", "旧地图", "退潮", "无人接听", "第七封信", "守塔人", "雾散之前", "回声", "归航"]
REVIEW = "《灯塔来信》长评：一座岛、一盏灯，和二十年没有寄出的话\n" + "\n".join(
    f"第{n}章《{title}》：作者在这一章放慢了节奏，借守塔人的第{n}封信交代岛上的旧事。表面写的是天气、潮汐和补给船，"
    f"真正要写的却是等待本身。有读者觉得《{title}》略显拖沓，也有读者认为正是这些闲笔撑起了结尾的分量。"
    for n, title in enumerate(CHAPTERS, 1)
)
SHELF = "\n".join(f"{n:02}《{title}》节选本，书架 B{n}，在架，可借十四天，到期可续借一次 📚" for n, title in enumerate(CHAPTERS[:7], 1))


def context(key: str, text: str) -> Json:
    text = f"[Context source: {key}]\n{text}"
    return text_block(text, contextRef={"key": key, "digest": hashlib.sha256(text.encode()).hexdigest()})


def quoting(reply: Json, bubble: int, text: str) -> Json:
    return {"id": reply["messageIds"][bubble], "senderId": "90001", "timestamp": reply["timestamp"], "text": text}


def private_chats(bot: Bot) -> None:
    chat = bot.begin(Chat("personal-session:v1:" + hashlib.sha256(b"mei").hexdigest(), "private", "31003", "阿梅"))
    bot.turn(chat, MEI, "你好，我刚加入，想先试试", ["欢迎！想读点什么？"], traced=False)
    bot.begin(chat)
    bot.turn(chat, MEI, "最近睡不好，想读点安静的书", ["可以试试《灯塔来信》，一封信一章，睡前读正好。"])
    bot.turn(chat, MEI, "读完想写笔记，怎么写？", ["先抄一句最喜欢的话，再写它让你想起了什么。"],
             [Step("load_skill", {"name": "book-notes"}, "# 读书笔记\n\n一句摘抄，一段联想，一个问题。不复述情节。")])

    chat = bot.begin(Chat("demo:bot1:private:30001", "private", "30001", "沈青"))
    bot.turn(chat, MASTER, "这个月的书款还剩多少？", ["还剩 420 元。"], [Step("read_file", {"path": "notes/ledger.md"}, "十一月：收 600，购书 180，结余 420。")])
    bot.summarise(chat, "沈青查过十一月书款，结余 420 元。")
    bot.turn(chat, MASTER, "把藏书清单存成文件", ["已写入 notes/shelf.md。"], [Step("write_file", {"path": "notes/shelf.md", "content": SHELF}, "ok")])
    bot.turn(chat, MASTER, "再给我一张借书卡的图", ["借书卡：data:image/png;base64," + "QUJD" * 600])
    body = {"system": "Summarise the file in three lines.", "messages": [{"role": "user", "content": SHELF}], "tools": []}
    nested = {"requests": [{"request_id": "s1", "model": MODEL, "body_status": "recorded", "body": body}],
              "model_calls": [{"request_id": "s1", "model": MODEL, "prompt_tokens": 214, "completion_tokens": 30}]}
    misses = [Step("grep", {"pattern": word, "path": "notes"}, f"No matches for {word}") for word in ["逾期", "未还", "催还"]]
    bot.turn(chat, MASTER, "有没有人的书逾期了？", ["记录里没有逾期的书。"], misses, nested=nested)


def group_chat(bot: Bot) -> None:
    chat = bot.begin(Chat("demo:bot1:group:42", "group", "42", "周末读书会"))
    first = bot.turn(chat, LIN, "小竹，这个月读什么？", ["十一月读《灯塔来信》。", "二十八号下午两点在社区图书室讨论。"], traced=False)
    bot.turn(chat, OTTO, "多厚？我读得慢", ["十章，两百来页。每天一章，十天读完。"], traced=False)
    bot.turn(chat, MEI, "有电子版吗", ["没有正版电子书，图书室有三本可以借。"])
    bot.turn(chat, LIN, "书架上还有哪些节选本？", ["还有七本节选本，都在 B 区。", "每本可借十四天。"], [
        Step("discover", {"query": "查藏书"}, "Found: find_book"),
        Step("load_tool", {"name": "find_book"}, "Loaded: find_book", loads="find_book"),
        Step("find_book", {"title": "灯塔来信"}, SHELF),
    ])
    bot.tick(86_400)
    bot.turn(chat, OTTO, "读到第三章了，旧地图那段没看懂", ["那张地图画的是填海之前的岛。", "守塔人留着它，是因为家就在消失的那一角。"])
    bot.turn(chat, MEI, "我也卡在那儿 😅", ["往后读到第六章，他自己会讲。"])
    notice = context("group-notice", "十一月共读《灯塔来信》，二十八号讨论，请勿剧透结局。")
    # An older Zhin stored per-turn blocks such as this one.
    stored = context("session-guidance", "这是群聊，只回答叫到你的人。")
    bot.turn(chat, LIN, "讨论会我来主持，帮我想两个问题", ["一、守塔人为什么不寄信？", "二、如果是你，会在第几年离开？"], before=[notice, stored], traced=False)
    bot.save(chat, {"role": "event", "kind": "member_changed", "name": '31001 changed 31002 group_title to "领读"', "timestamp": bot.tick(60), "id": bot.new_id()})
    bot.tick(86_400)
    plan = bot.turn(chat, OTTO, "图书室的 Wi-Fi password: zhuye2026 大家记一下", ["记下了。", "不过密码还是私下发比较好。"], before=[notice])
    bot.turn(chat, MEI, "那我撤回？", ["是 Otto 发的，不用你撤回。"], quote=quoting(plan, 1, "不过密码还是私下发比较好。"))
    bot.turn(chat, LIN, "再确认下藏书", ["七本节选本都在架。"], [Step("find_book", {"title": "节选本"}, SHELF)])
    bot.turn(chat, OTTO, "还是这个时间吗？顺便看看这篇书评 https://books.example/lighthouse", ["时间不变。", "书评说：节奏慢，但闲笔撑起了结尾。"], [
        Step("load_tool", {"name": "web_fetch"}, "Loaded: web_fetch", loads="web_fetch"),
        Step("web_fetch", {"url": "https://books.example/lighthouse"}, REVIEW),
    ], quote=quoting(first, 1, "二十八号下午两点在社区图书室讨论。"))


def main() -> None:
    root = Path(__file__).resolve().parent.parent / "samples/book-club"
    shutil.rmtree(root / "data", ignore_errors=True)
    bot = Bot(root, Path(sys.argv[1]).resolve(), clock=1_794_877_200_000)
    private_chats(bot)
    group_chat(bot)
    bot.close()


if __name__ == "__main__":
    main()
