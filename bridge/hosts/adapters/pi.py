"""Installing the Pi extension."""

import json
import os
import sys
from pathlib import Path

from bridge.browsers import shipped
from conductor.client import ClientError

SOURCE = Path(__file__).with_name("pi.js")
# With -P, a package named `conductor` in Pi's working folder is not imported in place of this one.
COMMAND = [sys.executable, "-P", "-c", "from conductor.cli import main; main()"]


def install(folder: Path | None) -> Path:
    """Write the extension with this installation's command in it, so that it does not depend on Pi's PATH."""
    folder = folder or Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser() / "extensions"
    source, target = SOURCE.read_text(encoding="utf-8"), folder / "conductor.js"
    try:
        if target.exists() and not target.read_bytes().startswith(b"// Conductor for Pi"):
            raise ClientError("exists", f"{target} is some other extension. Move it away, or give --out.")
        folder.mkdir(parents=True, exist_ok=True)
        source = source.replace("The chat site.", f"The chat site: {shipped.in_words()}.", 1)
        target.write_text(source.replace('["conductor"]', json.dumps(COMMAND), 1), encoding="utf-8")
    except OSError as error:
        raise ClientError("storage", f"Cannot write {target}: {error.strerror}.") from error
    return target
