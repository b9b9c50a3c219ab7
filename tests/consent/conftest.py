import pytest

from helpers import action
from office import Office


@pytest.fixture
def office():
    return Office()


@pytest.fixture
def picking(office):
    """Builds an agent that takes one of Lee's two invoices, and then gives these replies."""
    steps = (action("find", client="Lee"), action("pay", invoice_id="INV-7", amount=40))
    return lambda *replies, **options: office.agent(*steps, *replies, **options)
