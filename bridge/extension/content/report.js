// The site report: what this script can see of the controls, and the traffic as the page's own world has redacted it.
conductorScript(({ site, controls, until, askObservers }, exports) => {
  const REPORT_WAIT_MS = 20_000;
  const MAX_REPORT_LENGTH = 16 * 1024 * 1024;

  /**
   * Any script in the page can forge its part, so only known fields get through, and no string that could be prose.
   * @param {unknown} detail
   * @returns {Observe.PageReport | null}
   */
  function parsePageReport(detail) {
    /** @typedef {(value: any) => boolean} Test */
    /** @type {(pattern: RegExp) => Test} */
    const matching = (pattern) => (value) => typeof value === "string" && pattern.test(value);
    /** @type {(fields: Record<string, Test>) => Test} */
    const having = (fields) => (value) =>
      value?.constructor === Object &&
      Object.entries(value).every(([field, item]) => Object.hasOwn(fields, field) && fields[field](item));
    /** @type {(test: Test) => Test} */
    const listOf = (test) => (value) => Array.isArray(value) && value.every(test);

    const word = matching(/^[A-Za-z_]{1,32}$/);
    const address = matching(/^(?:http|ws)s?:\/\/[\w.:$%/?&=,-]{1,8192}$/);
    const placeholder = matching(/^[\w.:$%/{}[\]-]{0,2048}$/);
    const count = Number.isSafeInteger;
    /** @type {Test} */
    const flag = (value) => typeof value === "boolean";
    /** @type {(value: any, depth?: number) => boolean} */
    const piece = (value, depth = 0) => {
      if (typeof value === "string") return placeholder(value);
      if (typeof value !== "object" || value === null) return value === null || flag(value) || count(value);
      return depth < 200 && Object.entries(value).every(([key, item]) => placeholder(key) && piece(item, depth + 1));
    };
    const event = having({ at_ms: count, event: word, kind: word, reason: word, transport: word, verdict: word });
    const step = having({
      ...{ at_ms: count, request: count, step: word, content: piece },
      ...{ via: word, method: word, url: address, page: address, recognised: flag, read: flag },
      ...{ status: count, challenged: flag, how: word },
    });
    const whole = having({ address, at_ms: count, events: listOf(event), traffic: listOf(step) });
    try {
      const value = typeof detail === "string" && detail.length <= MAX_REPORT_LENGTH && JSON.parse(detail);
      return whole(value) && Object.keys(value).length === 4 ? value : null;
    } catch {
      return null;
    }
  }

  /**
   * A selector set in the console can hold a name or an id, so only words of the site's own selectors are kept.
   * @param {string} selector
   * @param {Selectors} own
   */
  function redactSelector(selector, own) {
    const token = /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|(?:\\.|[^\s>+~,.#:()[\]="'*^$|])+/gs;
    const known = new Set(Object.values(own).join(" ").match(token));
    return selector.replace(token, (found) => (known.has(found) ? found : "x"));
  }

  exports.siteReport = {
    async make() {
      const page = await this.askPage();
      return {
        format: 1,
        extension: chrome.runtime.getManifest().version,
        browser: /(?:Firefox|Chrome)\/\d+/.exec(navigator.userAgent)?.[0] ?? null,
        platform: site.platform,
        address_names_chat: site.conversationId(site.pathOf(location)) !== null,
        controls: this.controls(),
        ...(page ?? { problem: "The page gave no record of its traffic, or one that is malformed or too large." }),
      };
    },

    /** Every selector of every control, in the order in which they are tried. A count of null means an invalid one. */
    controls() {
      /** @param {string} selector */
      function count(selector) {
        try {
          const found = [...document.querySelectorAll(selector)];
          const visible = found.filter((element) => element.checkVisibility({ visibilityProperty: true }));
          return { matches: found.length, visible: visible.length };
        } catch {
          return { matches: null, visible: null };
        }
      }
      const names = /** @type {Control[]} */ (Object.keys({ ...site.selectors, ...controls.overrides }));
      return names.flatMap((name) => {
        // A server before 0.2.0 takes any name for a control, which is then free text too.
        const control = Object.hasOwn(site.selectors, name) ? name : "unknown";
        return [
          ...(controls.overrides[name] ?? []).map((selector) => ({
            ...{ control, selector: redactSelector(selector, site.selectors), operators: true },
            ...count(selector),
          })),
          ...(site.selectors[name] ?? []).map((selector) => ({ control, selector, ...count(selector) })),
        ];
      });
    },

    async askPage() {
      const request = new CustomEvent("conductor:make-report");
      const [reply] = await askObservers(request, "conductor:report", (got) => until(() => got.length, REPORT_WAIT_MS));
      return parsePageReport(reply);
    },
  };

  exports.parsePageReport = parsePageReport;
  exports.redactSelector = redactSelector;
});
