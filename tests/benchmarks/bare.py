"""The yardstick: the least that Channels, Celery and SQLite can do for one message. Run as `bare.py FOLDER PORT`.

A frame comes in and is stored; a Celery task claims the row and finishes it; a frame goes out. That is three
transactions, as durable as Conductor's, on the same broker and web server.
"""

import asyncio
import json
import socket
import sys
import threading

import django
from django.conf import settings

folder, port = sys.argv[1], int(sys.argv[2])
options = {"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL", "transaction_mode": "IMMEDIATE"}
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/bare.sqlite3", "CONN_MAX_AGE": None}
settings.configure(
    DATABASES={"default": database | {"OPTIONS": options}},
    CHANNEL_LAYERS={"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
)
django.setup()

from daphne.server import Server, twisted_loop  # noqa: E402, I001
from celery import Celery  # noqa: E402
from celery.app.trace import setup_worker_optimizations  # noqa: E402
from channels.db import database_sync_to_async  # noqa: E402
from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402
from channels.layers import get_channel_layer  # noqa: E402
from django.db import connection, models, transaction  # noqa: E402

app = Celery(fixups=[], broker="memory://localhost/")
app.conf.update(broker_transport="conductor.runtime.broker:Transport", task_ignore_result=True)


class Row(models.Model):  # noqa: DJ008
    text = models.TextField()
    state = models.CharField(max_length=16, default="queued")

    class Meta:
        app_label = "bare"


@app.task
def run(row_id, channel):
    for before, after in (("queued", "running"), ("running", "done")):
        with transaction.atomic():
            Row.objects.filter(pk=row_id, state=before).update(state=after)
    asyncio.run_coroutine_threadsafe(get_channel_layer().send(channel, {"type": "deliver"}), twisted_loop)


@transaction.atomic
def store(text, channel):
    run_id = Row.objects.create(text=text).pk
    transaction.on_commit(lambda: run.delay(run_id, channel))


class Consumer(AsyncWebsocketConsumer):
    async def connect(self):
        transport = self.base_send.args[0].transport
        transport.getHandle().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await self.accept()

    async def receive(self, text_data=None, bytes_data=None):
        await database_sync_to_async(store, thread_sensitive=False)(
            json.loads(text_data)["raw_text"], self.channel_name
        )

    async def deliver(self, event):
        await self.send(json.dumps({"type": "browser.deliver"}))


with connection.schema_editor() as editor:
    editor.create_model(Row)
app.finalize()
app.set_default()
setup_worker_optimizations(app)
worker = app.WorkController(pool="threads", concurrency=8, without_heartbeat=True, without_mingle=True)
threading.Thread(target=worker.start, daemon=True).start()
Server(Consumer.as_asgi(), endpoints=[f"tcp:{port}:interface=127.0.0.1"]).run()
