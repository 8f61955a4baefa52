"""Where Django finds the admins of this app's subjects."""

import bridge.browsers.admin
import bridge.councils.admin
import bridge.cycles.admin
import bridge.deliveries.admin
import bridge.rounds.admin
import bridge.rounds.roles.admin
import bridge.tasks.admin
import bridge.threads.admin  # noqa: F401
