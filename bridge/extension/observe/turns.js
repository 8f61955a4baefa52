// The life of a turn, and the only way out of the page: whatever a site's routes decode is reported from here.
(() => {
  "use strict";
  const { name, remember } = ConductorObserver.values;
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
   * @param {() => void} [onAccepted]
   * @returns {Observe.Turn}
   */
  function track(id, conversationId, transport, onAccepted) {
    /** @type {Observe.Reason | "answered" | null} */
    let outcome = null;
    let accepted = false;
    /** @type {Map<Observe.Reason, ReturnType<typeof setTimeout>>} */
    const timers = new Map();

    function announce() {
      accepted = true;
      onAccepted?.();
      if (id) emit({ event: "accepted", turn_id: id, conversation_id: turn.conversationId });
    }

    /** @param {Observe.Reason | "answered"} how */
    function settle(how) {
      outcome = how;
      turn.reprieve(...timers.keys());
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
      finish(answer) {
        if (turn.over || reported.has(answer.assistant_message_id)) return;
        remember(reported, answer.assistant_message_id, true, REMEMBERED);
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
      expire(reason, afterMs = GRACE_MS) {
        if (!turn.over && !timers.has(reason))
          timers.set(
            reason,
            setTimeout(() => turn.end(reason), afterMs),
          );
      },
      reprieve(...reasons) {
        for (const reason of reasons) {
          clearTimeout(timers.get(reason));
          timers.delete(reason);
        }
      },
    };
    return turn;
  }

  ConductorObserver.turns = {
    emit,
    markersIn,

    // An edit is a second prompt after one message. A parent that is merely unknown proves nothing: it may be a
    // stopped reply, or have been written on another device.
    relate({ conversationId, parentId, text }) {
      const earlier = followed.get(`${conversationId} ${parentId}`);
      if (earlier === undefined) return "send";
      return earlier === fingerprint(text) ? "repeat" : "edit";
    },

    begin(kind, { conversationId, parentId, text }, transport) {
      const id = crypto.randomUUID();
      const print = fingerprint(text);
      const turn = track(id, conversationId, transport, () => noteFollowed(turn.conversationId, parentId, print));
      emit({ event: "turn", turn_id: id, kind, conversation_id: conversationId, markers: markersIn(text), transport });
      return turn;
    },

    unasked: (conversationId, transport) => track(null, conversationId, transport),

    reportLoading: (conversationId, done) => emit({ event: "loading", conversation_id: conversationId, done }),

    reportHistory(conversationId, past, complete) {
      for (const { parentId, text } of past) noteFollowed(conversationId, parentId, fingerprint(text));
      const turns = past
        .map(({ text, answer }) => ({ markers: markersIn(text), answer }))
        .filter(({ markers }) => markers.length > 0);
      emit({ event: "history", conversation_id: conversationId, complete, turns });
    },
  };
})();
