from functools import partial

from support.backends._program import playing

CANNOT = dict.fromkeys(
    ["cut_off", "refusal", "rate_limit", "bad_credentials"],
    "a command tells only whether it failed",
)
stand_in = partial(playing, "command")
