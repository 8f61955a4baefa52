"""`conductor`, with faults to set off, and with every use of the network noted in the file that NETWORK_NOTES names.

`GET /faults/TEXT` fails in each way that can reach a log, with `WAY-TEXT` as the error's text. A step whose command
holds "crash" raises inside the server.
"""

import asyncio
import gc
import logging
import os
import sys
import threading
import warnings

WAYS = ("django", "celery", "thread", "callback", "task", "warning", "destructor", "twisted", "mcp")
NETWORK_EVENTS = {"socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}


def fail(text):
    raise ValueError(text)


class Destructor:
    def __init__(self, text):
        self.text = text

    def __del__(self):
        fail(self.text)


def note_network(event, arguments):
    if event in NETWORK_EVENTS:
        with open(os.environ["NETWORK_NOTES"], "a") as notes:  # noqa: PTH123
            print(event, file=notes)


def add_faults():
    from django.urls import path

    from conductor import urls
    from conductor.runtime import tasks
    from instructions.targets.tools import ToolsTarget

    task, run = tasks.app.task(name="fail")(fail), ToolsTarget.run

    async def fail_later(text):
        fail(text)

    async def faults(request, text):
        from twisted.internet import defer

        task.apply_async((f"celery-{text}",), queue=tasks.queue_of(tasks.SERVER_NODE))
        threading.Thread(target=fail, args=[f"thread-{text}"]).start()
        asyncio.get_running_loop().call_soon(fail, f"callback-{text}")
        await asyncio.wait([asyncio.create_task(fail_later(f"task-{text}"))])
        warnings.warn(f"warning-{text}", stacklevel=1)
        Destructor(f"destructor-{text}")
        defer.maybeDeferred(fail, f"twisted-{text}")
        logging.getLogger("mcp.client").warning(f"Unknown event mcp-{text}")
        await asyncio.sleep(0)
        gc.collect()
        fail(f"django-{text}")

    def run_or_crash(self, call, step):
        return fail(call.params) if "crash" in call.params.get("command", "") else run(self, call, step)

    urls.urlpatterns.append(path("faults/<path:text>", faults))
    ToolsTarget.run = run_or_crash


if __name__ == "__main__":
    import django

    from conductor.cli import main

    sys.addaudithook(note_network)
    os.environ["DJANGO_SETTINGS_MODULE"] = "conductor.settings"
    django.setup()
    add_faults()
    main()
