// Gemini's addresses and controls. The chat at /app/<hex> is the conversation c_<hex>.
conductorScript(({ sites }) => {
  sites.gemini = {
    platform: "gemini",
    label: "Gemini",
    origin: "https://gemini.google.com",
    loginPath: /^\/signin\b/,
    startPath: /^(?:\/u\/\d+)?\/(?:app|gem\/[^/]+)?\/?$/,
    conversationId(path) {
      const hex = /^(?:\/u\/\d+)?\/(?:app|gem\/[^/]+)\/([0-9a-f]+)\/?$/.exec(path)?.[1];
      return hex ? `c_${hex}` : null;
    },
    chatPath: (id) => `/app/${encodeURIComponent(id.replace(/^c_/, ""))}`,
    newChatPath: () => "/app",
    selectors: {
      composer: ['rich-textarea .ql-editor[contenteditable="true"]:not(.edit-rich-textarea *)'],
      composer_area: ["input-container", "input-area-v2", "div[xapfileselectordropzone]"],
      send: [
        'input-area-v2 button[jslog^="173899;"]',
        'input-area-v2 button:has(mat-icon[fonticon="arrow_upward"])',
        "button.send-button",
        ".send-button button",
        'button[aria-label="Send message"]',
      ],
      stop: ['input-area-v2 button[jslog^="188689;"]', 'button:has(mat-icon[fonticon="stop"])', "button.stop-button"],
      file_input: ['images-files-uploader input[type="file"]'],
      upload_menu: ['button[jslog^="300142;"]'],
      drop_zone: ["div[xapfileselectordropzone]"],
      attachment: ["uploader-file-preview"],
      uploading: ["mat-progress-spinner"],
      upload_error: ['[role="alert"]'],
      remove_attachment: ['button[aria-label^="Remove"]', "button.cancel-button"],
      user_message: ["user-query"],
      assistant_message: ["model-response"],
      message_body: ["message-content .markdown"],
      code_block: ["code-block"],
      answer_error: ['[role="alert"]', 'response-info-line[role="status"]'],
      login: ['a[href^="https://accounts.google.com/ServiceLogin"]'],
      challenge: ['iframe[src*="/recaptcha/"]'],
    },
  };
});
