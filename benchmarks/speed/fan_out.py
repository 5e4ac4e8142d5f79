"""Prints the time and memory of a fan-out that fails at its last item, or of resuming it."""

import json
import resource
import sys
import time
from pathlib import Path

import gatepost

FILE = Path(__file__).with_name("fan_out.yml")


def main(phase, items):
    if phase == "resume":
        Path("resumed").touch()
    gatepost.run(FILE, {"items": 2})  # Start-up aside.
    start = time.perf_counter()
    if phase == "run":
        assert gatepost.run(FILE, {"items": items}, run_id="big").status == "failed"
    else:
        assert len(gatepost.resume("big").output) == items
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"seconds": time.perf_counter() - start, "megabytes": megabytes}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
