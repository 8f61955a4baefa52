from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema
from pydantic import BeforeValidator, ConfigDict

from conductor.access.auth import OPERATORS, actor_of
from conductor.db.fields import Name, RawText
from conductor.db.shortcuts import find
from conductor.web.rest import paged
from instructions.targets.mcp import importing, servers
from instructions.targets.mcp.models import McpServer

router = Router(tags=["targets"], auth=OPERATORS)

Keys = Annotated[list[str], BeforeValidator(lambda mapping: sorted(mapping or ()))]
Patience = Annotated[float, Field(ge=0, le=60, description="Seconds to wait for the server to list its tools.")]


class ServerIn(Schema):
    model_config = ConfigDict(extra="forbid")

    name: Name
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    timeout_seconds: int = 120
    enabled: bool = True


class FileIn(Schema):
    text: RawText


class ServerOut(Schema):
    name: str
    address: str
    env: Keys = Field(description="The names alone.")
    headers: Keys = Field(description="The names alone.")
    timeout_seconds: int
    state: str
    tools: Keys
    problem: str
    last_output: str
    checked_at: datetime | None


class Imported(Schema):
    items: list[ServerOut]
    count: int


@router.get("/mcp-servers", response=list[ServerOut])
@paged
def list_servers(request: HttpRequest) -> QuerySet[McpServer]:
    return McpServer.objects.order_by("-pk")


@router.post("/mcp-servers", response=ServerOut)
def save_server(request: HttpRequest, payload: ServerIn, wait: Patience = servers.CHECK_SECONDS) -> McpServer:
    return servers.check(servers.save_server(McpServer(**payload.model_dump()), actor=actor_of(request)), wait)


@router.post("/mcp-imports", response=Imported)
def import_servers(request: HttpRequest, payload: FileIn, wait: Patience = servers.CHECK_SECONDS) -> dict[str, object]:
    imported = servers.check_all(importing.import_servers(payload.text, actor=actor_of(request)), wait)
    return {"items": imported, "count": len(imported)}


@router.post("/mcp-servers/{name}/check", response=ServerOut)
def check_server(request: HttpRequest, name: Name, wait: Patience = servers.CHECK_SECONDS) -> McpServer:
    return servers.check(find(McpServer.objects.all(), name=name), wait)


@router.delete("/mcp-servers/{name}", response={204: None})
def remove_server(request: HttpRequest, name: Name) -> None:
    servers.remove_server(find(McpServer.objects.all(), name=name), actor=actor_of(request))
