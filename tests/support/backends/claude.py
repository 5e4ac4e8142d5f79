from functools import partial

from support.backends._program import playing

CANNOT = {"rate_limit": "the program itself waits; test_real_agents.py shows that"}
stand_in = partial(playing, "claude")
