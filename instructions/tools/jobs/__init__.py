"""Commands that outlast their step, such as dev servers and long builds."""
