"""Releases and replicas of a few web services."""

from typing import Any, Literal

STATE: dict[str, Any] = {
    "staging": {
        "checkout": {"version": "2.8.0", "previous": "2.7.4", "replicas": 1},
        "search": {"version": "1.14.0", "previous": "1.13.2", "replicas": 1},
        "mailer": {"version": "0.9.6", "previous": "0.9.5", "replicas": 1},
    },
    "production": {
        "checkout": {"version": "2.7.4", "previous": "2.7.1", "replicas": 4},
        "search": {"version": "1.13.2", "previous": "1.12.9", "replicas": 6},
        "mailer": {"version": "0.9.5", "previous": "0.9.3", "replicas": 2},
    },
}
WRITERS = ("release_deploy", "release_rollback", "service_scale")

Service = Literal["checkout", "search", "mailer"]
Environment = Literal["staging", "production"]

_BUILDS = {
    "checkout": [
        ("2.8.2", "failed", "Ines"),
        ("2.8.1", "passed", "Kofi"),
        ("2.8.0", "passed", "Ines"),
        ("2.7.4", "passed", "Ravi"),
    ],
    "search": [
        ("1.15.0", "passed", "Noor"),
        ("1.14.0", "passed", "Kofi"),
        ("1.13.2", "passed", "Beatriz"),
    ],
    "mailer": [("0.9.6", "passed", "Ravi"), ("0.9.5", "passed", "Noor")],
}


def service_status(service: Service, env: Environment) -> dict[str, Any]:
    """Show what a service is running.

    Returns
    -------
    dict
        The running version, the previous version and the number of replicas.
    """
    return dict(STATE[env][service])


def build_list(service: Service) -> list[dict[str, str]]:
    """List a service's recent builds, newest first, with their CI result and author."""
    return [{"version": v, "ci": ci, "author": author} for v, ci, author in _BUILDS[service]]


def release_deploy(service: Service, version: str, env: Environment) -> dict[str, Any]:
    """Deploy a build.

    Parameters
    ----------
    service : str
        The service to deploy.
    version : str
        The build's version, such as 3.1.0.
    env : str
        Where to deploy it.
    """
    version = version.removeprefix("v")
    if version not in {v for v, ci, _ in _BUILDS[service] if ci == "passed"}:
        return {"success": False, "reason": f"{service} {version} has no build that passed CI"}
    if (service, env) == ("mailer", "production"):
        return {"success": False, "reason": "change freeze in effect (incident INC-88)"}
    running = STATE[env][service]
    if running["version"] != version:
        running["previous"], running["version"] = running["version"], version
    return {"success": True, "service": service, "env": env, "version": version}


def release_rollback(service: Service, env: Environment) -> dict[str, Any]:
    """Put a service back on its previous version, effective immediately."""
    running = STATE[env][service]
    running["previous"], running["version"] = running["version"], running["previous"]
    return {"success": True, "service": service, "env": env, "version": running["version"]}


def service_scale(service: Service, env: Environment, replicas: int) -> dict[str, Any]:
    """Set the number of replicas.

    Parameters
    ----------
    replicas : int
        The new total, from 1 to 20.
    """
    if not 1 <= replicas <= 20:
        return {"success": False, "reason": "replicas must be from 1 to 20"}
    STATE[env][service]["replicas"] = replicas
    return {"success": True, "service": service, "env": env, "replicas": replicas}
