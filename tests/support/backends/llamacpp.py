from support.backends._http import chat_answer, serving


def stand_in(turns, monkeypatch, tmp_path):
    return serving("llamacpp:m", chat_answer, turns)
