"""The stages that a message goes through, in order.

1. `ingest` takes the message in, drops a repeat, and stores a step for each instruction.
2. `plan` is the part of that which needs no transaction: it parses, judges, and drafts what a person is asked.
3. `claim` checks policy, consent and holds once more, and gives a step to one process.
4. `run` is the Celery task: it makes the claim, takes a checkpoint and calls the tool.
5. `finish` masks the result and stores it.
6. `reply` writes the one reply, when the last step has ended.
"""
