"""Writing the extension out: paired and loadable, or as a zip for signing."""

import hashlib
import json
import os
import zipfile
from pathlib import Path
from typing import Any

from django.conf import settings

from bridge.browsers import shipped
from conductor import home
from conductor.access.models import Scope
from conductor.access.tokens import local_token
from conductor.errors import Invalid
from conductor.system import places, private
from instructions.workspaces.guarded import hide

SOURCE = shipped.EXTENSION
MANIFEST = "manifest.json"
PAIRING = "pairing.json"


def stable_folder() -> Path:
    if os.environ.get("CONDUCTOR_HOME"):
        return settings.DATA_FOLDER / "extension"
    return places.for_browsers() / "conductor-extension"


def export(folder: Path, url: str, browser: str = "") -> None:
    """Write the paired extension, in place of an earlier one. Without `browser`, it loads in both kinds."""
    if folder.exists() and not (folder / PAIRING).exists() and (folder.is_file() or any(folder.iterdir())):
        raise Invalid("folder_in_use", f"{folder} holds other files. Name a new or empty folder.")
    hide(folder)
    private.make_folder(folder)
    home.write_private(folder / PAIRING, json.dumps({"url": url, "token": local_token(Scope.BROWSER)}))
    for name, content in files_for(browser).items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def write_zip(path: Path, browser: str) -> None:
    """The same files with no token, since a signing service gets to see them."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files_for(browser).items():
            archive.writestr(name, content)


def files_for(browser: str) -> dict[str, bytes]:
    """The source, and what is derived from the sites' folders: their index, and their part of the manifest."""
    paths = (path for path in sorted(SOURCE.rglob("*")) if path.is_file() and not path.name.endswith(".d.ts"))
    files = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in paths}
    index = json.loads(files["scripts.json"]) | {
        "definitions": list(shipped.definitions().values()),
        "own": {platform: shipped.scripts_of(platform) for platform in shipped.platforms()},
    }
    files["sites/index.json"] = json.dumps(index).encode()
    manifest = json.loads(files[MANIFEST]) | _granted_at_install(index)
    if browser == "firefox":
        del manifest["background"]["service_worker"]
    else:
        # Chromium's names for Firefox's sidebar. Firefox's linter objects to them, so the source has none.
        manifest["side_panel"] = {"default_path": manifest["sidebar_action"]["default_panel"]}
        manifest["permissions"].append("sidePanel")
        # Chromium runs the worker that a profile has cached under the same name, so new code gets a new name.
        worker = f"worker-{hashlib.sha256(b''.join(files.values())).hexdigest()[:12]}.js"
        files[worker] = f'import "./{manifest["background"]["service_worker"]}";\n'.encode()
        manifest["background"]["service_worker"] = worker
    if browser == "chromium":
        del manifest["background"]["scripts"], manifest["browser_specific_settings"], manifest["sidebar_action"]
    return files | {MANIFEST: json.dumps(manifest, indent=2).encode()}


def _granted_at_install(index: dict[str, Any]) -> dict[str, Any]:
    """The extension registers the same scripts itself for any other site, once the person has switched it on."""
    hosts = {
        platform: [f"{origin}/*" for origin in shipped.definitions()[platform]["origins"]]
        for platform in shipped.on_at_install()
    }
    every_host = [host for some in hosts.values() for host in some]
    # Chromium keeps the order of files only within one entry, so each site has one with all its observers.
    observers = [
        {"matches": matches, "js": index["main"] + index["own"][platform] + index["last"], "world": "MAIN"}
        for platform, matches in hosts.items()
    ]
    entries = [{"matches": every_host, "js": index["isolated"], "css": index["styles"]}, *observers]
    return {"host_permissions": every_host, "content_scripts": [one | {"run_at": "document_start"} for one in entries]}
