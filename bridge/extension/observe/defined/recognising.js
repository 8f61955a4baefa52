// While a site is being added, reads the answer to the person's message in every common format, to see which one fits.
"use strict";
conductorScript(({ routes, picks, framings, answers, presses }) => {
  /** @typedef {Record<string, Pick<Defined.Stream, "framing" | "rules"> & {request: Defined.TurnRequest}>} Wires */

  /** Nothing of the message or of its answer is passed on. @param {object} finding */
  function report(finding) {
    document.dispatchEvent(new CustomEvent("conductor:recognised", { detail: JSON.stringify(finding) }));
  }

  /** @param {() => void} onSignal Called when a rule finds the end of an answer. @returns {Observe.Turn} */
  function trialTurn(onSignal) {
    const ignore = () => {};
    const turn = {
      conversationId: null,
      transport: "",
      over: false,
      answered: false,
      accept: ignore,
      identify: ignore,
      follows: ignore,
      endLater: ignore,
      cancelEnd: ignore,
      finish() {
        turn.over = true;
        onSignal();
      },
      /** @param {Observe.Reason} reason */
      end(reason) {
        turn.over = true;
        if (reason === "max_tokens") onSignal();
      },
    };
    return turn;
  }

  /** @param {Wires} wires @param {Observe.Request} made @returns {Observe.Exchange | void} */
  function tryAll(wires, { url, body }) {
    const sent = { body: framings.inRequest(body), query: {}, groups: [], page: [] };
    const trials = Object.entries(wires)
      .filter(([, { request }]) => picks.matches(sent, request.where))
      .filter(([, { request }]) => presses.isDraft(picks.pick(sent, request.prompt) ?? ""))
      .map(([wire, { framing, request, rules }]) => {
        const turn = trialTurn(() => report({ wire, path: url.pathname }));
        const answer = answers.reader({ transport: wire, framing, requests: [], rules }, request, sent, turn);
        return framings.overHttp[framing](answer.take);
      });
    if (trials.length === 0) return;
    return {
      head: ({ ok }) => ok || report({ refused: true }),
      text: (chunk) => trials.forEach((trial) => trial.text?.(chunk)),
      end: () => trials.forEach((trial) => trial.close()),
    };
  }

  document.addEventListener(
    "conductor:recognise",
    (event) => {
      const wires = JSON.parse(/** @type {CustomEvent} */ (event).detail);
      routes.push({ method: "POST", path: /^/, reads: "stream", open: (made) => tryAll(wires, made) });
    },
    { once: true },
  );
});
