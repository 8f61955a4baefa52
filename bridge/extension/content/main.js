// Loaded last: starts the content scripts, and answers the background's requests.
conductorScript(({ define, controls, recheck, parseObserved, composer, tab, uploads, inspection, Sending, priming, PageWatch, siteReport, trials, title, mark, folding }) => {
  /** @type {Record<string, (message: any) => unknown>} what the background may ask of this tab */
  const requests = {
    describe() {
      tab.sync();
      return tab.view();
    },
    describeIfNew: async () => ((await inspection.isNewAndReady()) ? tab.view() : null),
    configure({ selectors, definition }) {
      define(definition);
      controls.overrides = selectors;
      trials.parseAll();
      folding.drawSoon();
      recheck();
    },
    status({ chat, status, reason }) {
      mark.show(chat, status, reason);
      return { hidden: document.hidden, title: status && tab.shows(chat) ? title.current() : null };
    },
    stayAwake: ({ awake }) => document.dispatchEvent(new CustomEvent("conductor:stay-awake", { detail: awake })),
    isIdle: () => !inspection.isBusy() && !(composer.element() && inspection.hasDraft()),
    inspect: (request) => inspection.inspect(request),
    send: (request) => Sending.once(request),
    report: () => siteReport.make(),
    recall: ({ marker }) => inspection.recall(marker),
    prime: ({ chat, text }) => priming.prime(chat, text),
  };

  document.addEventListener("conductor:observed", (event) => {
    const observed = parseObserved(/** @type {CustomEvent} */ (event).detail);
    if (observed) tab.observe(observed);
  });
  // The background has forgotten a page that comes back from the browser's back/forward cache.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) tab.start();
  });
  for (const type of ["click", "keydown", "popstate"]) addEventListener(type, (event) => tab.noteMove(event), true);
  PageWatch.install();
  priming.install();
  uploads.install();
  tab.start();
  title.install();
  mark.install();
  folding.install();
  document.addEventListener("visibilitychange", () => document.hidden || tab.report({ type: "looksDifferent" }));

  // Requests wait until the tab has its page key back. Before that, it would describe itself as a new chat.
  const started = tab.reports;
  void started.then(trials.parseAll).then(folding.drawSoon);
  chrome.runtime.onMessage.addListener((message, _sender, respond) => {
    started
      .then(() => requests[message.type]?.(message))
      .then(
        (result) => respond(result ?? null),
        (error) => {
          // The error's message may quote content.
          console.error(`Conductor could not handle "${message.type}": ${error.name}`);
          respond(null);
        },
      );
    return true;
  });
});
