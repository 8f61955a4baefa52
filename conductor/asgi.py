"""The ASGI application: Django for HTTP, and the browsers' WebSocket. `conductor serve` runs it beside the worker."""

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

from bridge.socket.consumer import BrowserConsumer


class Refuser(AsyncWebsocketConsumer):
    channel_layer_alias = None

    async def connect(self) -> None:
        await self.close()


sockets = URLRouter([re_path(r"^ws/browser/?$", BrowserConsumer.as_asgi()), re_path("", Refuser.as_asgi())])
application = ProtocolTypeRouter({"http": get_asgi_application(), "websocket": sockets})
