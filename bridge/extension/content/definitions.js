// Makes a site's addresses and controls from its definition. The background and the popup use this too.
conductorScript(({}, exports) => {
  const NEVER = /(?!)/;

  /** @param {string} template @param {string} name @param {string} value */
  const filled = (template, name, value) => template.replaceAll(`{${name}}`, encodeURIComponent(value));

  /**
   * Throws a SyntaxError when this browser refuses one of the definition's patterns.
   * @param {SiteDefinition} definition
   * @returns {SiteControls}
   */
  exports.siteFrom = (definition) => {
    const { platform, label, origins, addresses = {}, message_id_attributes: attributes = [] } = definition;
    const { new_chat = "/", new_chat_with_model, chat, id_prefix = "" } = addresses;
    const { chat_pattern, start_pattern, login_pattern } = addresses;
    const chatPattern = chat_pattern ? new RegExp(chat_pattern) : NEVER;
    const start = new URL(origins[0] + new_chat).pathname.replace(/\/$/, "").replace(/[^\w/]/g, "\\$&");
    return {
      platform,
      label,
      origin: origins[0],
      definition,
      hasIdsInTraffic: addresses.ids_in_traffic ?? true,
      pathOf: ({ pathname, hash }) => pathname + (chat?.includes("#") ? hash : ""),
      loginPath: login_pattern ? new RegExp(login_pattern) : NEVER,
      startPath: new RegExp(start_pattern ?? `^${start}/?$`),
      conversationId(path) {
        const id = chatPattern.exec(path)?.[1];
        return id ? id_prefix + id : null;
      },
      chatPath: (id) => (chat ? filled(chat, "id", id.slice(id.startsWith(id_prefix) ? id_prefix.length : 0)) : null),
      newChatPath: (model) => (model && new_chat_with_model ? filled(new_chat_with_model, "model", model) : new_chat),
      messageId(message) {
        const own = attributes.map((name) => message.getAttribute(name));
        const inner = attributes.map((name) => message.querySelector(`[${name}]`)?.getAttribute(name));
        return [...own, ...inner].find(Boolean) ?? null;
      },
      literalText: definition.literal_text ?? undefined,
      selectors: definition.selectors ?? {},
    };
  };
});
