// Whose Claude this is: the organisation that the page's own requests name. No cookie is read.
(() => {
  "use strict";
  const { routes, turns } = ConductorObserver;

  /** @type {string | undefined} */
  let current;

  routes.push({
    path: /^\/api\/organizations\/([^/]+)\/(chat_conversations)?/,
    reads: "address",
    // A person in several organisations has requests about each, so only a conversation's may change the answer.
    open({ groups: [organisation, conversations] }) {
      if (!organisation || organisation === current || (current && !conversations)) return;
      current = organisation;
      turns.emit({ event: "account", account_id: organisation });
    },
  });
})();
