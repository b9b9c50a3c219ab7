import pytest

from helpers import scripted, sent
from surestep import History, UsageError
from surestep_tools.demo import add, multiply


def remembers(chat, word):
    chat.chat("And now?")
    return word in chat.agent.llm.prompts[-1]


def agent(*tools, **options):
    return scripted(tools, *["Answer: ok"] * 2, **options)


def test_each_name_has_a_conversation_that_is_made_on_first_use():
    History().named(agent(add), "用户/1").chat("I am Wen.")
    assert remembers(History().named(agent(add), "用户/1"), "Wen")
    assert not remembers(History().named(agent(add), "用户/2"), "Wen")
    assert not remembers(History().named(agent(multiply), "用户/1"), "Wen")


def test_resuming_takes_neither_another_agent_s_nor_a_user_s():
    History().start(agent(add, name="sums")).chat("I am Wen.")
    History().start(agent(add, name="other")).chat("I am Ode.")
    History().named(agent(add, name="sums"), "7").chat("I am Ida.")
    assert remembers(History().resume(agent(add, name="sums")), "Wen")
    with pytest.raises(UsageError, match="no saved conversation with this agent"):
        History().resume(agent(multiply))


def test_the_flag_names_one(cli, ollama):
    ollama.script("ok", "ok", "ok")
    for name, question in (("a", "I am Wen."), ("b", "Who?"), ("a", "Who?")):
        cli("ask", "--conversation", name, question)
    assert ["Wen" in sent(chat) for chat in ollama.chats] == [True, False, True]
