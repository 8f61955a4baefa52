// Who is signed in to ChatGPT. The session endpoint knows too, but it holds the access token, and is never read.
"use strict";
conductorScript(({ routes, values, turns, responses }) => {
  const signedOut = () => turns.emit({ event: "account", account_id: null });

  routes.push(
    {
      method: "GET",
      path: /^\/backend-api\/me$/,
      reads: "document",
      open: () =>
        responses.whole(({ ok, status }, body) => {
          const id = ok && values.name(values.parseJson(body)?.id);
          if (id) turns.emit({ event: "account", account_id: id });
          else if (status === 401) signedOut();
        }),
    },
    {
      path: /^\/(?:backend-anon\/(?:me|(?:f\/)?conversation)$|unauth-mweb\/conversation\/)/,
      reads: "address",
      open: signedOut,
    },
  );
});
