// Writes CSS selectors for an element of an unknown page, from what is likely to be the same on the next visit.
conductorScript(({}, exports) => {
  // A digit marks a name that a build or a counter made up. Free text may hold what the person wrote.
  const WORD = /^[a-z][a-z_-]{0,39}$/i;
  const LABEL = /^[\p{L} .…'’-]{1,40}$/u;
  const PASSING_STATE = /active|focus|hover|disabled|latest|last|first|selected|stream|pending|state|empty|^svelte-|^css-/i;
  const SCOPES_TRIED = 8;

  /** @param {Element} element */
  function classesOf(element) {
    return [...element.classList].filter((name) => WORD.test(name) && !PASSING_STATE.test(name));
  }

  /**
   * Best first: what survives a translation or a change of style comes before what does not.
   * @param {Element} element
   */
  function simple(element) {
    const tag = CSS.escape(element.localName);
    const text = element.textContent?.trim().slice(0, 12);
    /** @type {(name: string, form: RegExp) => string[]} */
    const by = (name, form) => {
      const value = element.getAttribute(name) ?? "";
      const quotesText = form === LABEL && text && !element.matches("button") && value.includes(text);
      return form.test(value) && !quotesText ? [`${tag}[${name}="${value}"]`] : [];
    };
    const data = element.getAttributeNames().filter((name) => /^data-[a-z-]+$/.test(name) && !PASSING_STATE.test(name));
    const icons = element.matches('button, [role="button"]') ? [...element.querySelectorAll("svg, i")] : [];
    return [
      ...by("data-testid", WORD),
      ...["id", "name", ...data].flatMap((name) => by(name, WORD)),
      ...(element.matches('[type="submit"]') ? by("type", WORD) : []),
      ...(element.matches("[contenteditable]") ? by("contenteditable", WORD) : []),
      ...["aria-label", "title"].flatMap((name) => by(name, LABEL)),
      ...(element.matches("textarea") ? [...by("placeholder", LABEL), tag] : []),
      ...icons.flatMap(classesOf).map((name) => `${tag}:has(.${name})`),
      ...classesOf(element).map((name) => `${tag}.${name}`),
      tag,
    ];
  }

  /** @param {Element} element */
  function ancestors(element) {
    const found = [];
    for (let above = element.parentElement; above && above !== document.body; above = above.parentElement)
      found.push(above);
    return found;
  }

  /** @param {Element} element */
  const isVisible = (element) => element.checkVisibility({ visibilityProperty: true });

  /** @param {string} selector */
  const visible = (selector) => [...document.querySelectorAll(selector)].filter(isVisible);

  exports.pageSelectors = {
    simple,
    ancestors,
    isVisible,
    visible,

    /**
     * The selectors that find this element and no other visible one, within an ancestor where that is needed.
     * @param {Element} element
     */
    unique(element) {
      /** @param {Element} wanted */
      const findsOnly = (wanted) => (/** @type {string} */ selector) =>
        visible(selector).every((found) => found === wanted);
      const own = [...new Set(simple(element))];
      const scope = ancestors(element)
        .slice(0, SCOPES_TRIED)
        .map((above) => simple(above).find(findsOnly(above)))
        .find(Boolean);
      return [...own, ...(scope ? own.map((selector) => `${scope} ${selector}`) : [])].filter(findsOnly(element));
    },
  };
});
