// ChatGPT's addresses and controls. Two layouts are in use; the newer has no test ids.
// A new chat passes through /c/local-chatgpt%3A<uuid>, so a UUID with a prefix is no conversation's id.
conductorScript(({ sites }) => {
  sites.chatgpt = {
    platform: "chatgpt",
    label: "ChatGPT",
    origin: "https://chatgpt.com",
    loginPath: /^\/auth\//,
    startPath: /^\/(?:g\/[^/]+(?:\/project)?\/?)?$/,
    conversationId: (path) => /^(?:\/g\/[^/]+)?\/c\/(?!.+-\w{8}(?:-\w{4}){3}-)([\w-]+)\/?$/.exec(path)?.[1] ?? null,
    chatPath: (id) => `/c/${encodeURIComponent(id)}`,
    newChatPath: (model) => (model ? `/?model=${encodeURIComponent(model)}` : "/"),
    messageId(message) {
      const inner = "data-chatgpt-selection-message-id";
      return (
        message.getAttribute("data-message-id") ?? message.querySelector(`[${inner}]`)?.getAttribute(inner) ?? null
      );
    },
    literalText: { editor: "[data-composer-markdown]", attribute: "data-prompt-literal-paste" },
    selectors: {
      composer: [
        'form[data-chatgpt-composer] [contenteditable="true"][role="textbox"]',
        '[data-composer-markdown][contenteditable="true"]',
        '#prompt-textarea[contenteditable="true"]',
        '#prompt-textarea [contenteditable="true"]',
        "textarea#prompt-textarea",
      ],
      composer_area: ["form"],
      send: [
        'button[data-testid="send-button"]',
        'form button[aria-label="Send prompt"]',
        'form button[aria-label="Send"]',
        'form[data-chatgpt-composer] button[type="submit"]',
      ],
      stop: [
        '[data-testid="stop-button"]',
        'form button[aria-label="Stop"]',
        'form button[aria-label="Stop streaming"]',
      ],
      file_input: ['form input[type="file"]:not([accept])', 'input[type="file"]:not([accept])', 'input[type="file"]'],
      drop_zone: ["form"],
      attachment: ['[role="group"][aria-label*="."]'],
      uploading: ['[role="progressbar"]', ".animate-spin"],
      upload_error: ['[role="alert"]'],
      remove_attachment: ['button[aria-label^="Remove"]'],
      user_message: ['[data-chatgpt-search-unit-key$=":user"]', '[data-message-author-role="user"][data-message-id]'],
      assistant_message: [
        '[data-chatgpt-search-unit-key$=":assistant"]',
        '[data-message-author-role="assistant"][data-message-id]',
      ],
      message_body: ['[data-markdown-text-style="assistant-message"]', ".markdown"],
      code_block: ['div[data-markdown-copy="code-block"]'],
      answer_error: ['[data-testid="regenerate-thread-error-button"]', ".text-token-text-error", '[role="alert"]'],
      login: ['[data-testid="login-button"]'],
      challenge: ["#challenge-form", "#challenge-stage", 'iframe[src^="https://challenges.cloudflare.com/"]'],
    },
  };
});
