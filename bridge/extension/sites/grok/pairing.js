// Grok's socket outlives its turns. This lets through only the events that are about a request's own response.
"use strict";
conductorScript(({ values, decoders, words }) => {
  const { name, remember } = values;
  const KEPT = 64;
  const FAILURES = ["error", "session.ended"];

  /** @type {Map<string | null, true>} Responses that have begun. A stopped one may go on during the next turn. */
  const begun = new Map();

  decoders.websocket = ({ body }) => {
    /** @type {string | null} */
    let own = null;
    return (frame) => {
      if (frame.is_text) return [frame];
      const event = frame.data?.event;
      const id = name(event?.response?.id) ?? name(event?.response_id);
      if (event?.type === "response.created") {
        if (!own && event.client_event_id === body.event.event_id) own = id;
        remember(begun, id, true, KEPT);
        // A second response reaches the rules too, which then find the turn ambiguous.
        return own ? [frame] : [];
      }
      if (id) return id === own || (own && !begun.has(id)) ? [frame] : [];
      if (own && event?.chunk?.text?.channel === "CHANNEL_ASSISTANT_RESPONSE") throw new TypeError("text of no response");
      return FAILURES.includes(event?.type) || event?.output?.stream_error ? [frame] : [];
    };
  };

  words.add("attached mgw notetaker header persisted");
});
