"""Refusing at once a hosted model that is sure to fail."""

from surestep.models import retirements
from surestep.models.providers import Access, NoKeyError, access


def access_for(provider: str, model: str) -> Access:
    found = access(provider)
    # A server that is compatible with OpenAI's may need no key, and may use any name.
    if provider != "openai" or found.at_home:
        retirements.check(provider, model)
        if not found.key:
            raise NoKeyError(f"{provider}:{model}", found.variable)
    return found
