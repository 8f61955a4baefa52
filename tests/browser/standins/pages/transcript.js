import { h, iconButton } from "./dom.js";

/**
 * The messages on show, in the site's own markup. `markup.exchange(prompt, number)` gives the `root` that holds a
 * prompt and its answer, and the `slot` in it where they go.
 */
export function createTranscript(markup, send) {
  const root = markup.transcript();
  const exchanges = [];

  function editButton() {
    const button = iconButton(markup.labels.edit);
    button.onclick = () => {
      const box = h("textarea", { "aria-label": "Edited message" });
      const save = h("button", { "aria-label": "Save edit", type: "button" }, "Save");
      save.onclick = () => send({ text: box.value, kind: "edit" });
      button.replaceWith(box, save);
    };
    return button;
  }

  function regenerateButton(prompt) {
    const onclick = () => send({ text: prompt.text, kind: "regenerate" });
    return Object.assign(iconButton(markup.labels.regenerate), { onclick });
  }

  function dropFrom(number) {
    for (const exchange of exchanges.splice(number)) exchange.root.remove();
  }

  const keyOf = (message) => message && JSON.stringify([message.id, message.text, Boolean(message.streaming)]);

  function render(chat) {
    const count = Math.ceil(chat.messages.length / 2);
    dropFrom(count);
    for (let number = 0; number < count; number += 1) {
      const [prompt, answer] = chat.messages.slice(2 * number);
      if (exchanges[number]?.promptKey !== keyOf(prompt)) {
        dropFrom(number);
        exchanges.push({ ...markup.exchange(prompt, number), promptKey: keyOf(prompt) });
        exchanges[number].slot.append(markup.prompt(prompt, editButton(), number));
        root.append(exchanges[number].root);
      }
      const exchange = exchanges[number];
      if (exchange.answerKey === keyOf(answer)) continue;
      exchange.answerKey = keyOf(answer);
      exchange.slot.children[1]?.remove();
      if (!answer) continue;
      exchange.slot.append(markup.answer(answer, answer.streaming ? "" : regenerateButton(prompt), number, chat.id));
    }
  }

  return { root, render };
}
