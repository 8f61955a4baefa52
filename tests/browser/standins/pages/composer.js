import { dress, h, soon } from "./dom.js";

/** Loses indentation and runs of spaces, as an editor does that treats text as HTML. */
export const mangle = (text) => text.replace(/^[ \t]+/gm, "").replace(/ {2,}/g, " ");

/** The editor, its files and the one button that cycles through voice, Send and Stop; and all their faults. */
export function createComposer(site, settings, { busy, send, stop, alert }) {
  const { markup } = site;
  const button = h(markup.buttonTag ?? "button");
  const tray = h("div");
  let files = [];
  let swallowed = 0;
  let inputs = 0;

  function review(text) {
    if (settings.ignores_all_input || (settings.ignores_dom_writes && !inputs)) return null;
    soon(render);
    return (settings.mangles_input ? mangle(text) : text).slice(0, settings.cuts_input_at ?? undefined);
  }

  const { root, editor } = markup.composer({ button, tray, review, attach });
  const hasContent = () => editor.text().trim() !== "" || files.length > 0;
  const fits = () => editor.text().length <= (settings.disables_send_over ?? Infinity);
  const ready = () => hasContent() && fits() && files.every((file) => file.reference);

  function render() {
    const state = busy() ? "stop" : hasContent() ? "send" : "voice";
    const [attributes, ...children] = settings.renamed_controls
      ? [{ id: `renamed-${state}`, type: "button" }, state]
      : markup.button(state);
    dress(button, state === "send" && !ready() ? { ...attributes, ...markup.disabled } : attributes);
    button.replaceChildren(...children);
    tray.replaceChildren(...files.flatMap(cardOf));
  }

  function cardOf(file) {
    const remove = h("button", { type: "button", "aria-label": "Remove file" });
    remove.onclick = () => {
      files = files.filter((other) => other !== file);
      render();
    };
    return markup.fileCard(file.name, Boolean(file.reference), remove);
  }

  async function attach(list) {
    const uploads = [...list].map(async (file) => {
      const entry = { name: file.name, size: file.size };
      files.push(entry);
      try {
        entry.reference = await site.upload(file);
      } catch {
        files = files.filter((other) => other !== entry);
        alert(`Unable to upload ${file.name}`);
      }
      render();
    });
    render();
    await Promise.all(uploads);
  }

  function clear() {
    editor.set("");
    files = [];
    render();
  }

  function submit() {
    if (busy() || !ready()) return;
    const turn = { text: (editor.serialize ?? editor.text)(), files };
    clear();
    send(turn);
  }

  function intercept(event) {
    event.preventDefault();
    event.stopPropagation();
  }

  function onEditor(type, listener) {
    root.addEventListener(type, (event) => editor.element.contains(event.target) && listener(event), true);
  }

  for (const type of ["keydown", "beforeinput", "input", "paste"]) {
    onEditor(type, (event) => {
      if (!event.isTrusted && type !== "paste") return;
      inputs += 1;
      soon(() => (inputs -= 1));
    });
  }
  onEditor("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    intercept(event);
    submit();
  });
  onEditor("paste", (event) => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    const long = text.length > (settings.attaches_pastes_over ?? Infinity);
    const pasted = long ? [new File([text], "Pasted text.txt", { type: "text/plain" })] : event.clipboardData?.files;
    if (!pasted?.length) return;
    intercept(event);
    attach(pasted);
  });
  root.addEventListener("change", ({ target }) => {
    if (target.type !== "file") return;
    attach(target.files);
    target.value = "";
  });
  button.addEventListener("click", (event) => {
    event.preventDefault();
    if (busy()) stop();
    else if (!hasContent()) window.standin.voiceClicks += 1;
    else if (swallowed < settings.swallowed_clicks) swallowed += 1;
    else submit();
  });

  return { root, editor, button, render, clear, files: () => files.map((file) => file.name) };
}
