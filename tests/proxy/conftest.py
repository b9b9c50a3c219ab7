import openai
import pytest

from serving import running
from surestep import build_agent
from surestep.proxy.app import create_proxy


@pytest.fixture
def proxy(stock_judge, stack):
    """Starts a proxy on a model that knows which tools write, and gives its base URL."""
    stock_judge.believe("orders", "Take", "Scrap")

    def start(*replies, model="local:8b", checks=None, **options):
        stock_judge.script(*replies)
        app = create_proxy(build_agent([], model, checks=checks, profile="small"), **options)
        return f"{stack.enter_context(running(lambda _: app))}/v1"

    return start


@pytest.fixture
def client(proxy):
    def connect(*replies, **options):
        return openai.OpenAI(base_url=proxy(*replies, **options), api_key="x", max_retries=0)

    return connect
