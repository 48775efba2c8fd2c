# An invented bot with one of each mistake that `zhin-inspect check` finds.
ai:
  context:
    historyTokens:
      group: 8kb
