# An invented bot. Change the budget and save: the window moves.
database:
  dialect: sqlite
  filename: ./data/bot.db

ai:
  providers:
    anthropic:
      sdk: anthropic
      apiKey: ${MODEL_API_KEY}
  agents:
    zhin:
      provider: anthropic
      model: claude-sonnet-4-6
      nickname: 小竹
  agent:
    compaction:
      auto: false
    deferredTools:
      alwaysLoadedTools: [find_book, lend_book, make_poster, plan_meetup]
  context:
    historyTokens:
      group: 6k

plugins:
  demo:
    master: "30001"
