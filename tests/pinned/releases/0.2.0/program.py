"""A user's program as an agent. A pickle names it."""

import json
import sys

for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], "action": request["legal"][0]}), flush=True)
