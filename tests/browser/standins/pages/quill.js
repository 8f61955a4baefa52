import "quill/dist/quill.core.css";
import Quill from "quill/core";

// Quill assigns to innerHTML, so it cannot start under Trusted Types without a default policy.
globalThis.trustedTypes?.createPolicy("default", { createHTML: (html) => html });

/** `review(text)` gives the text that the page lets the editor hold, or null to refuse the change. */
export function quill(host, review) {
  const editor = new Quill(host);
  const text = () => editor.getText().slice(0, -1);
  const set = (value) => editor.setText(`${value}\n`, "silent");
  editor.on("text-change", (_change, before) => {
    const kept = review(text());
    if (kept === null) editor.setContents(before, "silent");
    else if (!text().startsWith(kept)) set(kept);
    else if (kept !== text()) editor.deleteText(kept.length, text().length - kept.length, "silent");
  });
  return { element: editor.root, text, set };
}
