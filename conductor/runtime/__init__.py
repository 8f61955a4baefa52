"""Work in the background: the Celery worker, timers, wake-ups, and which processes are alive."""
