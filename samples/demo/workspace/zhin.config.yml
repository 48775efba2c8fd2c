# An invented bot. Change the budget and save: the window moves.
database:
  dialect: sqlite
  filename: ./data/bot.db

ai:
  providers:
    deepseek:
      sdk: deepseek
      apiKey: ${MODEL_API_KEY}
  agents:
    zhin:
      provider: deepseek
      model: deepseek-v4-flash
      nickname: 小竹
  agent:
    compaction:
      auto: false
  context:
    historyTokens:
      group: 8k

plugins:
  demo:
    master: "30001"
