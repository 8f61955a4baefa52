// Claude's addresses and controls.
conductorScript(({ sites }) => {
  sites.claude = {
    platform: "claude",
    label: "Claude",
    origin: "https://claude.ai",
    loginPath: /^\/login\b/,
    startPath: /^\/(?:new|project\/[^/]+)?\/?$/,
    conversationId: (path) => /^\/chat\/([\w-]+)\/?$/.exec(path)?.[1] ?? null,
    chatPath: (id) => `/chat/${encodeURIComponent(id)}`,
    newChatPath: (model) => (model ? `/new?model=${encodeURIComponent(model)}` : "/new"),
    selectors: {
      composer: [
        '[data-testid="chat-input"][contenteditable="true"]',
        '[data-testid="chat-input"] [contenteditable="true"]',
        'div.ProseMirror[contenteditable="true"]',
      ],
      composer_area: ["fieldset", "form"],
      send: ['button[data-testid="chat-input-send"]', 'button[aria-label="Send message"]'],
      stop: ['[data-testid="chat-input-stop"]', 'button[aria-label="Stop response"]', '[data-is-streaming="true"]'],
      file_input: ['input[data-testid="file-upload"]', 'input[type="file"]'],
      drop_zone: ["fieldset"],
      attachment: ['[data-testid="file-thumbnail"]'],
      uploading: ['[role="progressbar"]', ".animate-spin"],
      upload_error: ['[role="alert"]'],
      remove_attachment: ['button[aria-label^="Remove"]'],
      user_message: ['[data-testid="user-message"]'],
      assistant_message: ["[data-is-streaming]"],
      message_body: [".font-claude-response"],
      code_block: ["div:has(> div > pre.code-block__code)"],
      answer_error: ['[role="alert"]'],
      login: ['[data-testid="login-with-google"]'],
      challenge: ["#challenge-form", "#challenge-stage", 'iframe[src^="https://challenges.cloudflare.com/"]'],
    },
  };
});
