"""Measures the release build: cd tools && python3 -m bench [PART ...]

It needs Linux, Node and GNU time.
"""

import sys
from collections.abc import Callable

from . import commands, proxy, screen

PARTS: dict[str, Callable[[], None]] = {
    "peers": commands.peers,
    "session": commands.one_session,
    "captures": commands.beside_captures,
    "bot": commands.whole_bot,
    "export": commands.export,
    "keys": screen.keys,
    "price": screen.price_of_a_save,
    "arrival": screen.arrival,
    "tap": proxy.tap,
    "writer": lambda: screen.beside_a_writer(minutes=10),
}

for name in sys.argv[1:] or PARTS:
    print(f"\n# {name}", flush=True)
    PARTS[name]()
