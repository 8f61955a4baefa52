"""Where Django finds the admins of this app's subjects."""

import conductor.access.admin
import conductor.consent.admin
import conductor.console.journal_admin  # noqa: F401
