// Follows each turn from its request to its end, and reports to the content script all that a site's routes decode.
"use strict";
conductorScript(({ values, sentText, record }, exports) => {
  const { name, remember } = values;
  // Taken now, before the page's frameworks wrap them.
  const { setTimeout, clearTimeout } = globalThis;

  /** How long a page gets to reconnect before its turn counts as lost. */
  const GRACE_MS = 5000;
  const REMEMBERED = 4096;

  /** @type {Map<string, true>} The ids of the answers that were reported. */
  const reported = new Map();
  /** @type {Map<string, number>} For each message that a prompt has followed, that prompt's fingerprint. */
  const followed = new Map();

  /** @param {Observe.Event} event */
  function emit(event) {
    record.event(event);
    document.dispatchEvent(new CustomEvent("conductor:observed", { detail: JSON.stringify(event) }));
  }

  /**
   * Editors escape brackets for Markdown and slip in zero-width characters.
   * @param {string} text
   */
  function markersIn(text) {
    return text.replace(/[\\\u00ad\u200b-\u200f\u2060\ufeff]/g, "").match(/\[baa:[0-9a-f]{8}\]/g) ?? [];
  }

  /**
   * FNV-1a, so that a repeated prompt is known without keeping its text.
   * @param {string} text
   */
  function fingerprint(text) {
    let hash = 0x811c9dc5;
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    return hash;
  }

  /** @param {string | null} conversationId @param {string | null} parentId @param {number} print */
  function noteFollowed(conversationId, parentId, print) {
    if (conversationId && parentId) remember(followed, `${conversationId} ${parentId}`, print, REMEMBERED);
  }

  /**
   * @param {string | null} id
   * @param {string | null} conversationId
   * @param {string} transport
   * @param {{parentId: string | null, print: number}} [prompt] The one that this page sent.
   * @returns {Observe.Turn}
   */
  function track(id, conversationId, transport, prompt) {
    /** @type {Observe.Reason | "answered" | null} */
    let outcome = null;
    let accepted = false;
    /** @type {Map<Observe.Reason, ReturnType<typeof setTimeout>>} */
    const timers = new Map();

    function announce() {
      accepted = true;
      turn.follows(prompt?.parentId);
      if (id) emit({ event: "accepted", turn_id: id, conversation_id: turn.conversationId });
    }

    /** @param {Observe.Reason | "answered"} how */
    function settle(how) {
      outcome = how;
      turn.cancelEnd(...timers.keys());
      return { turn_id: id, conversation_id: turn.conversationId, transport: turn.transport };
    }

    /** @type {Observe.Turn} */
    const turn = {
      conversationId,
      transport,
      get over() {
        return outcome !== null && outcome !== "cut";
      },
      get answered() {
        return outcome === "answered";
      },
      accept() {
        if (!accepted && !turn.over) announce();
      },
      identify(value) {
        const known = name(value);
        if (!known || known === turn.conversationId || turn.over) return;
        turn.conversationId = known;
        announce();
      },
      follows(parentId) {
        if (prompt) noteFollowed(turn.conversationId, name(parentId), prompt.print);
      },
      finish(answer, uniqueIn) {
        const key = `${uniqueIn ?? ""} ${answer.assistant_message_id}`;
        if (turn.over || reported.has(key)) return;
        remember(reported, key, true, REMEMBERED);
        turn.accept();
        emit({ event: "final", ...settle("answered"), ...answer });
      },
      end(reason, status) {
        if (turn.over || reason === outcome) return;
        const subject = settle(reason);
        // A refusal of a later request, such as a resume, does not undo that the turn was taken.
        const rejected = status !== undefined && !accepted ? true : undefined;
        if (id) emit({ event: "ended", ...subject, reason, status, rejected });
      },
      endLater(reason, afterMs = GRACE_MS) {
        if (!turn.over && !timers.has(reason))
          timers.set(
            reason,
            setTimeout(() => turn.end(reason), afterMs),
          );
      },
      cancelEnd(...reasons) {
        for (const reason of reasons) {
          clearTimeout(timers.get(reason));
          timers.delete(reason);
        }
      },
    };
    return turn;
  }

  exports.turns = {
    emit,
    markersIn,

    /**
     * How a prompt relates to those seen before: an `edit` has the parent of an earlier one, and a `repeat` its text
     * too. An unknown parent proves nothing: it may be a stopped reply, or have been written on another device.
     * @param {Observe.Prompt} prompt
     */
    relate({ conversationId, parentId, text }) {
      const earlier = followed.get(`${conversationId} ${parentId}`);
      if (earlier === undefined) return "send";
      return earlier === fingerprint(text) ? "repeat" : "edit";
    },

    /** @param {TurnEvent["kind"]} kind @param {Observe.Prompt} prompt @param {string} transport */
    begin(kind, { conversationId, parentId, text }, transport) {
      const id = crypto.randomUUID();
      const turn = track(id, conversationId, transport, { parentId, print: fingerprint(text) });
      const about = { markers: markersIn(text), transport, ...sentText.judge(text) };
      emit({ event: "turn", turn_id: id, kind, conversation_id: conversationId, ...about });
      return turn;
    },

    /**
     * A turn that this page did not ask for, as after a reload. Only its answer is reported.
     * @param {string | null} conversationId @param {string} transport
     */
    unasked: (conversationId, transport) => track(null, conversationId, transport),

    /**
     * The page has asked for a chat's messages or, when `done`, been given them. Null means the chat on show.
     * @param {string | null} conversationId @param {boolean} done
     */
    reportLoading: (conversationId, done) => emit({ event: "loading", conversation_id: conversationId, done }),

    /** @param {string} conversationId @param {Observe.PastTurn[]} past @param {boolean} complete */
    reportHistory(conversationId, past, complete) {
      for (const { parentId, text } of past) noteFollowed(conversationId, parentId, fingerprint(text));
      const turns = past
        .map(({ text, answer }) => ({ markers: markersIn(text), answer }))
        .filter(({ markers }) => markers.length > 0);
      emit({ event: "history", conversation_id: conversationId, complete, turns });
    },
  };
});
