"""The running process: its set-up, worker, wake-ups and upkeep."""
