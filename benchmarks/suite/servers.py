"""An operations console. All data is made up."""

from pydantic import BaseModel

_HOSTS = {"web-1": (73, 410), "web-2": (28, 655), "db-1": (91, 1380)}
_SERVICES = {"billing": "db-1", "search": "web-2", "login": "web-1"}
_ALERTS = {301: "web-2", 302: "db-1"}


class Limits(BaseModel):
    cpus: int
    memory_gb: int


def cpu_load(host: str) -> int:
    """Get a host's CPU load, in percent."""
    return _HOSTS[host.lower()][0]


def free_disk(host: str) -> int:
    """Get a host's free disk space, in GB."""
    return _HOSTS[host.lower()][1]


def host_of_service(service: str) -> str:
    """Get the host that runs a service."""
    return _SERVICES[service.lower().removesuffix(" service")]


def host_of_alert(alert_id: int) -> str:
    """Get the host that raised an alert."""
    return _ALERTS[alert_id]


def open_ticket(summary: str, urgent: bool = False) -> str:
    """Open a support ticket."""
    return f"Opened ticket {'U' if urgent else 'N'}-4816"


def start_container(image: str, limits: Limits) -> str:
    """Start a container."""
    return f"Started container c{limits.cpus}{limits.memory_gb}f9"


def restart_host(host: str) -> str:
    """Restart a host."""
    raise TimeoutError("the host is unreachable")


def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b
