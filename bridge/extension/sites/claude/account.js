// Who is signed in to Claude: the organisation that the page's own requests name. No cookie is read.
"use strict";
conductorScript(({ routes, turns }) => {
  /** @type {string | undefined} */
  let current;

  routes.push({
    path: /^\/api\/organizations\/([^/]+)\/(chat_conversations)?/,
    reads: "address",
    // A person in several organisations has requests about each, so only one about a chat changes the account.
    open({ groups: [organisation, conversations] }) {
      if (!organisation || organisation === current || (current && !conversations)) return;
      current = organisation;
      turns.emit({ event: "account", account_id: organisation });
    },
  });
});
