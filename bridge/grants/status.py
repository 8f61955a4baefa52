from typing import Any

from bridge.grants.granting import active_grants


def grants_section() -> dict[str, Any]:
    """Requests that wait are left out, since anyone on the internet can make one."""
    return {"connector_grants": active_grants().count()}
