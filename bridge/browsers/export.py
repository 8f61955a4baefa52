"""Writing the extension out: paired and loadable, or as a zip for signing."""

import hashlib
import json
import os
import zipfile
from pathlib import Path

import platformdirs
from django.conf import settings

from conductor import home
from conductor.access.models import Scope
from conductor.access.tokens import local_token
from conductor.errors import Invalid
from instructions.workspaces.guarded import hide

SOURCE = Path(__file__).resolve().parent.parent / "extension"
MANIFEST = "manifest.json"
PAIRING = "pairing.json"


def stable_folder() -> Path:
    """Snap browsers cannot read hidden folders, and Flatpak's Firefox reads only Downloads in the home folder."""
    if os.environ.get("CONDUCTOR_HOME"):
        return settings.DATA_FOLDER / "extension"
    return platformdirs.user_downloads_path() / "conductor-extension"


def export(folder: Path, url: str, browser: str = "") -> None:
    """Write the paired extension, in place of an earlier one. Without `browser`, it loads in both kinds."""
    if folder.exists() and not (folder / PAIRING).exists() and (folder.is_file() or any(folder.iterdir())):
        raise Invalid("folder_in_use", f"{folder} holds other files. Name a new or empty folder.")
    hide(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    home.write_private(folder / PAIRING, json.dumps({"url": url, "token": local_token(Scope.BROWSER)}))
    for name, content in _files(browser).items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def write_zip(path: Path, browser: str) -> None:
    """The same files with no token, since a signing service gets to see them."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _files(browser).items():
            archive.writestr(name, content)


def _files(browser: str) -> dict[str, bytes]:
    paths = (path for path in sorted(SOURCE.rglob("*")) if path.is_file() and not path.name.endswith(".d.ts"))
    files = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in paths}
    manifest = json.loads(files[MANIFEST])
    if browser == "firefox":
        del manifest["background"]["service_worker"]
    else:
        # Chromium runs the worker that a profile has cached under the same name, so new code gets a new name.
        worker = f"worker-{hashlib.sha256(b''.join(files.values())).hexdigest()[:12]}.js"
        files[worker] = f'import "./{manifest["background"]["service_worker"]}";\n'.encode()
        manifest["background"]["service_worker"] = worker
    if browser == "chromium":
        del manifest["background"]["scripts"], manifest["browser_specific_settings"]
    return files | {MANIFEST: json.dumps(manifest, indent=2).encode()}
