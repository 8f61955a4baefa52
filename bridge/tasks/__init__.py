"""The task pool: many tasks for roles, each of which becomes a round once a member is free and its turn has come."""
