// Replaces one value at a time, for a site report. Nothing is copied unless a list here or in `words.js` allows it.
"use strict";
conductorScript(({ words, turns }, exports) => {
  /** Under these keys a value is one of a few protocol words. Anywhere else, the same word could be an answer. */
  const CHOICE_KEY = new RegExp(
    "^(?:type|kind|event|o|op|action|role|sender|recipient|channel|status|state|phase|marker|encoding|alt|rt|rid" +
      "|rpcids|(?:content|event|message|delta|block)_?type|(?:stop|finish)_?reason|(?:error_?)?code|rendering_mode)$",
    "i",
  );
  /** Under these a small number is a position or a choice. The empty key is for fields known by position alone. */
  const COUNTER_KEY = /^(?:|c|index|type|kind|role|status|state|code|version)$/;
  const MAX_COUNTER = 15;
  const ID_KEY = /(?:^|_)(?:uu)?ids?$|[a-z]Ids?$|^(?:parent|children|current_node)$/;
  /** The observers need these values, so they are kept even in a delta that omits its path and so has no key. */
  const STATUSES = ["in_progress", "finished_successfully", "finished_partial_completion"];

  /** @type {[RegExp, string][]} What the observers look for in an error, and the word that stands for it. */
  const COMPLAINTS = [
    [/unusual[ _]activity/i, "unusual_activity"],
    [/too[ _]long/i, "too_long"],
    [/length_exceeded|conversation_too_large/i, "length_exceeded"],
    [/rate_limit|exceeded_limit/, "rate_limit"],
    [/(?:rate|usage|message|model)[ _](?:limit|cap)|too many requests/i, "usage_limit"],
    [/session|authenticat|sign.?in|log.?in/i, "login"],
  ];

  const UUID = /^(.{0,40}?)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/i;
  const HEX = /^((?:c|r|rc)_|(?=.*\d))([0-9a-f]+)$/;
  /** Above every number that is kept as it is. */
  const FIRST_RANK = 10_000;

  exports.redaction = {
    /** @returns {Observe.Redaction} */
    start() {
      /** @type {Map<string, number>} */
      const serials = new Map();
      /** @type {Set<number>} */
      const numbers = new Set();
      /** @type {Map<number, number> | undefined} */
      let ranks;

      /** @param {string} value */
      function serial(value, digits = 1) {
        if (!serials.has(value)) serials.set(value, serials.size + 1);
        return String(serials.get(value)).padStart(digits, "0");
      }

      /**
       * An id keeps its kind and a known prefix, so that it is still found in an address or inside another id.
       * @param {string} value
       */
      function shapedId(value) {
        const [, prefix = "", uuid] = UUID.exec(value) ?? [];
        if (uuid && /[^a-z\d]$|%3A$|^$/i.test(prefix) && words.areIn(prefix)) {
          return `${prefix}00000000-0000-4000-8000-${serial(uuid, 12)}`;
        }
        const [, kind, hex] = HEX.exec(value) ?? [];
        return hex && `${kind}f${serial(hex, 15)}`;
      }

      /** @param {string} value */
      const id = (value) => shapedId(value) ?? `id${serial(value)}`;

      /** @param {string} value */
      const name = (value) => (words.areIn(value) ? value : id(value));

      /**
       * Only the order of numbers is kept. It is known when all have been seen, which is when the report is written.
       * @param {number} value
       */
      function rank(value) {
        numbers.add(value);
        return () => {
          ranks ??= new Map([...numbers].sort((a, b) => a - b).map((number, index) => [number, FIRST_RANK + index]));
          return ranks.get(value);
        };
      }

      /** @type {Observe.Redaction["string"]} */
      function string(value, { key, sent, failing }) {
        if (value === "" || words.choices.has(`${key} ${value}`)) return value;
        if (CHOICE_KEY.test(key) ? words.areIn(value) : key === "v" && STATUSES.includes(value)) return value;
        const offset = key === "offset" && /^(\d+)-(\d+)$/.exec(value);
        if (offset) {
          const parts = offset.slice(1).map((part) => rank(Number(part)));
          return { toJSON: () => parts.map((part) => part()).join("-") };
        }
        const mark = words.marks.find(([pattern]) => pattern.test(value));
        if (mark) return mark[1];
        const complaints = failing ? COMPLAINTS.filter(([pattern]) => pattern.test(value)) : [];
        if (complaints.length > 0) return complaints.map(([, word]) => word).join(":");
        if (ID_KEY.test(key) || CHOICE_KEY.test(key) || HEX.test(value)) return id(value);
        if (/\d/.test(value) && /^[\w.:%+/=-]+$/.test(value)) return id(value);
        // Prompts are numbered, to tell them apart. An answer's words are not: their numbers could be deciphered.
        const number = sent || serials.has(value) ? serial(value) : "";
        const markers = turns.markersIn(value).slice(0, 8);
        return `text${number}${markers.map((marker) => `[baa:${serial(marker, 8)}]`).join("")}`;
      }

      return {
        name,
        string,
        hasSeen: (value) => serials.has(value),

        number(value, { key }) {
          const small = Number.isInteger(value) && value >= 0 && value <= MAX_COUNTER;
          const kept = value === 0 || (COUNTER_KEY.test(key) && (small || words.codes.includes(value)));
          return kept || words.choices.has(`${key} ${value}`) ? value : { toJSON: rank(value) };
        },

        path: (path) => path.split("/").slice(0, 24).map(name).join("/"),

        address(address) {
          const { protocol, hostname, pathname, searchParams } = new URL(address);
          const host = hostname.split(".").map((label) => (/^\d+$/.test(label) ? id(label) : name(label)));
          const query = [...searchParams].slice(0, 32).map(([key, value]) => {
            const parts = value.split(",").slice(0, 8);
            const isChoice = CHOICE_KEY.test(key) || /^(?:true|false|)$/i.test(value);
            return `${name(key)}=${isChoice ? parts.map(name) : id(value)}`;
          });
          return `${protocol}//${host.join(".")}${this.path(pathname)}${query.length ? "?" : ""}${query.join("&")}`;
        },
      };
    },
  };
});
