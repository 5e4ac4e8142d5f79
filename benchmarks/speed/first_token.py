"""Asks a model for a reply of one token, and prints it."""

import json
import sys

import gatepost

model = json.loads(sys.argv[1]) | {"max_tokens": 1}
try:
    gatepost.ask("Say hello.", {"type": "string"}, model=model, max_retries=0)
except gatepost.RejectedError as error:
    [call] = error.tries
    assert call.output_tokens == 1
    print(json.dumps(call.reply))
