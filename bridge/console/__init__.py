"""The console's pages that are not one model's admin: dashboard, approvals, timelines and playground."""
