// A ChatGPT conversation as the page loads it: a whole tree, or a page of the shown branch.
"use strict";
conductorScript(({ routes, values, turns, responses, chatgptMessages }) => {
  const { parseJson, name, ancestry } = values;

  /** @param {Observe.Json} loaded @returns {{parentId: unknown, message: Observe.Json}[] | null} */
  function shownBranch(loaded) {
    const leaf = loaded?.mapping?.[loaded.current_node];
    if (leaf) {
      const nodes = ancestry(leaf, (node) => loaded.mapping[node.parent]);
      return nodes.map(({ parent, message }) => ({ parentId: parent, message }));
    }
    if (!Array.isArray(loaded?.messages)) return null;
    /** @type {Observe.Json[]} */
    const messages = loaded.messages;
    return messages.map((message, index) => ({ parentId: messages[index - 1]?.id, message }));
  }

  /** @param {{parentId: unknown, message: Observe.Json}[]} branch @returns {Observe.PastTurn[]} */
  function pastTurns(branch) {
    /** @type {{parentId: string | null, text: string, replies: Observe.Json[]}[]} */
    const asked = [];
    for (const { parentId, message } of branch) {
      if (message?.author?.role !== "user") asked.at(-1)?.replies.push(message);
      else if (!message.metadata?.is_visually_hidden_from_conversation) {
        asked.push({ parentId: name(parentId), text: chatgptMessages.textOf(message), replies: [] });
      }
    }
    return asked.map(({ parentId, text, replies }) => {
      const answer = chatgptMessages.findAnswer(replies);
      return { parentId, text, answer: typeof answer === "string" ? null : answer };
    });
  }

  routes.push({
    method: "GET",
    path: /^\/backend-(?:api|anon)\/conversations?\/([^/]+)(?:\/messages)?$/,
    reads: "document",
    open: ({ url, groups: [conversationId = ""] }) =>
      responses.history(conversationId, (body) => {
        const branch = shownBranch(parseJson(body));
        // Messages in a shape that is not known would look like proof that a marker is absent.
        if (!branch || branch.some(({ message }) => message && !message.author?.role)) return;
        turns.reportHistory(conversationId, pastTurns(branch), !url.searchParams.has("before"));
      }),
  });
});
