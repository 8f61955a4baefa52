// Tells the person the next step, in the page itself: the popup closes as soon as they click there.
conductorScript(({}, exports) => {
  const BOX =
    "all: initial; position: fixed; z-index: 2147483647; top: 12px; left: 50%; translate: -50%; display: flex; " +
    "gap: 12px; align-items: center; box-sizing: border-box; width: max-content; max-width: min(680px, 94vw); " +
    "padding: 12px 16px; border-radius: 10px; background: #1e293b; color: #f8fafc; font: 14px/1.4 system-ui; " +
    "box-shadow: 0 4px 20px #0006";
  const BUTTON =
    "all: initial; flex: none; padding: 5px 12px; border: 1px solid #94a3b8; border-radius: 6px; color: inherit; " +
    "font: inherit; cursor: pointer; outline: revert";

  const host = document.createElement("conductor-banner");
  const root = host.attachShadow({ mode: "open" });

  exports.banner = {
    /**
     * @param {string} text
     * @param {Record<string, () => unknown>} actions by their labels
     */
    show(text, actions) {
      const [box, words] = [document.createElement("div"), document.createElement("span")];
      box.style.cssText = BOX;
      box.role = "status";
      words.textContent = `Conductor: ${text}`;
      const buttons = Object.entries(actions).map(([label, action]) => {
        const button = Object.assign(document.createElement("button"), { textContent: label });
        button.style.cssText = BUTTON;
        button.addEventListener("click", (event) => event.isTrusted && action());
        return button;
      });
      box.append(words, ...buttons);
      root.replaceChildren(box);
      document.documentElement.append(host);
    },

    hide: () => host.remove(),
  };
});
